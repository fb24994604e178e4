"""spider process check --strict"""

from tests.harness.commands import spider

SOUND = """\
process: strict
parameters: {code: {type: string}}
nodes:
  - {id: say, activity: spider/write_line@1, inputs: {text: "${code}"}, demands: {nobody_has_this: }}
  - {id: later, start_run: {process: not-published}}
"""
FAULTY = SOUND.replace("${code}", "${code - 1}")


def save(folder, text):
    (folder / "p.yaml").write_text(text, encoding="utf-8")
    return folder / "p.yaml"


def test_without_a_coordinator_only_strict_fails_on_a_warning(tmp_path):
    file = save(tmp_path, FAULTY)
    assert "p.yaml:4:61: warning: Node 'say': Input 'text'" in spider("process", "check", file).output
    answer = spider("process", "check", file, "--strict", "--json", status=1).json
    assert (answer["valid"], [each["concerns"] for each in answer["problems"]]) == (True, ["file"])
    spider("process", "check", save(tmp_path, FAULTY + "wrong: key\n"), "--strict", status=2)


def test_with_a_coordinator_strict_passes_over_what_it_lacks_and_publishing_passes_over_all(fleet, tmp_path):
    passed = fleet.spider("process", "check", save(tmp_path, SOUND), "--strict").output
    assert all(words in passed for words in ("No known agent", "is published yet", "passes the check"))
    file = save(tmp_path, FAULTY)
    assert "has 1 warning(s), which --strict" in fleet.spider("process", "check", file, "--strict", status=1).output
    published = fleet.spider("process", "publish", file).output
    assert "- does not work on text" in published
    assert "Published strict, version 1." in published


def test_calls_are_checked_against_the_version_of_the_environment_that_is_named(fleet, tmp_path):
    called = "process: counted\noutputs: {count: %s}\nnodes: [{id: a, wait: 1s}]\n"
    fleet.post("processes", {"source": called % "some"})
    fleet.post("processes", {"source": called % 3, "environment": "Test"})
    nodes = "[{id: a, call: {process: counted}, outputs: {n: count}}, {id: b, set: {m: '${n + 1}'}}]"
    command = ("process", "check", save(tmp_path, f"process: caller\nnodes: {nodes}"), "--strict", "--environment")
    fleet.spider(*command, "Test")
    assert "+ does not work on text" in fleet.spider(*command, "Production", status=1).output
    assert "either --environment or --module" in fleet.spider(*command, "Test", "--module", tmp_path, status=2).output


def test_without_a_coordinator_calls_are_checked_against_the_files_beside_it(tmp_path):
    (tmp_path / "any-name.yml").write_text(
        "process: outer\noutputs: {count: '${n}'}\nnodes: [{id: a, call: {process: inner}, outputs: {n: count}}]"
    )
    (tmp_path / "inner.yaml").write_text("process: inner\noutputs: {count: some}\nnodes: [{id: a, wait: 1s}]")
    (tmp_path / "broken.yaml").write_text("process: broken\nnodes: [{id: a, wait: 1s, next: nowhere}]")
    caller = """
        process: caller
        nodes:
          - {id: a, call: {process: outer}, outputs: {n: count}}
          - {id: b, set: {m: '${n + 1}'}}
          - {id: c, call: {process: broken}, outputs: {x: anything}}
          - {id: d, call: {process: elsewhere}, outputs: {y: anything}}
          - {id: e, start_run: {process: inner, parameters: {unheard_of: 1}}}
        """
    types, parameter = spider("process", "check", save(tmp_path, caller), "--json", status=2).json["problems"]
    assert "+ does not work on text" in types["message"]
    assert "unheard_of" in parameter["message"]
