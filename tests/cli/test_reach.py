"""The demands that packing derives from a package."""

import platform

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags, parse_tag

from spider_agent.environments.platforms import this_platform
from spider_cli.pack.platform_demands import NotInstallable, Reach
from spider_sdk.contracts.manifest import Description
from tests.harness.commands import spider
from tests.harness.projects import pack
from tests.harness.wheelhouse import make_wheel

PLATFORMS = {
    "win-x64": "win_amd64",
    "win-x86": "win32",
    "win-arm64": "win_arm64",
    "linux-x64": "manylinux_2_28_x86_64",
    "linux-arm64": "manylinux2014_aarch64",
    "osx-arm64": "macosx_11_0_arm64",
}


def derive(tag, requires_python="", own=None, activity=None):
    act = {"title": "", "inputs": {}, "outputs": {}, "demands": activity or {}}
    description = Description(name="m", title="", sdk_version="1.0.0", demands=own or {}, activities={"act": act})
    return Reach.of_wheel(parse_tag(tag), requires_python).added_to(description)


def written(demands):
    return {key: each if isinstance(each, str) else each.model_dump(mode="json") for key, each in demands.items()}


@pytest.mark.parametrize(
    ("tag", "requires_python", "platforms", "python"),
    [
        ("py3-none-any", "", None, None),
        ("py2.py3-none-any", ">=3.8,<4.0", None, None),
        ("py3-none-any", ">=3.12", None, ">=3.12"),
        ("py3-none-any", ">=3.11.4,!=3.12.1,<3.14", None, ">=3.11.4,<3.14,!=3.12.1"),
        ("py3-none-win_amd64", ">=3.9", ["win-x64"], None),
        ("cp312-cp312-win32", ">=3.9", ["win-x86"], "==3.12.*"),
        ("cp39-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64", "", ["linux-x64"], None),
        ("cp312-abi3-musllinux_1_2_aarch64", "<3.14", ["linux-arm64"], ">=3.12,<3.14"),
        ("cp311-cp311-linux_x86_64", "", ["linux-x64"], "==3.11.*"),
        ("cp313-cp313-macosx_10_13_universal2", "", ["osx-arm64", "osx-x64"], "==3.13.*"),
    ],
)
def test_demands_come_from_the_tags_and_requires_python(tag, requires_python, platforms, python):
    expected = {"agent.rid": {"one_of": platforms}} if platforms else {}
    expected |= {"python.version": {"version": python}} if python else {}
    assert written(derive(tag, requires_python)) == expected


minors = st.integers(9, 15)
interpreters = st.one_of(
    st.just("py3-none"), *(minors.map(form.format) for form in ("py3{}-none", "cp3{}-abi3", "cp3{0}-cp3{0}"))
)
ranges = st.lists(
    st.builds(
        "{}3.{}{}".format, st.sampled_from([">=", ">", "<", "<=", "!=", "~="]), minors, st.sampled_from(["", ".2"])
    ),
    max_size=2,
).map(",".join)


@pytest.mark.full
@given(interpreters, st.sampled_from(["any", *PLATFORMS.values()]), ranges)
def test_agent_meets_the_demands_exactly_when_an_installer_there_takes_the_wheel(interpreter, system, requires_python):
    tag = f"{interpreter}-{system}" if system != "any" or interpreter.startswith("py") else "py3-none-any"
    try:
        demands = derive(tag, requires_python)
    except NotInstallable:
        demands = None
    for name, own in PLATFORMS.items():
        for minor in range(11, 16):
            taken = {*cpython_tags((3, minor), [f"cp3{minor}"], [own]), *compatible_tags((3, minor), None, [own])}
            for version in (f"3.{minor}.{patch}" for patch in (0, 2, 3)):
                agent = {"agent.rid": name, "python.version": version}
                meets = demands is not None and all(test.passes(agent[key]) for key, test in demands.items())
                assert meets == (bool(taken & parse_tag(tag)) and version in SpecifierSet(requires_python))


def test_own_demands_are_narrowed_and_never_widened():
    own = {"agent.rid": {"not": "osx-x64"}, "python.version": {"version": "<3.14"}, "office": "2021"}
    assert written(derive("py3-none-macosx_11_0_universal2", ">=3.12", own)) == {
        "agent.rid": {"one_of": ["osx-arm64"], "not": "osx-x64"},
        "python.version": {"version": "<3.14,>=3.12"},
        "office": "2021",
    }
    assert derive("py3-none-win_amd64", "", {"agent.rid": "win-x64"}) == {"agent.rid": "win-x64"}
    assert written(derive("py3-none-win32", "", {"agent.rid": None})) == {"agent.rid": {"one_of": ["win-x86"]}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("cp39-cp39-win32",), "is built for cp39, but Spider needs CPython 3.11"),
        (("pp311-pypy311_pp73-win_amd64",), "is built for pp311"),
        (("py3-none-any", "<3.11"), "requires Python <3.11, but Spider needs 3.11"),
        (("cp311-cp311-win32", ">=3.12"), r"requires Python >=3.12, but is built for cp311"),
        (("py3-none-win32", "", {"agent.rid": "linux-x64"}), "demands agent.rid = linux-x64, but installs only on win"),
        (("py3-none-win32", "", {"agent.rid": "win-x86"}, {"agent.rid": "osx-x64"}), "demands agent.rid = osx-x64"),
        (("py3-none-win32", "", {}, {"agent.rid": "osx-x64"}), "demands agent.rid = osx-x64"),
        (("py3-none-any", ">=3.13", {"python.version": {"version": "<3.13"}}), "installs only on Python >=3.13"),
    ],
)
def test_module_that_no_agent_could_run_is_refused(arguments, message):
    with pytest.raises(NotInstallable, match=message):
        derive(*arguments)


def module_wheel(folder, name, code="", **options):
    source = f"from spider_sdk import *\n{code}\nmodule = Module(sdk='>=1')\n@module.activity\ndef act(): pass"
    files = {f"{name}.py": source, "INFO/entry_points.txt": f"[spider.modules]\n{name} = {name}:module"}
    return make_wheel(folder, name, "1.0", files, **options)


@pytest.mark.parametrize(
    ("name", "options", "key"),
    [
        ("future", {"metadata": "Requires-Python: >=3.30"}, "python.version"),
        ("foreign", {"tag": "py3-none-linux_s390x"}, "agent.rid"),
    ],
)
def test_module_waits_rather_than_land_on_an_agent_that_cannot_install_it(fleet, tmp_path, name, options, key):
    fleet.release(pack(module_wheel(tmp_path, name, **options)))
    run = fleet.run(f"nodes: [{{id: it, activity: {name}/act@1}}]").reaches("Waiting for an agent")
    assert key in fleet.spider("runs", "why", run.id).stdout
    assert run.why()["nodes"][0]["reason"] == "no agent meets the demands"


def test_module_for_this_platform_and_python_runs(fleet, tmp_path):
    options = {
        "tag": f"py3-none-{PLATFORMS[this_platform()]}",
        "metadata": f"Requires-Python: =={platform.python_version()}",
    }
    fleet.release(pack(module_wheel(tmp_path, "native", **options)))
    assert {"agent.rid", "python.version"} <= set(fleet.get("modules/native")["manifest"]["demands"])
    fleet.run("nodes: [{id: it, activity: native/act@1}]").succeeds()


@pytest.mark.full
def test_module_that_cannot_be_imported_here_says_where_to_pack_it(tmp_path):
    wheel = module_wheel(tmp_path, "mainframe", "import zos", tag="py3-none-linux_s390x")
    said = spider("module", "check", wheel, status=2, tracebacks=True).stderr
    assert "No module named 'zos'" in said and "It is for linux-s390x" in said and "pack it where it runs" in said
