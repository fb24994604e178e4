# A loop, a gateway and parallel branches, with only the bundled module:
#   spider run examples/orders.yaml
#   spider run examples/orders.yaml -p approval_above=100
process: ship-order
title: Ship an order
parameters:
  lines:
    type: array
    default:
      - {article: Teapot, count: 4, price: 24.5}
      - {article: Cup, count: 24, price: 3.25}
      - {article: Tray, count: 2, price: 12}
  approval_above: {type: number, default: 1000}
nodes:
  - id: price
    name: Price each line
    activity: spider/set_variable@1
    loop: {over: "${lines}", as: line}
    inputs:
      value: "${float(round(line.count * decimal(line.price), 2))}"  # exact to the cent, and kept as a number
    outputs:
      amounts: value  # of a loop: a list, in the order of the items

  - id: size
    name: Is it a large order?
    gateway: exclusive
    branches:
      - when: "${sum(decimal(each) for each in amounts) > approval_above}"
        next: hold
      - next: ship

  - id: hold
    name: Hold it
    activity: spider/set_milestone@1
    inputs: {name: Needs approval}
    next: end

  - id: ship
    name: Ship and bill
    gateway: parallel
    branches:
      - nodes:
          - id: pack
            name: Pack
            wait: 500ms
          - id: shipped
            name: Mark as shipped
            activity: spider/set_milestone@1
            inputs: {name: Shipped}
      - nodes:
          - id: bill
            name: Bill
            activity: spider/write_line@1
            inputs:
              text: "Billing ${format(sum(decimal(each) for each in amounts), '.2f')} for ${len(lines)} lines"
