"""The draft is the file itself: what is not edited stays as it was typed, and nobody's work is lost."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.harness.commands import ROOT

pytestmark = pytest.mark.full
NODES = """\
nodes:
  # Greets
  - {id: a, activity: spider/write_line@1, inputs: {text: 3.10}}  # not 3.1
  - id: b
    inputs:
      value: 007  # a code
    activity: 'spider/set_variable@1'
  - {id: c, wait: 1s}
"""


def examples():
    files = [path.read_bytes() for path in sorted((ROOT / "examples").rglob("*.yaml")) if ".venv" not in path.parts]
    pages = "\n".join(path.read_text(encoding="utf-8") for path in sorted((ROOT / "docs").glob("*.md")))
    files += [block.encode() for block in re.findall(r"(?s)```yaml\n(process:.*?)```", pages)]
    return [each for each in files if re.search(rb"(?m)^process:", each)]


def test_every_example_opens_in_full_and_saves_byte_for_byte(fleet, design):
    files = [(each, "yaml") for each in examples()]
    assert len(files) > 10
    files.append((b"\xef\xbb\xbf" + files[0][0].replace(b"\n", b"\r\n"), "yaml"))
    files.append((json.dumps({"process": "j", "nodes": [{"id": "a", "wait": "1s"}]}, indent="\t").encode(), "json"))
    designer = design(fleet)
    for content, file_format in files:
        designer.name = fleet.post("process-drafts", {"source": content.decode(), "format": file_format})["name"]
        designer.page.goto(f"orgs/default/Test/processes/{designer.name}/design")
        designer.saved()
        # Every tab of every node and panel is drawn, and none of them writes to the file.
        designer.page.evaluate("""async () => {
            const drawn = () => new Promise((resolve) => setTimeout(resolve));
            for (const opener of document.querySelectorAll("[data-node], .panels button:first-child")) {
                await drawn(opener.click());
                for (const tab of document.querySelectorAll("[role=tab]")) await drawn(tab.click());
            }
        }""")
        expect(designer.page.get_by_role("button", name="Undo", exact=True)).to_be_disabled()
        designer.page.keyboard.press("Control+s")
        assert designer.saved().encode() == designer.exported() == content


def test_edit_leaves_the_rest_as_typed_and_can_be_undone(fleet, design):
    designer = design(fleet, NODES)
    before = designer.saved()
    designer.node("c").click()
    designer.fill("Duration", "2h")
    assert designer.saved() == before.replace("1s", "2h")
    designer.node("a").drag_to(designer.page.get_by_role("button", name="Place after b"))
    first = "".join(NODES.splitlines(keepends=True)[1:3])
    moved = before.replace(first, "").replace("  - {id: c, wait: 1s}", f"{first}  - {{id: c, wait: 2h}}")
    assert designer.saved() == moved
    designer.click("Undo")
    designer.page.keyboard.press("Control+z")
    assert designer.saved() == before
    designer.click("Redo")
    designer.click("Redo")
    assert designer.saved() == moved


@pytest.mark.parametrize(("choice", "winner", "loser"), [("Keep mine", "3s", "2s"), ("Take theirs", "2s", "3s")])
def test_later_of_two_people_is_told_and_loses_nothing(fleet, design, choice, winner, loser):
    first = design(fleet, NODES)
    later = design(fleet, name=first.name)
    before = later.saved()
    with later.cut_off():
        for designer, duration in ((first, "2s"), (later, "3s")):
            designer.node("c").click()
            designer.fill("Duration", duration)
            assert first.saved() == before.replace("1s", "2s")
    told = later.page.get_by_role("alert").filter(has_text="has changed the same part of this draft")
    expect(told).to_be_visible()
    later.click("Publish")
    expect(later.page.get_by_text("The draft must be saved before you publish it.")).to_be_visible()

    later.page.on("dialog", lambda question: question.accept())
    later.page.reload()
    expect(told).to_be_visible()
    assert later.exported().decode() == before.replace("1s", "3s")
    later.click(choice)
    assert later.saved() == before.replace("1s", winner)
    later.click("Undo")
    assert later.saved() == before.replace("1s", loser)


def test_edits_made_while_the_coordinator_is_away_are_saved_later(fleet, design):
    designer = design(fleet, NODES)
    before = designer.saved()
    designer.node("c").click()
    designer.page.context.set_offline(True)
    designer.fill("Duration", "2h")
    expect(designer.node("c")).to_contain_text("2h")
    expect(designer.page.get_by_text("The coordinator cannot be reached")).to_be_visible()
    designer.page.context.set_offline(False)
    assert designer.saved() == before.replace("1s", "2h")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"process: other\n" + NODES.encode(), "Imported p.yaml as"),
        (b"process: other\nnodes: [\n", "Line 3: This is not valid YAML"),
        (b"title: caf\xe9", "is not text in UTF-8"),
        (b"name: x", "is not a process file"),
    ],
)
def test_imported_file_becomes_the_draft_or_is_refused_with_the_cause(fleet, design, content, said):
    designer = design(fleet)
    with designer.page.expect_file_chooser() as chooser:
        designer.menu("Import")
    chooser.value.set_files({"name": "p.yaml", "mimeType": "text/plain", "buffer": content})
    expect(designer.page.locator("#saying")).to_contain_text(said)
    assert designer.saved() == f"process: {designer.name}\n" + (NODES if "Imported" in said else "nodes: []\n")


def test_publishing_does_not_undo_the_definitions_demands_unseen(fleet, design):
    designer = design(fleet, name=fleet.publish(NODES))
    demands = {"office": {"at_least": 2016}, "seat": None}
    fleet.call("PUT", f"processes/{designer.name}/demands", demands)
    designer.click("Publish")
    expect(designer.dialog).to_contain_text("now: office (at least 2016); seat. Publishing makes them: none.")
    designer.click("Keep the present demands")
    expect(designer.dialog).not_to_contain_text("Publishing makes them")
    designer.dialog.get_by_role("button", name="Publish").click()
    expect(designer.page.get_by_text("Published version 2.")).to_be_visible()
    assert fleet.get(f"processes/{designer.name}")["demands"] == demands


def test_expression_may_be_typed_with_its_braces(fleet, design):
    lines = """\
variables: {amounts: [1]}
nodes:
  - {id: a, wait: 1s, loop: {over: "${[]}"}}
  - {id: b, gateway: exclusive, branches: [{when: "${true}", next: end}, {next: end}]}
"""
    designer = design(fleet, lines)
    before = designer.saved()
    designer.node("b").click()
    designer.fill("Condition", "${sum(amounts) > 100}")
    expect(designer.control("Condition")).to_have_value("sum(amounts) > 100")
    designer.node("a").click()
    designer.tab("Loop")
    designer.fill("List", "${amounts}")
    expect(designer.control("List")).to_have_value("amounts")
    assert designer.saved() == before.replace("${[]}", "${amounts}").replace("${true}", "${sum(amounts) > 100}")


def test_narrow_window_still_shows_whether_the_draft_is_saved(fleet, design):
    designer = design(fleet, name=fleet.publish(NODES), viewport={"width": 800, "height": 700})
    designer.saved()
    expect(designer.page.locator("#saving")).to_be_in_viewport(ratio=0.9)


def test_file_saved_as_utf_16_is_imported(fleet, design):
    designer = design(fleet)
    content = f"process: {designer.name}\ntitle: Grüße\n{NODES}".encode("utf-16")
    with designer.page.expect_file_chooser() as chooser:
        designer.menu("Import")
    chooser.value.set_files({"name": "p.yaml", "mimeType": "application/octet-stream", "buffer": content})
    expect(designer.node("c")).to_be_visible()
    assert "title: Grüße" in designer.saved()
