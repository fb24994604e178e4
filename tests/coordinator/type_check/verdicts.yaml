# Processes in pairs. Each `faulty` one gets just one warning, at the node `at`, which holds the words of `says`.
# Its `sound` twin gets none. Every process also has what `common` has; its nodes come first.
common:
  parameters:
    big: {type: boolean}
    rush: {type: boolean}
    size: {type: integer}
    code: {type: string}
    hint: {type: string, default: null}
    kind: {enum: [a, b, c]}
    anything: {}
  nodes:
    - {id: read, activity: books/read@1, outputs: {invoice: invoice, total: total, note: note}}

pairs:
  a key of a model:
    says: "invoice has no key 'totl'. Did you mean 'total'?"
    faulty: [{id: at, activity: books/book@1, inputs: {text: "Pay ${invoice.totl}"}}]
    sound: [{id: at, activity: books/book@1, inputs: {text: "Pay ${invoice.total} ${anything.totl}"}}]
  a key of a model that refers to itself:
    says: "has no key 'nmae'. Did you mean 'name'?"
    faulty: [{id: at, set: {x: "${invoice.customer.parent and invoice.customer.parent.nmae}"}}]
    sound: [{id: at, set: {x: "${invoice.customer.parent and invoice.customer.parent.name}"}}]
  a key of a loop's item:
    says: "Did you mean 'sku'?"
    faulty: [{id: at, loop: {over: "${invoice.lines}"}, activity: books/book@1, inputs: {text: "${item.skuu}"}}]
    sound: [{id: at, loop: {over: "${invoice.lines}"}, activity: books/book@1, inputs: {text: "${item.sku}"}}]
  a key in a comprehension:
    says: "Did you mean 'count'?"
    faulty: [{id: at, set: {x: "${[n * line.cuont for n, line in enumerate(sorted(invoice.lines, key='sku'))]}"}}]
    sound: [{id: at, set: {x: "${[n * line.count for n, line in enumerate(sorted(invoice.lines, key='sku'))]}"}}]
  a key of a file:
    says: "invoice.scan has no key 'filename'"
    faulty: [{id: at, set: {x: "${invoice.scan.filename}"}}]
    sound:
      - {id: loose, activity: books/loose@1, outputs: {rows: result}}
      - {id: at, set: {x: "${invoice.scan.name} ${rows[0].names} ${invoice.labels.filename}"}}
  a key of a parameter:
    says: "Did you mean 'city'?"
    with: {parameters: {address: {type: object, properties: {city: {type: string}}}}}
    faulty: [{id: at, set: {x: "${address.ciyt}"}}]
    sound: [{id: at, set: {x: "${address.city} ${address.street} ${address.city_code}"}}]
  text for a number input:
    says: "Input 'count', in ${code}: a number is needed, but code is text. Write parse_number(code)"
    faulty: [{id: at, activity: books/book@1, inputs: {count: "${code}"}}]
    sound: [{id: at, activity: books/book@1, inputs: {count: "${parse_number(code)}", amount: "${code}"}}]
  text from a form in a sum:
    says: "+ does not work on text and a number"
    faulty:
      - {id: ask, form: {fields: {n: {type: string}}}, outputs: {n: n}}
      - {id: at, set: {x: "${n + 1}"}}
    sound:
      - {id: ask, form: {fields: {n: {type: integer}}}, outputs: {n: n}}
      - {id: at, set: {x: "${n + 1}"}}
  text in a product:
    says: "code is text, so * repeats it or fails. Write parse_number(code)"
    faulty: [{id: at, set: {x: "${code * 2}"}}]
    sound: [{id: at, set: {x: "${'-' * size + '0' * 3 + str(code) * 2}"}}]
  a sum of amounts:
    says: "Write decimal(total) and decimal(invoice.total)."
    faulty: [{id: at, set: {x: "${total + invoice.total}"}}]
    sound: [{id: at, set: {x: "${decimal(total) + decimal(invoice.total)}", y: "${code + ': ' + total + ' EUR'}"}}]
  an amount in a condition:
    says: "Write decimal(total)."
    faulty: [{id: at, when: "${total > 1000}", wait: 1s}]
    sound: [{id: at, when: "${decimal(total) > 1000}", wait: 1s}]
  an amount that was stored:
    says: "gross is an amount as text. Write decimal(gross)."
    faulty:
      - {id: sum, set: {gross: "${decimal(total) * 2}"}}
      - {id: at, activity: books/book@1, inputs: {count: "${gross}"}}
    sound:
      - {id: sum, set: {gross: "${decimal(total) * 2}"}}
      - {id: at, activity: books/book@1, inputs: {count: "${decimal(gross)}", amount: "${gross}", text: "${gross}"}}
  an amount from a call:
    says: "Write decimal(vat)."
    faulty:
      - {id: vat, call: {process: vat, parameters: {total: "${total}"}}, outputs: {vat: amount}}
      - {id: at, set: {x: "${vat * 2}"}}
    sound:
      - {id: vat, call: {process: vat, parameters: {total: "${total}"}}, outputs: {vat: amount, more: details}}
      - {id: circle, call: {process: ping}, outputs: {n: n}}
      - {id: at, set: {x: "${decimal(vat) * more.rate + n}"}}
  a parameter of another process:
    says: "Parameter 'total', in ${size}: text is needed, but size is a number. Write str(size)."
    faulty: [{id: at, start_run: {process: vat, parameters: {total: "${size}"}}}]
    sound: [{id: at, start_run: {process: vat, parameters: {total: "${decimal(size)}"}}}]
  the outputs of a loop:
    says: "ids is a list of numbers"
    faulty:
      - {id: each, loop: {over: "${invoice.lines}"}, activity: books/book@1, outputs: {ids: result}}
      - {id: at, activity: books/book@1, inputs: {count: "${ids}"}}
    sound:
      - {id: each, loop: {over: "${invoice.lines}"}, activity: books/book@1, outputs: {ids: result}}
      - {id: at, activity: books/book@1, inputs: {count: "${sum(ids)}"}}
  amounts that a sub-process collects:
    says: "sum(decimal(each) for each in"
    faulty:
      - &collect
        id: each
        loop: {over: "${invoice.lines}", as: code}
        subprocess: {variables: {size: null}, nodes: [{id: one, set: {size: "${code.price}"}}]}
        outputs: {prices: size}
      - {id: at, set: {x: "${sum(prices)}"}}
    sound: [*collect, {id: at, set: {x: "${sum(decimal(each) for each in prices) + size}", y: "${code.upper()}"}}]
  an object within an input:
    says: "has a key 'cuont', which is not taken here. Did you mean 'count'?"
    faulty: [{id: at, activity: books/book@1, inputs: {entries: "${[{'sku': l.sku, 'cuont': 1} for l in invoice.lines]}"}}]
    sound: [{id: at, activity: books/book@1, inputs: {entries: "${[{'sku': l.sku} for l in invoice.lines]}"}}]
  an expression deep in an input:
    says: "a number is needed, but code is text"
    faulty: [{id: at, activity: books/book@1, inputs: {entries: [{sku: A, count: "${code}"}]}}]
    sound: [{id: at, activity: books/book@1, inputs: {entries: [{sku: "${code}", count: "${size}"}]}}]
  a name for a file:
    says: "a file or null is needed, but invoice.scan.name is text"
    faulty: [{id: at, activity: books/book@1, inputs: {scan: "${invoice.scan.name}"}}]
    sound: [{id: at, activity: books/book@1, inputs: {scan: "${invoice.scan}"}}]
  a loop over no list:
    says: "'over', in ${size}: a list is needed, but size is a number. Make a list of it, as in range(size)."
    faulty: [{id: at, loop: {over: "${size}"}, wait: 1s}]
    sound: [{id: at, loop: {over: "${range(size)}"}, wait: 1s}]
  a condition that is no boolean:
    says: "write bool(invoice.lines)"
    faulty: [{id: at, when: "${invoice.lines}", wait: 1s}]
    sound: [{id: at, when: "${bool(invoice.lines) and not hint}", wait: 1s}]
  a number for a duration:
    says: "text is needed, but size is a number"
    faulty: [{id: at, wait: "${size}"}]
    sound: [{id: at, wait: "${size}s"}]
  an output that may be null:
    says: "note may be null. Check 'note is not null' first, or write (note or '')."
    faulty: [{id: at, activity: books/book@1, inputs: {text: "${note}"}}]
    sound: [{id: at, activity: books/book@1, inputs: {text: "${note or 'none'}", remark: "${note}"}}]
  an optional parameter:
    says: "hint is null here"
    faulty: [{id: at, set: {x: "${hint is None and hint.upper()}"}}]
    sound:
      - id: at
        set:
          a: "${hint is not None and hint.upper()}"
          b: "${hint.upper() if hint else ''}"
          c: "${hint == null or hint.isdigit()}"
          d: "${hint.upper() if len(hint or '') > 2 else hint}"
          e: "${hint in ['a', 'b'] and hint.upper()}"
  a guard on the node:
    says: "invoice.due may be null"
    faulty: [{id: at, when: "${note is not null}", wait: {until: "${invoice.due}"}}]
    sound: [{id: at, when: "${invoice.due is not null}", wait: {until: "${invoice.due}"}}]
  a guard that has ended:
    says: "note may be null"
    faulty:
      - {id: first, when: "${note != null and big}", set: {x: "${note.upper()}"}}
      - {id: at, when: "${big}", set: {y: "${note.lower()}"}}
    sound:
      - {id: first, when: "${note == null}", fail: {message: none}}
      - {id: second, when: "${hint == null}", set: {hint: none}}
      - {id: at, set: {y: "${note.lower() + hint}"}}
  a guard in a flag:
    says: "note is null here"
    faulty:
      - {id: flag, set: {has_note: "${note is not null}"}}
      - {id: at, when: "${not has_note}", set: {x: "${note.upper()}"}}
    sound:
      - {id: flag, set: {has_note: "${note is not null}"}}
      - {id: at, when: "${has_note}", set: {x: "${note.upper()}"}}
  a guard in a filter:
    says: "item.note may be null"
    faulty: [{id: at, loop: {over: "${[l for l in invoice.lines if l.count]}"}, set: {x: "${item.note.upper()}"}}]
    sound:
      - {id: at, loop: {over: "${[l for l in invoice.lines if l.note]}"}, set: {x: "${item.note.upper()}"}}
      - {id: per_round, when: "${bool(item.note)}", loop: {over: "${invoice.lines}"}, set: {x: "${item.note.upper()}"}}
  a guard in a gateway:
    says: "note is null here"
    faulty:
      - {id: which, gateway: exclusive, branches: [{when: "${note is null}", next: at}, {next: end}]}
      - {id: at, set: {x: "${note.upper()}"}}
    sound:
      - id: which
        gateway: exclusive
        branches: [{next: at}, {when: "${note is null}", next: end}, {when: "${note.isdigit()}", next: end}]
      - {id: at, set: {x: "${note.upper()}"}}
  a node that may be skipped:
    says: "x may have no value: on some paths, 'write' has not set it."
    faulty: [{id: write, when: "${big}", set: {x: 1}}, {id: at, when: "${rush}", set: {y: "${x}"}}]
    sound:
      - {id: write, when: "${big}", set: {x: 1}}
      - {id: at, when: "${big}", set: {y: "${x}"}}
      - {id: within, set: {y: "${x if big else 0}"}}
  a condition on the clock:
    says: "x may have no value"
    faulty: [&monday {id: write, when: "${weekday(today()) == 1}", set: {x: 1}}, {id: at, set: {y: "${x}"}}]
    sound: [*monday, {id: at, when: "${weekday(today()) == 1}", set: {y: "${x}"}}]
  a flag that an activity passes on:
    says: "note may be null"
    faulty:
      - {id: flag, activity: spider/set_variable@1, inputs: {value: "${big}"}, outputs: {go: value}}
      - {id: at, when: "${go}", set: {x: "${note.upper()}"}}
    sound:
      - {id: flag, activity: spider/set_variable@1, inputs: {value: "${note != null}"}, outputs: {go: value}}
      - {id: at, when: "${go}", set: {x: "${note.upper()}"}}
  the opposite condition:
    says: "x may have no value"
    faulty: [{id: write, when: "${size > 5}", set: {x: 1}}, {id: at, when: "${not size > 5}", set: {y: "${x}"}}]
    sound:
      - {id: write, when: "${size > 5}", set: {x: 1}}
      - {id: otherwise, when: "${size <= 5}", set: {x: 2}}
      - {id: at, set: {y: "${x}"}}
  a branch of a gateway:
    says: "x may have no value"
    faulty:
      - &which
        id: which
        gateway: exclusive
        branches: [{when: "${kind == 'a'}", next: a}, {when: "${kind == 'b'}", next: b}, {next: met}]
      - &a {id: a, set: {x: 1}, next: met}
      - &b {id: b, set: {x: 2}}
      - &met {id: met, wait: 1s}
      - {id: at, set: {y: "${x}"}}
    sound:
      - *which
      - *a
      - *b
      - *met
      - id: again
        gateway: exclusive
        branches: [{when: "${kind == 'a'}", next: at}, {when: "${kind == 'b'}", next: at}, {next: end}]
      - {id: at, set: {y: "${x}"}}
  a flag beside a value:
    says: "found may be null"
    with: {variables: {found: null, is_found: false}}
    faulty:
      - &search {id: search, loop: {over: "${invoice.lines}"}, when: "${item.count > 9}", set: {found: "${item}", is_found: true}}
      - {id: at, set: {x: "${found.sku}"}}
    sound: [*search, {id: at, when: "${is_found}", set: {x: "${found.sku}"}}]
  a loop without rounds:
    says: "last may have no value"
    faulty: [{id: each, loop: {over: "${invoice.lines}"}, set: {last: "${item}"}}, {id: at, set: {x: "${last}"}}]
    sound:
      - {id: each, loop: {over: "${invoice.lines}"}, set: {last: "${item}"}}
      - {id: fixed, loop: {over: [1, 2]}, set: {other: "${item}"}}
      - {id: at, when: "${len(invoice.lines) > 0}", set: {x: "${last.count + other}"}}
  the first turn of a cycle:
    says: "before may have no value"
    with: {variables: {turn: 0}}
    faulty:
      - {id: at, set: {x: "${before}"}}
      - &turn {id: turn, set: {before: "${turn}", turn: "${turn + 1}"}}
      - &more {id: more, gateway: exclusive, branches: [{when: "${turn < 3}", next: at}, {next: end}]}
    sound: [{id: at, when: "${turn > 0}", set: {x: "${before}"}}, *turn, *more]
  a later turn of a cycle:
    says: "Write decimal(sum)."
    with: {variables: {sum: 0}}
    faulty:
      - {id: at, gateway: exclusive, branches: [{when: "${sum < 100}", next: add}, {next: end}]}
      - &add {id: add, set: {sum: "${decimal(sum) + decimal(total)}"}, next: at}
    sound:
      - {id: at, gateway: exclusive, branches: [{when: "${decimal(sum) < 100}", next: add}, {next: end}]}
      - *add
  another parallel branch:
    says: "x has no value yet"
    faulty:
      - {id: both, gateway: parallel, branches: [{nodes: [{id: a, set: {x: 1}}]}, {nodes: [{id: at, set: {y: "${x}"}}]}]}
    sound:
      - id: both
        gateway: parallel
        branches:
          - nodes: [{id: a, set: {x: 1}}, {id: tell, send: {message: done}}]
          - nodes: [{id: hear, wait: {message: done}}, {id: b, set: {y: "${x}"}}]
          - {when: "${big}", nodes: [{id: c, set: {z: 1}}]}
      - {id: at, set: {sum: "${x + y + (z if big else 0)}"}}
  the loser of a race:
    says: "ok may have no value"
    faulty:
      - id: race
        gateway: race
        branches:
          - nodes: [&ask {id: ask, form: {fields: {ok: {type: boolean}}}, outputs: {ok: ok}}]
          - nodes: [&day {id: day, wait: 1d}]
      - {id: at, when: "${ok}", wait: 1s}
    sound:
      - id: race
        gateway: race
        branches:
          - nodes: [{id: book, activity: books/book@1, outputs: {ticket: result}}, *ask]
          - {nodes: [*day], next: late}
      - {id: at, when: "${ok}", wait: 1s, next: end}
      - {id: late, fail: {message: "Nobody approved ${ticket}"}}
  an output after on_error:
    says: "id may have no value"
    with: {variables: {problem: null}}
    faulty:
      - &book {id: book, activity: books/book@1, outputs: {id: result}, on_error: {as: problem}}
      - {id: at, set: {x: "${id}"}}
    sound: [*book, {id: at, set: {x: "${id if problem is null else problem.message}"}}]
  a handler's variable:
    says: "problem has no key 'mesage'. Did you mean 'message'?"
    faulty:
      - &block
        id: block
        on_error: {codes: odd, as: problem, next: at}
        next: end
        subprocess:
          nodes:
            - {id: book, activity: books/book@1, outputs: {id: result}}
            - {id: odd, when: "${id % 2 == 1}", fail: {code: odd, message: It is odd}}
      - {id: at, set: {x: "${problem.mesage}"}}
    sound: [*block, {id: at, set: {x: "${problem.message + problem.code.upper()} ${id}"}}]
  an undo list:
    says: "text is needed, but id is a number"
    faulty:
      - id: book
        loop: {over: [1, 2]}
        activity: books/book@1
        outputs: {id: result}
        undo: [{id: at, activity: books/book@1, inputs: {text: "${id}"}}]
    sound:
      - id: book
        loop: {over: [1, 2]}
        activity: books/book@1
        outputs: {id: result}
        undo: [{id: at, activity: books/book@1, inputs: {count: "${id + item}"}}]
  a fact of the run:
    says: "- does not work on text and a number"
    faulty: [{id: at, set: {x: "${run.started_at - 1}"}}]
    sound:
      - {id: hear, wait: {message: done, key: "${size}"}, outputs: {heard: value}}
      - {id: at, set: {x: "${date_add(run.started_at, days=heard.days - 1)}"}}
