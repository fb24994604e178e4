"""Several people and tabs on one draft: changes merge, conflicts ask, and what is on screen is what runs."""

import pytest
from playwright.sync_api import expect

from tests.harness.tenants import user

pytestmark = pytest.mark.full
NODES = """\
nodes:
  # The first pause
  - {id: a, wait: 1s}  # short
  - id: b
    wait: '2s'
  - {id: c, wait: 3s}
"""


@pytest.fixture(scope="module")
def people():
    return {}


@pytest.fixture
def ann(fleet, people):
    return person(fleet, people, "ann.designer")


@pytest.fixture
def bob(fleet, people):
    return person(fleet, people, "bob.designer")


def person(fleet, people, name):
    if name not in people:
        people[name] = user(fleet, name, "View", "Design processes", "Start runs")
    return people[name]


def set_duration(designer, node_id, duration):
    designer.node(node_id).click()
    designer.fill("Duration", duration)


def save(api, name, old, new):
    draft = api.get(f"processes/{name}/draft")
    api.post("process-drafts", {"source": draft["source"].replace(old, new), "revision": draft["revision"]})


def test_edits_merge_a_conflict_asks_and_the_loser_restores_from_the_history(design, ann, bob):
    first = design(ann, NODES)
    second = design(bob, name=first.name)
    before = second.saved()
    with second.cut_off():
        set_duration(first, "a", "5s")
        first.saved()
        set_duration(second, "b", "6s")
    merged = before.replace("1s", "5s").replace("2s", "6s")
    assert second.saved() == merged
    expect(first.page.locator("#saying")).to_have_text("bob.designer has changed 'b'.")
    expect(first.node("b")).to_contain_text("6s")
    first.click("Undo")
    expect(first.node("a")).to_contain_text("1s")
    assert first.saved() == before.replace("2s", "6s")
    expect(second.node("a")).to_contain_text("1s")

    with second.cut_off():
        set_duration(first, "c", "7s")
        set_duration(first, "a", "4s")
        anns = first.saved()
        set_duration(second, "c", "8s")
    expect(second.page.get_by_role("alert")).to_contain_text("c You have both changed wait.")
    second.click("Keep mine")
    assert second.saved() == anns.replace("7s", "8s")
    expect(first.page.get_by_role("alert")).to_contain_text("bob.designer has changed 'c', which you had edited.")

    first.page.reload()
    first.menu("History")
    first.dialog.get_by_role("button", name="ann.designer edited it").first.click()
    first.dialog.get_by_label("Show").select_option(label="What restoring it would change")
    expect(first.dialog.locator("ins")).to_contain_text("7s")
    first.dialog.get_by_role("button", name="Restore revision").click()
    expect(first.node("c")).to_contain_text("7s")
    assert first.saved() == anns
    second.page.get_by_role("alert").filter(has_text="has restored an earlier state").wait_for()
    second.click("Show it")
    expect(second.dialog.locator("ins")).to_contain_text("8s")


def test_take_theirs_gives_their_draft_as_it_is_by_now(design, ann, bob):
    designer = design(bob, NODES)
    before = designer.saved()
    with designer.cut_off():
        save(ann, designer.name, "1s", "5s")
        set_duration(designer, "a", "6s")
    expect(designer.page.locator("#saving")).to_have_text("Not saved")
    save(ann, designer.name, "5s", "7s")
    save(ann, designer.name, "3s", "8s")
    designer.click("Take theirs")
    assert designer.saved().encode() == designer.exported() == before.replace("1s", "7s").replace("3s", "8s").encode()


def test_edit_after_the_browsers_back_is_saved(design, ann):
    designer = design(ann, NODES)
    set_duration(designer, "a", "0s")
    before = designer.saved()
    designer.click("Run draft")
    designer.click("Start")
    designer.page.wait_for_url("**/runs/*")
    designer.page.go_back()
    expect(designer.node("a")).to_contain_text("0s")
    set_duration(designer, "c", "4s")
    assert designer.saved() == before.replace("3s", "4s")
    expect(designer.page.get_by_role("alert")).to_have_count(0)


def test_only_the_draft_that_was_on_screen_is_run_or_published(design, ann, bob):
    designer = design(ann, NODES)
    designer.click("Run draft")
    expect(designer.dialog).to_contain_text("Start the draft")
    save(bob, designer.name, "1s", "5s")
    designer.click("Start")
    expect(designer.dialog).to_contain_text("It was last saved by bob.designer. No run was started.")
    designer.page.keyboard.press("Escape")
    expect(designer.node("a")).to_contain_text("5s")
    designer.click("Publish")
    expect(designer.dialog).to_contain_text("Publish version 1")
    save(bob, designer.name, "5s", "6s")
    with designer.page.expect_response("**/publish?*") as answer:
        designer.dialog.get_by_role("button", name="Publish").click()
    assert "Nothing was published" in answer.value.json()["detail"]
    assert ann.get(f"processes/{designer.name}")["version"] is None and not ann.all("runs", process=designer.name)


def test_file_is_published_over_a_draft_only_after_a_question_and_no_new_process_replaces_one(design, browse, ann, bob):
    designer = design(bob, NODES)
    drafted = designer.saved()
    page = browse(ann, "orgs/default/Test/processes")
    page.get_by_role("link", name="New process").first.click()
    page.get_by_label("Name").fill(designer.name)
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text(f"There is already a process '{designer.name}'.")).to_be_visible()
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Publish a file").click()
    file = {"name": "p.yaml", "mimeType": "text/plain", "buffer": drafted.replace("1s", "9s").encode()}
    page.get_by_label("Process file").set_input_files(file)
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("not published, last saved by bob.designer")).to_be_visible()
    assert designer.saved() == drafted
    page.get_by_role("button", name="Replace the draft").click()
    expect(designer.page.get_by_role("alert")).to_contain_text("ann.designer has replaced this draft by publishing")
    designer.click("Show it")
    designer.click("Restore revision 1")
    expect(designer.node("a")).to_contain_text("1s")
    assert designer.saved() == drafted


def test_typing_is_not_called_saved_and_each_visit_to_a_box_is_one_step(design, ann):
    designer = design(ann, NODES)
    before = designer.saved()
    designer.node("a").click()
    state = designer.control("Duration").evaluate("""async (box) => {
        box.focus();
        box.value = "5s";
        box.dispatchEvent(new Event("input", {bubbles: true}));
        await new Promise((resolve) => setTimeout(resolve));
        return document.getElementById("saving").textContent;
    }""")
    assert state == "Editing…" and designer.saved() == before.replace("1s", "5s")
    # The box still has the focus, and must not write its text back over the newer value.
    save(ann, designer.name, "5s", "6s")
    expect(designer.control("Duration")).to_have_value("6s")
    designer.control("Duration").blur()
    designer.fill("Duration", "7s")
    designer.fill("Duration", "8s")
    designer.click("Undo")
    assert designer.saved() == before.replace("1s", "7s")


def test_comparison_names_the_node_that_was_moved(fleet, design):
    name = fleet.publish(NODES)
    first = "".join(NODES.splitlines(keepends=True)[1:3])
    fleet.post("process-drafts", {"source": f"process: {name}\n{NODES.replace(first, '')}{first}"})
    designer = design(fleet, name=name)
    designer.menu("Compare versions")
    expect(designer.dialog.get_by_role("listitem")).to_have_text(["Moved a"])


def test_publishing_without_nodes_gives_the_reason(design, ann):
    designer = design(ann)
    designer.click("Publish")
    expect(designer.page.locator("#saying")).to_have_text("The process has no nodes. Add one before you publish it.")


def test_open_draft_follows_a_renamed_counter(fleet, design):
    counter = fleet.make("counter")
    designer = design(fleet, f"nodes: [{{id: a, activity: spider/get_counter@1, inputs: {{counter: {counter}}}}}]\n")
    before = designer.saved()
    fleet.call("PATCH", f"counters/{counter}", {"name": f"new-{counter}"})
    designer.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(designer.page.locator("#saying")).to_contain_text("has a new name")
    expect(designer.findings).to_contain_text("The check finds nothing wrong")
    assert designer.exported().decode() == before.replace(counter, f"new-{counter}")
