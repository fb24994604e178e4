"""Nobody's saved work vanishes from a draft."""

import pytest

from tests.harness.tenants import user

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def settings():
    return {"draft_states": 3, "kept_draft_states": 4}


@pytest.fixture(scope="module")
def people(files_fleet):
    return [user(files_fleet, name, "Design processes", "Start runs") for name in ("ann", "bob")]


def file(name, seconds):
    return f"process: {name}\nnodes: [{{id: w, wait: {seconds}s}}]  # A pause\n"


def edit(api, name, seconds, **more):
    revision = api.get(f"processes/{name}/draft")["revision"]
    return api.post("process-drafts", {"source": file(name, seconds), "revision": revision} | more)["draft_revision"]


def history(api, name, *fields):
    return [tuple(state[each] for each in fields) for state in api.all(f"processes/{name}/draft/history", limit=2)]


def test_any_state_can_be_restored_and_the_one_that_it_replaces_stays(fleet, people):
    ann, bob = people
    ann.post("process-drafts", {"source": file("restored", 1)})
    edit(bob, "restored", 2)
    assert ann.post("processes/restored/draft/restore", {"revision": 1})["replaced_draft"]["saved_by"] == "bob"
    assert history(bob, "restored", "revision", "saved_by", "cause", "restored_from") == [
        (3, "ann", "restore", 1),
        (2, "bob", "edit", None),
        (1, "ann", "import", None),
    ]
    assert bob.get("processes/restored/draft")["source"] == file("restored", 1)
    assert bob.get("processes/restored/draft", revision=2)["source"] == file("restored", 2)
    entry = fleet.get("audit", limit=1)["items"][0]
    assert (entry["user"], entry["action"], entry["request"]) == ("ann", "restore_draft", {"revision": 1})
    assert "has no revision 9" in ann.refused(404, "POST", "processes/restored/draft/restore", {"revision": 9})


def test_thinning_spares_the_last_of_each_persons_work(fleet, people):
    ann, bob = people
    ann.post("process-drafts", {"source": file("thinned", 0)})
    last_of_ann = [edit(ann, "thinned", seconds) for seconds in range(1, 6)][-1]
    last_of_bob = [edit(bob, "thinned", seconds) for seconds in range(6, 9)][-1]
    published = bob.post("processes", {"source": file("thinned", 9)})["draft_revision"]
    edit(bob, "thinned", 10, keep_previous=True)
    newest = [edit(bob, "thinned", seconds) for seconds in range(11, 17)][-1]
    left = {revision for (revision,) in history(ann, "thinned", "revision")}
    assert {last_of_ann, last_of_bob, published, newest} <= left and len(left) == 3 + 3

    for seconds in range(20, 23):
        for each in people:
            newest = edit(each, "thinned", seconds + 10 * people.index(each))
    left = [revision for (revision,) in history(ann, "thinned", "revision")]
    assert left[:5] == list(range(newest, newest - 5, -1)) and len(left) <= 3 + 4


def test_publishing_a_file_says_whose_draft_it_replaces_and_how_to_get_that_back(fleet, people, tmp_path):
    people[1].post("process-drafts", {"source": file("replaced", 1)})
    (path := tmp_path / "replaced.yaml").write_text(file("replaced", 2))
    assert (
        "not published, last saved by bob" in fleet.spider("process", "publish", path, "--keep-draft", status=1).stderr
    )
    assert fleet.get("processes/replaced")["version"] is None
    advice = fleet.spider("process", "publish", path).stdout.splitlines()[-1]
    assert "saved by bob" in advice and advice.endswith(": spider process restore replaced 1")
    assert "Published a file" in fleet.spider("process", "history", "replaced").stdout
    path.write_text(file("replaced", 3))
    assert "get back" not in fleet.spider("process", "publish", path, "--keep-draft").stdout
    assert fleet.spider("process", "export", "replaced", "--revision", "1").stdout == file("replaced", 1)
    fleet.spider("process", "restore", "replaced", "1")
    assert fleet.get("processes/replaced/export", draft=True)["source"] == file("replaced", 1)


def test_running_and_publishing_refuse_a_revision_that_has_been_overtaken(fleet, people):
    ann, bob = people
    ann.post("process-drafts", {"source": file("seen", 0)})
    start, key = {"process": "seen", "environment": "Test", "draft": True, "revision": 1}, {"Idempotency-Key": "seen"}
    run = ann.post("runs", start, headers=key)
    edit(bob, "seen", "no duration")
    assert "last saved by bob. No run was started." in ann.refused(409, "POST", "runs", start)
    assert ann.post("runs", start, headers=key)["id"] == run["id"]
    assert "Ask to run the draft" in ann.refused(422, "POST", "runs", start | {"draft": False})
    revision = edit(bob, "seen", 1)
    assert "Nothing was published" in ann.refused(409, "POST", "processes/seen/publish", revision=1)
    assert ann.post("processes/seen/publish", revision=revision)["version"] == 1


@pytest.mark.parametrize(
    ("kind", "lines"),
    [
        ("counter", "nodes: [{id: a, activity: spider/get_counter@1, inputs: {counter: NAME}}]  # stays"),
        ("connection", "nodes: [{id: a, activity: kit/using@1, inputs: {service: NAME}}]"),
        ("collection", "nodes: [{id: a, activity: kit/using@1, inputs: {code: x, collection: NAME}}]"),
        ("queue", "parameters: {entry: }\ntriggers: [{id: q, environment: Test, queue: NAME}]\nnodes: []"),
    ],
)
@pytest.mark.parametrize("made_first", [True, False])
def test_unpublished_draft_follows_a_change_of_name(fleet, kind, lines, made_first):
    name = f"{kind}-{made_first}".lower()
    source = f"process: {name}\n{lines}\n"
    made = {"name": f"old-{name}"} | ({"kind": "service"} if kind == "connection" else {})
    steps = [
        (f"{kind}s", made),
        ("process-drafts", {"source": source.replace("NAME", f"old-{name}")}),
    ]
    for path, body in steps if made_first else reversed(steps):
        fleet.post(path, body)
    fleet.call("PATCH", f"{kind}s/old-{name}", {"name": f"new-{name}"})
    assert fleet.get(f"processes/{name}/draft")["source"] == source.replace("NAME", f"new-{name}")

    # A tab that has not heard of the change saves the old name again.
    fleet.post("process-drafts", {"source": source.replace("NAME", f"old-{name}") + "# More\n"})
    fleet.post(f"{kind}s", made)
    assert fleet.get(f"processes/{name}/draft")["source"] == source.replace("NAME", f"new-{name}") + "# More\n"


def test_no_answer_of_the_api_may_be_cached(fleet):
    for path in ("processes", "processes/none", "/api/v1/nothing"):
        assert fleet.request("GET", path).headers["Cache-Control"] == "no-store"
