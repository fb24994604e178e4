process: order-intake
title: Order intake
description: Enters the lines of a mailed spreadsheet into the web shop, and confirms the order.

parameters:
  mail: {type: object, description: A message of the email module}

variables:
  approval_above: 500
  replacements: {}  # articles to enter in place of others. To mend a line, set this and retry
  sheets: "${[file for file in mail.attachments if file.name.lower().endswith(['.xlsx', '.csv'])]}"

triggers:
  - id: order
    environment: Test
    trigger: email/new_message@1
    every: 5s
    inputs: {mailbox: Orders, subject: order, existing: unread}
    parameters: {mail: "${item}"}

nodes:
  - id: one_sheet
    name: Is there one spreadsheet?
    gateway: exclusive
    branches:
      - {when: "${len(sheets) == 1}", next: read}
      - {next: ask}

  - id: ask
    name: Ask for one
    activity: email/send@1
    inputs:
      mailbox: Orders
      to: "${mail.reply_to}"
      subject: Please send one spreadsheet
      text: "We need one xlsx or CSV file with the columns Article and Quantity. Your mail had ${len(sheets)}."
    next: file

  - id: read
    name: Read the spreadsheet
    activity: documents/read_table@1
    inputs: {file: "${sheets[0]}", columns: [article, quantity], types: {article: text, quantity: number}}
    outputs: {lines: rows}

  - id: number
    name: Number the shipment
    activity: spider/increase_counter@1
    inputs: {counter: Shipments}
    outputs: {shipment: value}

  - id: name
    name: Name the run
    activity: spider/set_run_name@1
    inputs: {name: "Shipment ${shipment} for ${mail.sender}"}

  # Each line has a browser of its own, so one that fails is retried alone.
  - id: enter
    name: Enter the lines
    loop:
      over: "${[line | {'position': str(position)} for position, line in enumerate(lines, 1)]}"
      as: line
      parallel: 2
    subprocess:
      same_agent: true
      variables: {listed: [], amount: ""}
      nodes:
        - id: open
          name: Open the shipment
          activity: browser/open@1
          inputs: {connection: Shop, url: "shipments/${shipment}"}
        - id: account
          name: Type the account
          activity: browser/fill_sign_in@1
          inputs: {connection: Shop, username_field: {label: User}, password_field: {label: Password}}
        - id: sign_in
          name: Sign in
          activity: browser/click@1
          inputs: {target: {role: button, name: Sign in}}
        # An attempt may fail after the shop has taken its line. Looking first makes a retry safe.
        - id: look
          name: Read the lines so far
          activity: browser/read_table@1
          outputs: {listed: rows}
        - id: known
          name: Is it there already?
          gateway: exclusive
          branches:
            - {when: "${line.position in [row.Position for row in listed]}", next: price}
            - {next: position}
        - id: position
          name: Type the position
          activity: browser/fill@1
          inputs: {target: {label: Position}, value: "${line.position}"}
        - id: quantity
          name: Type the quantity
          activity: browser/fill@1
          inputs: {target: {label: Quantity}, value: "${line.quantity}"}
        - id: article
          name: Choose the article
          activity: browser/select@1
          inputs:
            target: {label: Article}
            option: "${replacements.get(line.article, line.article)}"
            timeout_seconds: 5
        - id: add
          name: Add the line
          activity: browser/click@1
          inputs: {target: {role: button, name: Add}}
        - id: price
          name: Read its amount
          activity: browser/read_text@1
          inputs: {target: "#amount-${line.position}", timeout_seconds: 10}
          outputs: {amount: text}
    outputs: {amounts: amount}

  - id: sum
    name: Add up
    activity: spider/set_variable@1
    inputs: {value: "${sum(decimal(amount) for amount in amounts)}"}
    outputs: {total: value}  # text with every digit, so each use needs decimal() again

  - id: large
    name: Is it a large order?
    gateway: exclusive
    branches:
      - {when: "${decimal(total) > approval_above}", next: approve}
      - {next: confirm}

  - id: approve
    name: Approve
    form:
      title: "Confirm shipment ${shipment}, of ${format_number(decimal(total))}?"
      show: {Customer: "${mail.sender}", Order: "${sheets[0]}"}
      fields:
        approved: {type: boolean, title: Confirm it}
    outputs: {approved: approved}

  - id: decided
    name: Is it approved?
    gateway: exclusive
    branches:
      - {when: "${approved}", next: confirm}
      - {next: hold}

  - id: hold
    name: Tell of the hold
    activity: email/send@1
    inputs:
      mailbox: Orders
      to: "${mail.reply_to}"
      subject: "Shipment ${shipment} is on hold"
      text: We cannot confirm it yet, and will be in touch.
    next: file

  - id: confirm
    name: Send the confirmation
    activity: email/send@1
    inputs:
      mailbox: Orders
      to: "${mail.reply_to}"
      subject: "Shipment ${shipment} is confirmed"
      text: "Thank you. We will ship ${len(amounts)} of your ${len(lines)} line(s), for ${format_number(decimal(total))}."

  - id: file
    name: File the mail
    activity: email/move_message@1
    inputs: {mailbox: Orders, id: "${mail.id}", folder: Done, create: true}
