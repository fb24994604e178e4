process: process.yaml
modules: [erp, chat]
cases:
  - name: a small invoice needs no approval
    parameters: {number: A-1, total: "100.00"}
    given:
      reserve: {outputs: {id: h1}}
    messages:
      - {message: booked, key: A-1, value: entry-4, after: 10m}
    expect:
      status: Succeeded
      ran: [work-out-vat/vat, reserve, booked]
      not_ran: [approve, release]
      inputs: {reserve: {invoice: A-1, amount: "121.00"}}
      outputs: {receipt: entry-4}

  - name: a manager approves after the reminder
    parameters: {number: A-2, total: "2000.00"}
    given:
      approve: {outputs: {ok: true}, after: 30h}
      remind: {}
      reserve: {outputs: {id: h2}}
      booked: {outputs: {value: entry-5}}
    expect: {status: Succeeded, ran: [remind, reserve], took: 30h}

  - name: a manager rejects it
    parameters: {number: A-3, total: "2000.00"}
    given:
      approve: {outputs: {ok: false}}
    expect: {status: Aborted, failure: {code: rejected}, not_ran: [reserve]}

  - name: nobody approves
    parameters: {number: A-4, total: "2000.00"}
    given:
      remind: {}
    expect: {status: Failed, failure: {node: too_late, code: late}, took: 2d}

  - name: the ERP never answers
    parameters: {number: "4711", total: "2000.00"}
    given:
      vat: {outputs: {amount: "420.00"}}
      approve: {outputs: {ok: true}, after: 3h}
      reserve: {outputs: {id: h1}}
      release: {}
    expect:
      status: Failed
      ran: [reserve, release]
      not_ran: [remind]
      variables: {gross: "2420.00"}
      inputs: {release: {id: h1}}
      failure: {code: timeout}

  - name: the amount is over the budget
    parameters: {number: A-6, total: "200000.00"}
    given:
      approve: {outputs: {ok: true}}
      reserve: {fail: {code: over_budget, message: That is more than the budget, final: true}}
    expect: {status: Failed, failure: {code: over_budget}, not_ran: [release]}
