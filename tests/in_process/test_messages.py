"""Messages between the API, `send` nodes and the nodes that wait."""

import itertools

import pytest

from tests.harness.sources import process
from tests.harness.tenants import organization, user
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases
_numbers = itertools.count(1)


def new_name():
    return f"booked{next(_numbers)}"


@pytest.fixture
def name():
    return new_name()


def waiter(api, name, key="1", more="", environment="Test"):
    node = f"{{id: w, wait: {{message: {name}, key: '{key}'}}, outputs: {{got: value}}, {more}}}"
    return api.start(api.publish(process(node)), environment)


def send(api, name, value=None, once=None, **more):
    body = {"name": name, "key": "1", "environment": "Test", "value": value} | more
    return api.post("messages", body, headers={"Idempotency-Key": once} if once else None)


def got(run):
    return run.succeeds()["variables"]["got"]


def status(api, message):
    return api.get(f"messages/{message['id']}")["status"]


def test_message_goes_to_the_node_that_has_waited_longest_and_to_no_other(fleet, name):
    first, second = waiter(fleet, name, "4711"), waiter(fleet, name, "4711")
    assert [wait["run"] for wait in fleet.all("message-waits", name=name)] == [first.id, second.id]
    sent = send(fleet, name, {"n": 1}, key=4711)
    assert (sent["status"], sent["run"], sent["receivers"]) == ("Used", first.id, 1)
    assert got(first) == {"n": 1}
    assert (second["status"], second.node("w")["status"]) == ("Running", "Waiting")
    assert [wait["run"] for wait in fleet.all("message-waits", name=name)] == [second.id]


def test_message_stays_within_its_key_environment_and_organization(fleet, name):
    others = [
        waiter(fleet, name, "2"),
        waiter(fleet, name, environment="Production"),
        waiter(organization(fleet, name), name),
    ]
    assert send(fleet, name)["status"] == "Kept"
    assert [run["status"] for run in others] == ["Running"] * 3


def test_kept_messages_are_taken_oldest_first_and_never_after_their_time(fleet, clock, name):
    short, *others = send(fleet, name, 0, keep="1h"), send(fleet, name, 1), send(fleet, name, 2)
    assert [each["value"] for each in fleet.all("messages", name=name, status="kept")] == [2, 1, 0]
    clock.advance(hours=2)
    runs = [waiter(fleet, name) for _ in others]
    assert list(map(got, runs)) == [1, 2]
    until(lambda: status(fleet, short) == "Expired", "it to expire")
    listed = [(each["run"], each["has_value"]) for each in fleet.all("messages", name=name)]
    assert listed == [(runs[1].id, False), (runs[0].id, False), (None, False)]
    clock.advance(days=7, minutes=2)
    until(lambda: not fleet.all("messages", name=name), "them to be deleted")


def test_message_to_all_reaches_those_that_wait_now_and_is_not_kept(fleet, name):
    runs = [waiter(fleet, name) for _ in range(3)]
    sent = send(fleet, name, "go", all=True)
    assert (sent["status"], sent["receivers"], list(map(got, runs))) == ("Used", 3, ["go"] * 3)
    assert send(fleet, name, all=True)["status"] == "Expired"
    assert waiter(fleet, name)["status"] == "Running"


def test_message_to_all_reaches_more_nodes_than_one_transaction_does(fleet, name):
    run = waiter(fleet, name, more=f"loop: {{over: {list(range(120))}, as: n, parallel: 120}}")
    until(lambda: len(fleet.all("message-waits", name=name)) == 120, "all to wait")
    sent = send(fleet, name, "go", all=True)
    assert sent["status"] == "Sending" and got(run) == ["go"] * 120
    assert (status(fleet, sent), fleet.get(f"messages/{sent['id']}")["receivers"]) == ("Used", 120)


def test_idempotency_key_holds_also_after_the_message_was_used(fleet, name):
    first = send(fleet, name, 1, once=name)
    assert send(fleet, name, 1, once=name, key=1) == first
    used, later = waiter(fleet, name).succeeds(), waiter(fleet, name)
    again = send(fleet, name, 1, once=name)
    assert (again["id"], again["run"], later["status"]) == (first["id"], used.id, "Running")
    other = {"name": name, "key": "1", "environment": "Test", "value": 2}
    assert first["id"] in fleet.refused(422, "POST", "messages", other, headers={"Idempotency-Key": name})


def test_send_node_says_where_its_message_went(fleet, name):
    run = waiter(fleet, name)
    source = process(f'{{id: s, send: {{message: {name}, key: 1, value: "${{run.id}}"}}, outputs: {{sent: id}}}}')
    first, second = fleet.run(source).succeeds(), fleet.run(source).succeeds()
    assert got(run) == first.id and first.logs_line(f"went to run {run.id}") and second.logs_line("is kept until")
    assert fleet.get(f"messages/{second['variables']['sent']}")["sent_from"] == second.id


def test_sender_that_loses_a_race_to_its_own_message_does_not_win_too(fleet, name):
    waits, sends = f"{{id: w, wait: {{message: {name}}}}}", f"{{id: s, send: {{message: {name}}}}}"
    race = f"{{id: r, gateway: race, branches: [{{nodes: [{waits}]}}, {{nodes: [{sends}]}}]}}"
    run = fleet.run(process(race, "{id: after, wait: 0s}")).succeeds()
    assert [run.node(each)["status"] for each in ("w", "s", "after")] == ["Succeeded", "Aborted", "Succeeded"]


def test_message_passes_over_an_aborted_run_and_one_that_has_timed_out(fleet, clock, name):
    aborted, late = waiter(fleet, name), waiter(fleet, name, more="timeout: 1h")
    aborted.command("abort")
    clock.advance(hours=1)
    assert send(fleet, name, "kept")["status"] == "Kept"
    late.fails().command("retry")
    assert got(late) == "kept"


def test_files_outlive_a_purge_while_kept_and_go_to_the_run(fleet, name):
    ours, theirs = fleet.post("files", data=name, name="a"), organization(fleet, name).post("files", data="x", name="b")
    holder = fleet.run("parameters: {f: }\n" + process("{id: a, wait: 0s}"), f=ours).succeeds()
    send(fleet, name, [ours, theirs])
    fleet.call("DELETE", holder.path)
    run = waiter(fleet, name).succeeds()
    assert [file["id"] for file in fleet.all(f"{run.path}/files")] == [ours["id"]]
    assert fleet.request("GET", f"files/{ours['id']}").content == name.encode()
    fleet.call("DELETE", run.path)
    fleet.refused(404, "GET", f"files/{ours['id']}")


def test_removed_message_reaches_no_node(fleet, name):
    path = f"messages/{send(fleet, name)['id']}"
    fleet.call("DELETE", path)
    assert "this one is Removed" in fleet.refused(409, "DELETE", path)
    assert waiter(fleet, name)["status"] == "Running"


def test_removing_an_environment_removes_its_messages(fleet, name):
    api = organization(fleet, name)
    send(api, name, api.post("files", data="x", name="x"), environment="Production")
    assert f'spider_kept_messages{{organization="{name}"}} 1.0' in fleet.request("GET", "/metrics").content.decode()
    api.call("DELETE", "environments/Production")
    assert api.all("messages") == []
    assert f'spider_kept_messages{{organization="{name}"}} 0.0' in fleet.request("GET", "/metrics").content.decode()


def test_values_and_their_files_take_view_data(fleet, name):
    file = fleet.post("files", data=name, name="a")
    send(fleet, name, file)
    for permission, value, code in (("View", None, 403), ("View data", file, 200)):
        api = user(fleet, f"{name}-{code}", permission)
        assert [each["value"] for each in api.all("messages", name=name)] == [value]
        assert api.request("GET", f"files/{file['id']}").status == code


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"name": "no name"}, "name is not valid"),
        ({"key": True}, "key"),
        ({"key": float("inf")}, "a finite number"),
        ({"key": "a\nb"}, "on one line"),
        ({"environment": "Tset"}, "There is no environment"),
        ({"keep": "soon"}, "is not a duration"),
        ({"keep": "91d"}, "the limit message_keep_days is 90"),
        ({"keep": 60, "all": True}, "is not kept"),
    ],
)
def test_bad_message_is_refused(fleet, given, said):
    assert said in fleet.refused(422, "POST", "messages", {"name": "bad", "environment": "Test"} | given)
    assert fleet.all("messages", name="bad") == []
