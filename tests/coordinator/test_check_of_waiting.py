"""The check and the JSON Schema, on the keys for conditions, messages, races, calls, undoing and webhooks."""

import jsonschema_rs
import pytest
import yaml

from spider_cli.local_modules import catalogue_of
from spider_coordinator.language.check import CheckContext, check, outline
from spider_coordinator.language.file_schema import process_file_schema
from spider_coordinator.model.limits import Limits

VAT = """\
process: work-out-vat
parameters: {total: {type: string}}
outputs: {amount: "${total}"}
nodes: [{id: w, wait: 0s}]
"""
PAY_INVOICE = """\
process: pay-invoice
parameters: {number: {type: string}, total: {type: string}}
variables: {ok: true}
outputs: {receipt: "${receipt}"}
nodes:
  - {id: vat, call: {process: work-out-vat, parameters: {total: "${total}"}}, outputs: {vat: amount}}
  - {id: sum, set: {gross: "${decimal(total) + decimal(vat)}"}}
  - id: decide
    when: "${decimal(gross) > 1000}"
    gateway: race
    branches:
      - nodes: [{id: approve, form: {roles: [Managers], due: 2d, fields: {ok: {type: boolean}}}, outputs: {ok: ok}}]
      - nodes:
          - {id: day, wait: 1d}
          - {id: remind, activity: spider/write_line@1, inputs: {text: "${run.url}"}}
          - {id: another, wait: 1d}
        next: too_late
  - {id: rejected, when: "${not ok}", fail: {abort: true, code: rejected, message: "${number} was rejected"}}
  - id: pay
    on_error: {undo: true, next: refused, as: problem}
    next: end
    subprocess:
      nodes:
        - id: reserve
          activity: spider/set_variable@1
          inputs: {value: 1}
          outputs: {hold: value}
          undo: [{id: release, activity: spider/write_line@1, inputs: {text: "${hold}"}}]
        - {id: booked, wait: {message: booked, key: "${number}"}, timeout: 4h, outputs: {receipt: value}}
  - {id: too_late, fail: {code: late, message: "Nobody approved ${number}"}}
  - {id: refused, fail: {code: "${problem.code}", message: "${problem.message}"}}
triggers:
  - {id: callback, environment: Test, webhook: true, send: {message: booked, key: "${body.number}", value: "${body}"}}
"""
DO = "activity: spider/set_variable@1, inputs: {value: 1}"
B = "{id: b, wait: 1s}"
CALL = "call: {process: work-out-vat, parameters: {total: '1'}}"
VALIDATOR = jsonschema_rs.validator_for(process_file_schema())


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    published = {"work-out-vat": outline(VAT, "yaml", Limits())}
    context = CheckContext(catalogue_of([], tmp_path_factory.mktemp("catalogue")), plan_of=published.get)
    return lambda source: check(source, "yaml", context, Limits()).problems


def file_with(part):
    """The part is a list's nodes, or a line of the file."""
    return f"process: p\nnodes: [{part}]" if part.startswith("{") else f"process: p\nnodes: [{B}]\n{part}"


def hook(keys):
    return f"triggers: [{{id: t, environment: Test, {keys}}}]"


def held(node):
    return f"{{id: a, subprocess: {{same_agent: true, nodes: [{node}]}}}}"


def test_whole_process_passes(problems):
    assert problems(PAY_INVOICE) == []
    VALIDATOR.validate(yaml.safe_load(PAY_INVOICE))


@pytest.mark.parametrize(
    "part",
    [
        "{id: a, when: false, wait: 1s}",
        "{id: a, when: '${item > 1}', loop: {over: [1, 2]}, wait: 1s}",
        f"{{id: a, when: true, gateway: exclusive, branches: [{{next: end}}]}}, {B}",
        f"{{id: a, when: true, gateway: exclusive, branches: [{{next: b}}], next: end}}, {B}",
        f"{{id: a, gateway: parallel, branches: [{{when: '${{1 > 2}}', nodes: [{B}]}}]}}",
        f"{{id: a, gateway: race, branches: [{{when: true, nodes: [{B}], next: end}}]}}, {{id: c, wait: 1s}}",
        "{id: a, set: {x: 1, y: '${x}'}}, {id: b, wait: '${y}s'}",
        f"{{id: a, fail: {{message: m}}, on_error: {{codes: 404}}}}, {B}",
        f"{{id: a, {DO}, on_error: [{{codes: [x, y], next: end}}, {{codes: [y, z], as: e}}, {{undo: true}}]}}",
        "{id: a, wait: {message: m, key: 4711}, timeout: 1h, outputs: {x: value}}",
        "{id: a, send: {message: m, all: true, value: [1]}, outputs: {x: id}}",
        "{id: a, send: {message: m, all: false, keep: 1h}}",
        f"{{id: a, {CALL}, timeout: 1h, outputs: {{x: amount}}, undo: [{B}]}}",
        f"{{id: a, {DO}, loop: {{over: [1], as: n, parallel: 2}}, outputs: {{x: value}},"
        " undo: [{id: b, set: {y: '${[x, n]}'}}]}",
        "{id: a, subprocess: {variables: {x: 1}, nodes: [{id: c, wait: 1s}]}, undo: [{id: b, wait: '${x}s'}]}",
        held(f"{{id: c, {DO}, undo: [{{id: d, wait: {{message: m}}}}]}}"),
        """{id: a, set: {x: '${[run.id, run["started_by"], run.get("other"), run]}'}}""",
        "variables: {link: '${run.url}'}",
        "outputs: {id: '${run.id}'}",
        hook("webhook: {verify: {scheme: stripe, connection: Shop}, respond: 5m}"),
        # These were right before the keys above existed.
        f"{{id: a, {DO}, on_error: null}}",
        f"{{id: a, {DO}, on_error: {{}}}}",
        f"{{id: a, gateway: exclusive, branches: [{{when: '${{true}}', next: b}}, {{next: end}}]}}, {B}",
        f"{{id: a, {DO}, outputs: {{run: value}}}}, {{id: b, wait: '${{run.mine}}'}}",
        "{id: a, loop: {over: [{mine: 1s}], as: run}, wait: '${run.mine}'}",
        "{id: a, wait: '${[run.mine for run in []][0]}'}",
        "parameters: {run: {type: object}}\nvariables: {x: '${run.mine}'}",
        f"{{id: undo, {DO}}}, {{id: undoing, {DO}, outputs: {{when: value, set: value}}}}",
        hook("webhook: {}"),
        hook("webhook: null"),
    ],
)
def test_right_use_passes_the_check_and_the_schema(problems, part):
    assert problems(file_with(part)) == []
    VALIDATOR.validate(yaml.safe_load(file_with(part)))


OF_SHAPE = [
    ("{id: a, wait: 1s, when: [1]}", "'when' must be one expression"),
    ("{id: a, wait: 1s, outputs: {x: value}}", "'outputs' goes with a wait for a message"),
    ("{id: a, wait: {until: '2030-01-01T00:00Z'}, timeout: 1s}", "'timeout' goes with a wait for a message"),
    ("{id: a, wait: {key: 1}}", "needs 'message'"),
    ("{id: a, wait: {message: m, until: x}}", "'until' has no meaning in a wait for a message"),
    ("{id: a, send: {name: m, key: 1}}", "A message's name is written as 'message'."),
    ("{id: a, wait: {name: m}, timeout: 1h}", "A message's name is written as 'message'."),
    ("{id: a, send: {message: m, name: Tell}}", "'name' belongs beside 'send'"),
    ("{id: a, message: m}", "It goes inside 'wait' to wait for a message"),
    (f"{{id: a, {CALL}, retry: {{attempts: 2}}}}", "not with 'call'. Put the node in a 'subprocess' that has it."),
    (f"{{id: a, gateway: race, branches: [{{nodes: [{B}]}}], timeout: 1h}}", "Put the node in a 'subprocess'"),
    ("{id: a, wait: {message: m, timeout: 1h}}", "'timeout' belongs beside 'wait'"),
    ("{id: a, send: {message: m, all: true, keep: 1h}}", "A message to all is not kept"),
    ("{id: a, set: [x]}", "'set' must be a mapping"),
    ("{id: a, set: {x: 1}, timeout: 1s}", "not with 'set'"),
    ("{id: a, fail: {code: x}}", "'fail' needs 'message'"),
    ("{id: a, fail: Oh no}", "Its keys are: message, code, abort"),
    ("{id: a, fail: {message: [m]}}", "'message' must be text"),
    ("{id: a, fail: {message: m, abort: true}, on_error: {}}", "this 'on_error' is never taken"),
    ("{id: a, call: work-out-vat}", "Its keys are: process, parameters"),
    ("{id: a, call: {process: p, start_at: x}}", "'start_at' has no meaning in 'call'"),
    (f"{{id: a, {DO}, on_error: []}}", "must be a list of at least one"),
    (f"{{id: a, {DO}, on_error: [{{code: x}}]}}", "Did you mean 'codes'?"),
    (f"{{id: a, {DO}, on_error: {{codes: []}}}}", "'codes' must be a list of at least one"),
    (f"{{id: a, {DO}, on_error: {{undo: [{B}]}}}}", "'undo' must be true or false"),
    (f"{{id: a, {DO}, undo: true}}", "'undo' must be a list"),
    (f"{{id: a, wait: 1s, undo: [{B}]}}", "'undo' goes with 'activity', 'subprocess' or 'call', not with 'wait'"),
    (f"{{id: a, subprocess: {{nodes: [{B}], undo: [{{id: c, wait: 1s}}]}}}}", "'undo' belongs beside 'subprocess'"),
    (f"{{id: a, gateway: parallel, branches: [{{nodes: [{B}], next: end}}]}}", "no meaning in a parallel branch"),
    (f"{{id: a, gateway: exclusive, branches: [{{nodes: [{B}], next: end}}]}}", "no meaning in an exclusive branch"),
    ("{id: a, gateway: exclusive, branches: [{next: end}], next: end}", "cannot have 'next'"),
    ("{id: a, gateway: race, branches: [{next: end}]}", "A branch needs 'nodes'"),
    ("outputs: [x]", "'outputs' must be a mapping"),
    (hook("webhook: true, respond: 30s"), "It belongs inside 'webhook'"),
    (hook("webhook: {verify: github}"), "Its keys are: scheme, connection"),
    (hook("webhook: {verify: {scheme: github}}"), "'verify' needs 'connection'"),
    (hook("webhook: {verify: {scheme: strype, connection: c}}"), "Did you mean 'stripe'?"),
    (hook("webhook: {respond: true}"), "is not a duration"),
]
OF_MEANING = [
    ("{id: a, wait: 1s, when: 'x > 1'}", "'when' must be one expression"),
    ("{id: a, wait: 1s, when: '${x}'}", "There is no variable 'x'"),
    (f"{{id: a, when: '${{x}}', subprocess: {{variables: {{x: 1}}, nodes: [{B}]}}}}", "There is no variable 'x'"),
    (f"{{id: a, gateway: parallel, branches: [{{when: '${{x}}', nodes: [{B}]}}]}}", "There is no variable 'x'"),
    ("{id: a, set: {for: 1}}", "reserved word"),
    ("{id: a, set: {x: '${y}'}}", "There is no variable 'y'"),
    ("{id: a, set: {item: 1}, loop: {over: [1]}}", "is the loop's item"),
    ("{id: a, set: {x: 1}, loop: {over: [1], parallel: 2}}", "cannot be parallel"),
    ("{id: a, loop: {over: [1], parallel: 2}, subprocess: {nodes: [{id: b, set: {x: 1}}]}}", "would all write 'x'"),
    (f"{{id: a, fail: {{message: m}}}}, {B}", "It is unreachable"),
    ("{id: a, wait: {message: m}, outputs: {x: valeu}}", "Did you mean 'value'?"),
    ("{id: a, wait: {message: m}, timeout: 0s}", "A timeout of zero"),
    ("{id: a, send: {message: m, keep: soon}}", "is not a duration"),
    ("{id: a, call: {process: work-out-vat}}", "The parameter 'total' is required"),
    ("{id: a, call: {process: work-out-vat, parameters: {totl: x}}}", "Did you mean 'total'?"),
    ("{id: a, call: {process: work-out-vat, parameters: {total: [1]}}}", "total: expected text"),
    (f"{{id: a, {CALL}, outputs: {{x: amont}}}}", "Did you mean 'amount'?"),
    ("{id: a, call: {process: p}, outputs: {x: id}}", "There is no output 'id'. It has none"),
    (f"{{id: a, gateway: race, branches: [{{nodes: [{B}], next: ned}}]}}", "There is no node 'ned'"),
    (f"{{id: a, gateway: race, branches: [{{nodes: [{B}], next: b}}]}}", "'next' cannot leave it"),
    (f"{{id: a, gateway: race, branches: [{{nodes: [{B}], next: end}}]}}, {{id: c, wait: 1s}}", "It is unreachable"),
    (f"{{id: a, gateway: race, loop: {{over: [1]}}, branches: [{{nodes: [{B}], next: end}}]}}", "a looped race"),
    (f"{{id: a, {DO}, on_error: [{{}}, {{codes: x}}]}}", "This handler is never taken"),
    (f"{{id: a, {DO}, on_error: [{{codes: [x, y]}}, {{codes: x}}]}}", "This handler is never taken"),
    (f"{{id: a, {DO}, on_error: [{{codes: x}}, {{next: c}}]}}", "There is no node 'c'"),
    (f"{{id: a, {DO}, undo: [{{id: a, wait: 1s}}]}}", "already used"),
    (f"{{id: a, {DO}, undo: [{{id: b, wait: 1s, next: a}}]}}", "'next' cannot leave it"),
    (f"{{id: a, {DO}, undo: [{{id: b, activity: spider/write_lin@1}}]}}", "Did you mean 'write_line'?"),
    (f"{{id: a, {DO}, undo: [{{id: b, wait: '${{item}}'}}]}}", "There is no variable 'item'"),
    (f"{{id: a, {DO}, undo: [{{id: c, {DO}, undo: [{B}]}}]}}", "Nothing in an 'undo' list can be undone"),
    (f"{{id: a, {DO}, undo: [{{id: c, {DO}, on_error: {{undo: true}}}}]}}", "Nothing in an 'undo' list can be undone"),
    (
        "{id: a, gateway: race, branches: [{nodes: [{id: b, wait: 1s, next: c}]}]}, {id: c, wait: 1s}",
        "put 'next' beside the branch's 'nodes'",
    ),
    (held(f"{{id: c, {CALL}}}"), "A call cannot be inside 'a'"),
    (held("{id: c, wait: {message: m}}"), "A wait for a message cannot be inside 'a'"),
    (held(f"{{id: c, gateway: race, branches: [{{nodes: [{B}]}}]}}"), "Nothing can run in parallel inside 'a'"),
    (held(f"{{id: c, {DO}, on_error: {{undo: true}}}}"), "An 'on_error' with 'undo' cannot be inside 'a'"),
    ("{id: a, wait: '${run.nope}'}", "'run' has no 'nope'"),
    ("{id: a, wait: '${run.enviroment}'}", "Did you mean 'environment'?"),
    ("""{id: a, wait: '${run["startedat"]}'}""", "Did you mean 'started_at'?"),
    ("{id: a, wait: '${runs.id}'}", "Did you mean 'run'?"),
    ("{id: a, set: {run: 1}}]\nvariables: {x: ['${run.id}']}\ntriggers: [", "There is no variable 'run'"),
    ("outputs: {x: '${y}'}", "There is no variable 'y'"),
    (hook("webhook: true, parameters: {x: '${run.id}'}") + "\nparameters: {x: {}}", "There is no variable 'run'"),
    (hook("webhook: {verify: {scheme: github, connection: '${body}'}}"), "not an expression"),
    (hook("webhook: {respond: 0s}"), "above zero"),
    (hook("webhook: {respond: 301s}"), "at most 5m"),
    (hook("webhook: {respond: 1s}, send: {message: m}"), "starts no run"),
]


@pytest.mark.parametrize(("part", "message"), OF_SHAPE + OF_MEANING)
def test_one_mistake_gives_one_error(problems, part, message):
    found = problems(file_with(part))
    assert [(each.severity, message in each.message) for each in found] == [("error", True)], found


@pytest.mark.parametrize("part", [part for part, _ in OF_SHAPE])
def test_schema_refuses_a_wrong_shape(part):
    assert not VALIDATOR.is_valid(yaml.safe_load(file_with(part)))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ("{id: a, call: {process: later}, outputs: {x: y}}", "No process 'later' is published yet"),
        ("{id: a, fail: {message: m}, next: end}", "'next' is not taken"),
    ],
)
def test_doubtful_use_gives_a_warning(problems, part, message):
    (found,) = problems(file_with(part))
    assert found.severity == "warning" and message in found.message
