"""`spider module pack --with-dependencies`."""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from spider_agent.environments.platforms import this_platform, this_python
from spider_sdk.contracts.wheels import read_wheel
from tests.cli.test_packing import ACT, rewritten
from tests.cli.test_reach import PLATFORMS
from tests.harness.commands import spider
from tests.harness.projects import pack, write_library, write_project
from tests.harness.wheelhouse import make_sdk_wheels, make_wheel, only_from

HERE = ["--platform", this_platform(), "--python", this_python()]
RUN = "nodes: [{id: it, activity: %s/act@1, outputs: {out: result}}]"


@pytest.fixture(scope="module")
def wheelhouse(tmp_path_factory):
    folder = make_sdk_wheels(tmp_path_factory.mktemp("wheels, privé"))
    for name in {this_platform(), "win-x64", "osx-arm64"}:
        make_wheel(folder, "acme-driver", "2.0", {"driver.py": f"NAME = '{name}'"}, tag=f"py3-none-{PLATFORMS[name]}")
    make_wheel(folder, "acme-mac", "1.0", {"mac.py": ""})
    erp = {
        "erp/__init__.py": "def main(): print('command')",
        "erp.pth": "import os; os.environ['ERP_HOOK'] = 'hooked'",
        "INFO/entry_points.txt": "[console_scripts]\nerp = erp:main",
        "DATA/scripts/erp-script": "#!python\nimport erp; print('script')",
        "DATA/data/share/erp.txt": "data",
    }
    needs = "Requires-Dist: acme-driver\nRequires-Dist: acme-mac; sys_platform == 'darwin'"
    make_wheel(folder, "acme-erp", "1.0+site.3", erp, metadata=needs)
    return folder


def bundle(project, wheelhouse, *options, status=0):
    finished = spider(
        "module", "pack", project, "--with-dependencies", *options, env=only_from(wheelhouse), status=status
    )
    return finished.stderr if status else Path(finished.stdout.strip())


def cut_off(fleet, folder):
    """An agent with nothing cached, whose only index is an empty folder."""
    (empty := folder / "empty").mkdir()
    cache = {"SPIDER_AGENT_CACHE": str(folder / "é, $cache #1"), "UV_CACHE_DIR": str(folder / "uv")}
    fleet.add_agent(env=cache | {"SPIDER_AGENT_INDEX_URL": empty.as_uri()})


def carried(path):
    return {
        (each.platform, each.python): {name.rpartition("/")[2] for name in each.wheels}
        for each in read_wheel(path).manifest.bundle
    }


@pytest.mark.full
def test_bundle_with_a_compiled_dependency_runs_on_an_agent_whose_index_is_an_empty_folder(new_fleet, tmp_path):
    code = """
        @module.activity
        def act() -> list[str]:
            import markupsafe._speedups, private
            return [str(markupsafe.escape("<")), markupsafe._speedups.__file__, private.WORD]
    """
    make_wheel(tmp_path / "wheels", "acme-private-wheel", "1.0", {"private.py": "WORD = 'ours'"})
    needs = ["markupsafe", "acme-private-wheel"]
    options = [*HERE, "--platform", "win-x64", "--python", "3.13", "--find-links", tmp_path / "wheels", "--json"]
    project = write_project(tmp_path, "compiled", "1.0", code, dependencies=needs)
    packed = Path(spider("module", "pack", project, "--with-dependencies", *options).json["path"])
    windows = {name.partition("-")[0].lower(): name for name in carried(packed)["win-x64", "3.13"]}
    assert all(windows[name].endswith("-cp313-cp313-win_amd64.whl") for name in ("markupsafe", "pydantic_core"))

    fleet = new_fleet()
    cut_off(fleet, tmp_path)
    fleet.release(packed)
    escaped, compiled, word = fleet.run(RUN % "compiled").succeeds()["variables"]["out"]
    assert (escaped, word) == ("&lt;", "ours") and compiled.endswith((".so", ".pyd"))
    fleet.release(pack(write_project(tmp_path, "unbundled", "1.0", ACT, dependencies=["markupsafe"])))
    assert "cannot be installed" in fleet.run("nodes: [{id: it, activity: unbundled/act@1}]").fails().error("it")


@pytest.mark.full
@pytest.mark.skipif(sys.platform == "win32", reason="runs a script by its first line")
def test_private_wheels_arrive_with_their_commands_scripts_and_data(new_fleet, wheelhouse, tmp_path):
    code = """
        import driver, os, pathlib, subprocess, sys
        @module.activity
        def act() -> list[str]:
            said = [subprocess.check_output([name], text=True).strip() for name in ("erp", "erp-script")]
            return [*said, pathlib.Path(sys.prefix, "share/erp.txt").read_text(), os.environ["ERP_HOOK"], driver.NAME]
    """
    project = write_project(tmp_path, "private", "1.0", code, dependencies=["acme-erp"])
    packed = bundle(project, wheelhouse, *HERE, "--platform", "WIN-x64, osx-arm64")
    own = {target: {name for name in names if name.startswith("acme")} for target, names in carried(packed).items()}
    erp = "acme_erp-1.0+site.3-py3-none-any.whl"
    assert own["win-x64", this_python()] == {erp, "acme_driver-2.0-py3-none-win_amd64.whl"}
    assert "acme_mac-1.0-py3-none-any.whl" in own["osx-arm64", this_python()]
    wheel = read_wheel(packed)
    assert len([name for name in wheel.hashes if name.endswith(erp)]) == 1
    assert wheel.manifest.demands["agent.rid"].one_of == tuple(sorted({this_platform(), "win-x64", "osx-arm64"}))
    assert wheel.manifest.demands["python.version"].version == f"=={this_python()}.*"

    fleet = new_fleet()
    cut_off(fleet, tmp_path)
    fleet.spider("module", "publish", packed, "--activate")
    out = fleet.run(RUN % "private").succeeds()["variables"]["out"]
    assert out == ["command", "script", "data", "hooked", this_platform()]

    first = packed.read_bytes()
    assert bundle(project, wheelhouse, *HERE, "--platform", "osx-arm64", "--platform", "win-x64").read_bytes() == first
    nothing = only_from(tmp_path / "empty") | {"SPIDER_CACHE": str(tmp_path / "other")}
    assert "private/act@1" in spider("module", "check", packed, env=nothing).stdout

    def drop(members):
        members.pop(next(name for name in members if name.endswith(erp)))

    damaged = rewritten(packed, tmp_path, drop).read_bytes()
    assert "is a bundle that lacks" in fleet.refused(422, "POST", "/api/v1/releases", data=damaged)


@pytest.mark.full
def test_bundle_for_other_agents_waits_for_one_and_says_so_if_an_override_lies(new_fleet, wheelhouse, tmp_path):
    other = "osx-arm64" if this_platform() == "win-x64" else "win-x64"
    packed = bundle(
        write_project(tmp_path, "far", "1.0", ACT, dependencies=["acme-mac"]), wheelhouse, "--platform", other
    )
    assert "can be published as it is" in spider("module", "check", packed, status=2).stderr
    fleet = new_fleet()
    fleet.release(packed)
    fleet.add_agent()
    run = fleet.run("nodes: [{id: it, activity: far/act@1}]").reaches("Waiting for an agent")
    assert run.why()["nodes"][0]["reason"] == "no agent meets the demands"
    fleet.change_agent("one", overrides={"agent.rid": other})
    assert f"is a bundle for {other} with Python {this_python()}, but this is" in run.fails().error("it")


@pytest.mark.full
def test_dependency_on_a_folder_is_bundled_as_it_is_now_and_never_published_as_a_path(wheelhouse, tmp_path):
    library = write_library(tmp_path, "WORD = 'old'")
    project = write_project(tmp_path, "near", "1.0", ACT, dependencies=[f"library @ {library.as_uri()}"])
    assert "holds no path" in spider("module", "pack", project, env=only_from(wheelhouse), status=2).stderr
    bundle(project, wheelhouse)
    (library / "src/library/__init__.py").write_text("WORD = 'new'")
    with zipfile.ZipFile(bundle(project, wheelhouse)) as outer:
        (name,) = [name for name in outer.namelist() if "/library-" in name]
        inner = zipfile.ZipFile(io.BytesIO(outer.read(name)))
        contents = [archive.read(each) for archive in (outer, inner) for each in archive.namelist()]
    assert inner.read("library/__init__.py") == b"WORD = 'new'"
    assert not [
        content for content in contents if tmp_path.name.encode() in content and b"Requires-Dist" not in content
    ]


@pytest.mark.full
def test_private_wheel_that_was_rebuilt_under_the_same_name_is_bundled_as_it_is_now(wheelhouse, tmp_path):
    folder = shutil.copytree(wheelhouse, tmp_path / "wheels")
    project = write_project(tmp_path, "again", "1.0", ACT, dependencies=["library"])
    for word in (b"# old", b"# new"):
        make_wheel(folder, "library", "1", {"library.py": word})
        with zipfile.ZipFile(bundle(project, folder)) as outer:
            (name,) = [name for name in outer.namelist() if "/library-" in name]
            assert zipfile.ZipFile(io.BytesIO(outer.read(name))).read("library.py") == word


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--platform", "win-64"], "'win-64' is not a platform. Choose from linux-x64"),
        (["--python", "3.9"], "3.11 or later"),
        (["--python", "3.12.1"], "takes two numbers"),
        (["--python", "3.30"], "it is for Python <3.30"),
        (["--platform", "win-x86"], "cannot be bundled for win-x86"),
        (["--index-url", "https://me:s3cret/word@host/simple"], "URL-encoded"),
    ],
)
def test_bundle_that_cannot_be_made_says_why(wheelhouse, tmp_path, options, message):
    project = write_project(tmp_path, "bad", "1.0", ACT, dependencies=["acme-erp"], python="<3.30")
    said = bundle(project, wheelhouse, *options, status=2)
    assert message in said and "s3cret" not in said and not (project / "dist").exists()


@pytest.mark.full
def test_targets_need_a_bundle_and_a_module_without_dependencies_needs_none(kit, tmp_path):
    wheel = shutil.copy(kit, tmp_path)
    assert "Add --with-dependencies" in spider("module", "pack", wheel, "--python", "3.12", status=2).stderr
    finished = spider("module", "pack", wheel, "--with-dependencies", "--platform", "win-x86", cwd=tmp_path)
    assert "needs no index on any agent" in finished.stderr
    assert read_wheel(tmp_path / "dist" / kit.name).manifest == read_wheel(kit).manifest
