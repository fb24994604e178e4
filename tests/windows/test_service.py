"""An agent that is installed as a Windows service, under Wine, with a coordinator on Linux."""

import socket
from contextlib import closing

import pytest

from tests.harness.fleet import Fleet
from tests.harness.projects import pack, write_project
from tests.harness.sources import process, python
from tests.harness.waiting import until

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]
DATA = "Données de l'agent"
ON_WINDOWS, ON_LINUX = "{agent.rid: win-x64}", "{one: linux}"
# The child ends at once, so no walk from parent to child would find the grandchild.
LEAVES_A_GRANDCHILD = """
import subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(600)", "WORD"]
subprocess.run([sys.executable, "-c", f"import subprocess; subprocess.Popen({sleeper!r})"])
ctx.log.info("Hanging")
time.sleep(600)
"""


@pytest.fixture(scope="module")
def plant(tmp_path_factory, kit, wine):
    with closing(Fleet(tmp_path_factory.mktemp("plant"))) as fleet:
        fleet.release(kit)
        fleet.add_agent("linux", {"one": "linux"})
        yield fleet
        if wine.service("spider-agent"):
            wine.spider("agent", "uninstall", "--purge")


def install(wine, fleet, *arguments, **options):
    given = ("--url", fleet.url, "--token", fleet.agent_token, "--name", "windows", "--data", f"C:\\{DATA}")
    return wine.spider("agent", "install", *given, *arguments, env={"SPIDER_AGENT_STOP_SECONDS": "0.5"}, **options)


@pytest.fixture
def installed(wine, plant):
    """Installing takes long, so it lasts from test to test."""
    if wine.service("spider-agent") is None:
        assert "is connected" in install(wine, plant).stdout
    plant.agent_is("windows", "Idle")
    plant.change_agent("windows", maintenance=False)
    return plant


def test_failed_installation_says_what_to_do_and_leaves_nothing(wine, plant):
    def refused(*arguments):
        said = wine.spider("agent", "install", "--service", "failing", "--name", "failing", *arguments, status=1).stderr
        assert wine.service("failing") is wine.service("failing-heartbeat") is None
        assert not (wine.c / "ProgramData/failing").exists() and "failing" not in plant.agents()
        return said

    assert "This needs a pool's token" in refused("--url", plant.url, "--token", "wrong")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert "Check --url" in refused("--url", f"http://127.0.0.1:{silent.getsockname()[1]}", "--token", "any")
    (module := wine.packages / "spider_agent/services/windows_heartbeat.py").rename(module.with_suffix(".gone"))
    try:
        options = ("--service", "failing", "--name", "failing", "--url", plant.url, "--token", plant.agent_token)
        said = wine.spider("agent", "install", *options, status=1, tracebacks=True).stderr
    finally:
        module.with_suffix(".gone").rename(module)
    assert "Nothing is installed" in said and "No module named" in said
    assert wine.service("failing") is wine.service("failing-heartbeat") is None
    assert not (wine.c / "ProgramData/failing").exists() and "failing" not in plant.agents()


def test_service_connects_with_a_heartbeat_and_keeps_no_secret_in_clear(wine, installed):
    agent = installed.agents()["windows"]
    assert agent["capabilities"]["agent.rid"] == "win-x64"
    heartbeat = installed.get(f"/api/v1/agents/{agent['id']}/heartbeat")
    assert (heartbeat["silent"], heartbeat["signed_in"]) == (False, [])
    assert "is connected" in (wine.c / DATA / "agent.log").read_text()
    assert all((wine.c / DATA / name).read_text().startswith("dpapi:") for name in ("credential", "service"))
    registered = wine.run("reg", "query", r"HKLM\System\CurrentControlSet\Services\spider-agent").stdout
    assert "NetworkService" in registered and "REG_DWORD    0x2" in registered  # it starts at boot
    assert installed.agent_token not in registered


def test_second_copy_is_refused_and_the_first_goes_on(wine, installed):
    assert "installed already" in install(wine, installed, status=1).stderr
    assert "Another service uses" in install(wine, installed, "--service", "other", status=1).stderr
    said = wine.spider("agent", "run", "--url", installed.url, "--data", f"C:\\{DATA}", status=1).stderr
    assert "Another agent is using" in said
    assert wine.service("other") is None and installed.agents()["windows"]["status"] == "Idle"


def test_two_majors_run_there_and_a_file_goes_to_linux_and_back(installed, tmp_path):
    code = """
        import sys
        @module.activity
        def sign(ctx: Context, letter: File) -> File:
            mark = f" MAJOR:{sys.platform}".encode()
            (path := ctx.folder / "signé à.txt").write_bytes(letter.path.read_bytes() + mark)
            return File(path)
    """
    for major in "12":
        installed.release(pack(write_project(tmp_path, "notary", f"{major}.0.0", code.replace("MAJOR", major))))
    nodes = [
        f'{{id: n{number}, activity: notary/sign@{major}, inputs: {{letter: "${{f}}"}}, outputs: {{f: result}}, '
        f"demands: {demands}}}"
        for number, (major, demands) in enumerate([(1, ON_WINDOWS), (1, ON_LINUX), (2, ON_WINDOWS)])
    ]
    letter = installed.post("files", data=b"Dear\r\n\x1a", name="lettre é.txt")
    file = installed.run("parameters: {f: {type: file}}\n" + process(*nodes), f=letter).ends("Succeeded", 300)[
        "variables"
    ]["f"]
    assert installed.request("GET", f"files/{file['id']}").content == b"Dear\r\n\x1a 1:win32 1:linux 2:win32"
    assert file["name"] == "signé à.txt"


def test_timeout_ends_an_orphaned_grandchild(wine, installed):
    run = installed.run(python(LEAVES_A_GRANDCHILD.replace("WORD", "timed-out"), demands=ON_WINDOWS, timeout="15s"))
    until(lambda: wine.processes("timed-out") and "Hanging" in run.texts(), run.texts, seconds=200)
    assert "timed out after 15 s" in run.fails().error("it")
    until(lambda: not wine.processes("timed-out"), seconds=10)


def test_workers_tree_dies_with_the_agent_which_starts_again_at_boot(wine, installed):
    run = installed.run(python(LEAVES_A_GRANDCHILD.replace("WORD", "left-behind"), demands=ON_WINDOWS))
    until(lambda: wine.processes("left-behind") and "Hanging" in run.texts(), run.texts, seconds=200)
    (agent,) = (
        each for each in wine.processes("service agent spider-agent") if "C:\\Python" in each.info["cmdline"][0]
    )
    agent.kill()
    until(lambda: not wine.processes("left-behind") and not wine.processes("keeper.py"))
    assert "The outcome is unknown" in run.fails().error("it")
    wine.close()
    wine.boot()
    installed.agent_is("windows", "Idle")


def test_stopping_drains_and_uninstalling_keeps_the_identity_unless_purged(wine, installed, stage):
    identity, log = installed.agents()["windows"]["id"], wine.c / DATA / "agent.log"
    stage.hold("a")
    run = installed.run(process(stage.step("a", demands=ON_WINDOWS).replace(stage.path, f"Z:{stage.path}")))
    run.logs_line("At a")
    wine.run("sc", "stop", "spider-agent")
    until(lambda: "Finishing the running activity" in log.read_text())
    assert wine.service("spider-agent") == "STOP_PENDING"
    stage.release("a")
    run.succeeds()
    until(lambda: wine.service("spider-agent") == "STOPPED")
    assert log.read_text().endswith("has stopped.\n") and "Traceback" not in log.read_text()
    assert wine.service("spider-agent-heartbeat") == "RUNNING" and not installed.agents()["windows"]["maintenance"]

    wine.spider("agent", "uninstall")
    assert wine.service("spider-agent") is wine.service("spider-agent-heartbeat") is None
    install(wine, installed)
    assert [each["id"] for each in installed.all("/api/v1/agents") if each["name"] == "windows"] == [identity]
    wine.spider("agent", "uninstall", "--purge")
    assert not (wine.c / DATA).exists() and "windows" not in installed.agents()
    until(lambda: not wine.processes("spider_cli.service"))


def test_watch_runs_as_a_service(wine, plant):
    wine.spider("coordinator", "watch", "--url", plant.url, "--token", plant.token, "--name", "tower", "--install")
    assert [each["name"] for each in plant.get("/api/v1/status")["keep_alives"]] == ["tower"]
    wine.spider("coordinator", "watch", "--uninstall")
    assert wine.service("spider-watch") is None
    assert "is well" in (wine.c / "ProgramData/spider-watch/watch.log").read_text()


def test_spider_run_in_a_folder_with_spaces_and_accents(wine):
    (folder := wine.c / "Mes procédés").mkdir()
    wine.spider("module", "new", "hello", cwd=folder)
    run = wine.spider("run", "process.yaml", "--module", ".", "--json", cwd=folder / "hello").json
    assert run["status"] == "Succeeded"
