"""Counters, collections and queues, as activities and people use them."""

import pytest

from tests.harness.api import Api
from tests.harness.queues import add, consumer, counts, entries
from tests.harness.sources import process, using
from tests.harness.waiting import until

pytestmark = pytest.mark.both_databases


def out(run):
    return run.succeeds()["variables"]["out"]


def test_counter_is_per_environment_and_stays_within_64_bits(fleet):
    counter = fleet.make("counter")
    name = fleet.publish(
        process(
            f"{{id: n, activity: spider/increase_counter@1, inputs: {{counter: {counter}, by: 5}}, "
            "outputs: {out: value}}"
        )
    )
    assert [out(fleet.start(name, each)) for each in ("Test", "Test", "Production")] == [5, 10, 5]
    fleet.call("PUT", f"counters/{counter}/value", {"environment": "test", "value": 2**63 - 2})
    assert "does not fit in 64 bits" in fleet.start(name).fails().error("n")
    assert fleet.post(f"counters/{counter}/increase", {"environment": "Production"})["values"] == {
        "Production": 6,
        "Test": 2**63 - 2,
    }


@pytest.mark.full
def test_four_agents_get_each_number_once_with_the_coordinator_killed_on_the_way(new_fleet):
    fleet = new_fleet()
    for name in "abcd":
        fleet.add_agent(name)
    counter = fleet.make("counter")
    node = using(
        "result = [counter.increase() for _ in range(10)]",
        counter=counter,
        keys='loop: {over: "${range(100)}", parallel: 4}',
    )
    run = fleet.run(process(node))
    for reached in (100, 400, 700):
        until(lambda reached=reached: fleet.get(f"counters/{counter}")["values"]["Test"] >= reached)
        fleet.restart_coordinator()
    assert sorted(number for some in out(run) for number in some) == list(range(1, 1001))


def test_repeated_call_gets_the_same_answer_and_a_cancelled_attempt_a_refusal(fleet, stage):
    counter, other = fleet.make("counter"), fleet.make("counter")
    stage.hold("a")
    wait = f"import os, time\nctx.log.info('ready')\nwhile os.path.exists('{stage.path}/hold-a'): time.sleep(0.01)"
    run = fleet.run("demands: {seat: one}\n" + process(using(wait, counter=counter)))
    run.logs_line("ready")
    agent = Api(fleet.url, credential_of(fleet, "one"))
    path = f"/api/v1/agent/attempts/{attempt_of(fleet, run)}/calls"
    increase = {"input": "counter", "operation": "counter.increase", "amount": 1}
    assert [agent.call("PUT", f"{path}/{number}", increase)["value"] for number in (3, 3, 4, 4)] == [1, 1, 2, 2]
    assert "later call" in agent.refused(409, "PUT", f"{path}/3", increase)
    assert "not given" in agent.refused(404, "PUT", f"{path}/5", increase | {"input": other})
    Api(fleet.url, credential_of(fleet, "two")).refused(404, "PUT", f"{path}/5", increase)
    run.command("cancel", "it")
    assert "no longer counts" in agent.refused(409, "PUT", f"{path}/5", increase)
    assert fleet.get(f"counters/{counter}")["values"]["Test"] == 2


def credential_of(fleet, name):
    return (fleet.folder / name / "credential").read_text().strip()


def attempt_of(fleet, run):
    return fleet.query(f"SELECT id FROM attempts WHERE run_id = '{run.id}'")[0][0]


def test_collection_keeps_values_and_files_beyond_the_run_that_stored_them(fleet):
    collection = fleet.make("collection")
    code = """
        (ctx.folder / "a.txt").write_text("kept")
        collection.set("b/ü", {"file": File(ctx.folder / "a.txt")})
        collection.set("none", None)
        result = [collection.add("b1", 1), collection.add("b1", 2), collection.remove("x"), list(collection.keys("b"))]
    """
    first = fleet.run(process(using(code, collection=collection)))
    assert out(first) == [True, False, False, ["b/ü", "b1"]]
    fleet.call("DELETE", first.path)
    code = (
        "result = [collection.get('b/ü')['file'].path.read_text(), collection.get('none', 1), collection.get('x', 1)]"
    )
    assert out(fleet.run(process(using(code, collection=collection)))) == ["kept", None, 1]
    path = f"collections/{collection}"
    assert [item["key"] for item in fleet.all(f"{path}/items", environment="Test", limit=1)] == ["b/ü", "b1", "none"]
    assert fleet.all(f"{path}/items", environment="Production") == []
    fleet.call("DELETE", f"{path}/item", environment="Test", key="b1")
    assert "no item 'b1'" in fleet.refused(404, "GET", f"{path}/item", environment="Test", key="b1")
    assert fleet.get(path)["items"] == {"Production": 0, "Test": 2}


def test_entry_appears_only_when_its_attempt_succeeds_and_must_fit_the_schema(fleet, stage):
    queue = fleet.make("queue", entry_schema={"type": "integer"})
    stage.hold("a")
    code = f"""
        import os, time
        queue.add_all([ctx.attempt, 10])
        ctx.log.info("added")
        while os.path.exists("{stage.path}/hold-a"): time.sleep(0.01)
        assert ctx.attempt == 2
    """
    run = fleet.run(process(using(code, queue=queue, keys="retry: {attempts: 2}")))
    run.logs_line("added")
    assert entries(fleet, queue) == [] and counts(fleet, queue) == {}
    stage.release("a")
    run.succeeds()
    assert [entry["value"] for entry in entries(fleet, queue)] == [2, 10]
    wrong = fleet.run(process(using("queue.add_all([1, 'x'])", queue=queue))).fails()
    assert "Entry 2 of 2 does not fit" in wrong.error("it") and counts(fleet, queue) == {"Scheduled": 2}
    assert "not valid" in fleet.refused(422, "POST", "queues", {"name": "bad", "entry_schema": {"type": 5}})


WORK = "open('{}/ran', 'a').write(f'{{{}}}\\n'); assert {} % 100 != 7, 'bad entry'"


@pytest.mark.full
@pytest.mark.parametrize(
    ("mode", "total"),
    [
        ("managed", 100),
        ("explicit", 100),
        *(pytest.param(mode, 1000, marks=pytest.mark.full) for mode in ("managed", "explicit")),
    ],
)
def test_each_entry_is_processed_once_and_a_fixed_one_succeeds(fleet, stage, mode, total):
    queue = fleet.make("queue", mode=mode)
    add(fleet, queue, *range(total))
    if mode == "managed":
        fleet.publish(consumer(queue, using(WORK.format(stage.path, "value", "value"), value="${entry}")))
        drain = lambda: None  # noqa: E731
    else:
        code = f"""
            while entry := queue.take():
                try:
                    {WORK.format(stage.path, "entry.value", "entry.value")}
                except AssertionError as error:
                    entry.fail(error)
                else:
                    entry.commit()
        """
        name = fleet.publish(process(using(code, queue=queue, keys="loop: {over: [1, 2], parallel: 2}")))
        drain = lambda: fleet.start(name).succeeds()  # noqa: E731
    drain()
    until(
        lambda: counts(fleet, queue) == {"Success": total * 0.99, "Broken-Process": total * 0.01},
        lambda: counts(fleet, queue),
        200,
    )
    assert sorted(map(int, stage.ran)) == list(range(total))
    broken = entries(fleet, queue, status="broken-process")[0]
    assert broken["value"] == 7 and "bad entry" in broken["reason"]
    path = f"queues/{queue}/entries/{broken['id']}"
    fleet.call("PATCH", path, {"value": 8})
    assert fleet.post(f"{path}/queue-again")["status"] == "Scheduled"
    drain()
    until(lambda: fleet.get(path)["status"] == "Success")
    assert "this one is Success" in fleet.refused(409, "POST", f"{path}/queue-again")
    assert fleet.post(f"queues/{queue}/entry-purges", {"environment": "Test", "status": "Success"}) == {
        "entries": total * 0.99 + 1
    }


def test_explicit_entry_that_is_still_held_is_broken_and_one_rolled_back_waits_for_the_next_attempt(fleet):
    queue = fleet.make("queue", mode="explicit")
    add(fleet, queue, "back", "held")
    name = fleet.publish(
        process(using("queue.take().rollback(); result = [queue.take().value, queue.take()]", queue=queue))
    )
    run = fleet.start(name)
    assert out(run) == ["held", None] and run.logs_line("still held 1")
    assert [(entry["value"], entry["status"]) for entry in entries(fleet, queue)] == [
        ("back", "Scheduled"),
        ("held", "Broken-Process"),
    ]
    assert (
        out(fleet.run(process(using("entry = queue.take(); entry.commit(); result = entry.value", queue=queue))))
        == "back"
    )
    assert "managed mode" in fleet.run(process(using("queue.take()", queue=fleet.make("queue")))).fails().error("it")


def test_data_that_looks_like_a_file_stays_data_beside_a_real_file(fleet):
    file = fleet.post("files", data=b"real", name="real.txt")
    data = [
        {"id": "sku-1", "name": "Shoe", "size": 42},
        {"id": "sku-1", "name": "Shoe", "size": "XL"},
        {"id": "SKU\x001", "name": "Shoe", "size": 42},
        file | {"id": "0" * 32},
    ]
    collection, queue = fleet.make("collection"), fleet.make("queue", mode="explicit")
    for key, value in (("all", [file, *data]), ("shoe", data[0])):
        fleet.call("PUT", f"collections/{collection}/item", {"environment": "Test", "key": key, "value": value})
    add(fleet, queue, [file, *data])
    code = """
        entry = queue.take()
        entry.commit()
        result = [[each[0].path.read_text(), *each[1:]] for each in (collection.get("all"), entry.value)]
    """
    assert out(fleet.run(process(using(code, collection=collection, queue=queue)))) == [["real", *data]] * 2

    inputs = f"inputs: {{collection: {collection}, key: shoe}}, outputs: {{out: value}}"
    form = """{id: ask, form: {show: {Shoe: "${out}", Real: "${file}"}}}"""
    source = "parameters: {file: }\n" + process(f"{{id: get, activity: spider/get_item@1, {inputs}}}", form)
    task = fleet.run(source, file=file).task()
    assert (task["show"]["Shoe"], task["files"]) == (data[0], [file["id"]])
    page = Api(fleet.url, None).request(
        "GET", f"/console/orgs/default/Test/tasks/{task['id']}", headers={"Cookie": f"spider_session={fleet.token}"}
    )
    assert [f"files/{each['id']}".encode() in page.content for each in (file, data[0])] == [True, False]
