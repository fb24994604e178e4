process: pay-invoice
title: Pay an invoice
parameters: {number: {type: string}, total: {type: string}}
variables: {ok: true}
outputs: {receipt: "${receipt}"}
nodes:
  - {id: vat, call: {process: work-out-vat, parameters: {total: "${total}"}}, outputs: {vat: amount}}
  - {id: sum, set: {gross: "${decimal(total) + decimal(vat)}"}}

  # A large invoice needs a manager, who is reminded after a day and has two in all.
  - id: decide
    when: "${decimal(gross) > 1000}"
    gateway: race
    branches:
      - nodes:
          - {id: approve, form: {roles: [Managers], due: 2d, fields: {ok: {type: boolean}}}, outputs: {ok: ok}}
      - nodes:
          - {id: day, wait: 1d}
          - {id: remind, activity: chat/post@1, inputs: {text: "Please approve ${number}: ${run.url}"}}
          - {id: another, wait: 1d}
        next: too_late
  - {id: rejected, when: "${not ok}", fail: {abort: true, code: rejected, message: "${number} was rejected"}}

  # If the ERP does not confirm in time, the reservation is released.
  - id: pay
    on_error: {undo: true, next: refused, as: problem}
    next: end
    subprocess:
      nodes:
        - id: reserve
          activity: erp/reserve@1
          inputs: {invoice: "${number}", amount: "${gross}"}
          outputs: {hold: id}
          undo: [{id: release, activity: erp/release@1, inputs: {id: "${hold}"}}]
        - {id: booked, wait: {message: booked, key: "${number}"}, timeout: 4h, outputs: {receipt: value}}

  - {id: too_late, fail: {code: late, message: "Nobody approved ${number}"}}
  - {id: refused, fail: {code: "${problem.code}", message: "${problem.message}"}}
triggers:
  - {id: callback, environment: Test, webhook: true, send: {message: booked, key: "${body.number}", value: "${body}"}}
