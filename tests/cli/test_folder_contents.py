"""What `spider apply` takes from a checkout, and how `spider export` writes into one."""

import random
import sys

import pytest

from spider_cli.errors import Failure
from spider_cli.folder.contents import Folder, read_folder
from spider_cli.folder.places import Places
from spider_cli.folder.resource_writer import write_resources
from spider_coordinator.language.reader import Findings
from spider_coordinator.language.resource_file import QUEUE_OPTIONS, read_resource_file
from spider_coordinator.model.limits import Limits
from spider_coordinator.services.folders.inventory import Inventory, ListedResource
from spider_coordinator.services.resources.queue_options import QueueOptions
from spider_sdk.contracts.wheels import write_wheel
from tests.harness.folders import process, write_files
from tests.harness.projects import write_project
from tests.releases.modules import wheel

PROCESS = process("p")
ENVIRONMENTS = ["Production", "Staging", "Test"]


def names(folder, paths):
    return sorted(path.relative_to(folder.root).as_posix() for path in paths)


def test_checkout_is_sorted_into_processes_modules_and_the_rest(tmp_path):
    processes = {"a.YML": PROCESS, "x/y/b.json": '{"process": "b"}', "own-1.0/process.yaml": PROCESS}
    processes["utf16.yaml"] = PROCESS.encode("utf-16")
    others = {
        "compose.yaml": "services: {app: {image: x}}",
        "k8s/resources.yaml": "kind: Service\n---\nkind: Deployment",
        "cluster.yaml": "kind: Cluster\nnodes: [{role: worker}]",
        "pm2/process.yml": "apps: [{script: app.js}]",
        "stack.yaml": "Outputs: {a: !Ref b}",
        "config.json": '{"process": {"args": []}}',
    }
    unseen = (".github/a.yaml", "a.test.yaml", "env/lib/a.yaml", "node_modules/a.yaml", "drafts/a.yaml", ".a.yaml")
    rest = {
        "env/pyvenv.cfg": "",
        "data/admin-token": "",
        "data/releases/a.whl": "",
        "own-1.0/dist/old.whl": "",
        "Resources.yml": "ignore: [drafts/]",
        "empty.yaml": "",
    }
    write_files(tmp_path, processes | others | dict.fromkeys(unseen, PROCESS) | rest)
    project, packed = (
        write_project(tmp_path, "own", "1.0", ""),
        wheel(tmp_path / "x", "packed", "1.0", "@module.activity\ndef a(): ..."),
    )
    write_wheel(tmp_path / "library-1-py3-none-any.whl", "library-1.dist-info", {})
    folder = read_folder(tmp_path)
    assert (names(folder, folder.processes), names(folder, folder.others)) == (sorted(processes), sorted(others))
    assert (folder.projects, folder.wheels, folder.unreadable) == ([project], [packed], [tmp_path / "empty.yaml"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "process: a\nnodes: [{id: a"),
        ("a.yaml", "proces: a\nnodes: []"),
        ("a.yaml", "Process: a"),
        ("a.yaml", "process:\nnodes:"),
        ("a.yaml", "nodes: [{id: a, wait: 1s}]"),
        ("a.yaml", "- process: a\n  nodes: []"),
        ("a.yaml", f"<<<<<<< HEAD\n{PROCESS}=======\n{PROCESS}>>>>>>> theirs"),
        ("a.yaml", "  - id: a\n\tactivity: spider/map@1"),
        ("a.yaml", "title: Caf\xe9\nprocess: a".encode("latin-1")),
        ("a.json", '{"process": "a", "nodes": [},'),
        ("process.yaml", ""),
    ],
)
def test_broken_process_file_still_counts_as_one(tmp_path, name, text):
    assert read_folder(write_files(tmp_path, {name: text})).processes == [tmp_path / name]


def test_resource_file_below_the_top_is_not_passed_over(tmp_path):
    with pytest.raises(Failure, match="is not read"):
        read_folder(write_files(tmp_path, {"team/resources.yaml": "queues: [Work]"}))


@pytest.mark.skipif(sys.platform == "win32", reason="links take a privilege")
def test_links_are_read_once_and_never_written_through(tmp_path):
    write_files(tmp_path, {"outside/a.yaml": PROCESS, "root/keep": ""})
    (root := tmp_path / "root").joinpath("processes").symlink_to(tmp_path / "outside")
    (root / "round").symlink_to(root)
    folder = read_folder(root)
    assert folder.processes == [root / "processes/a.yaml"]
    with pytest.raises(Failure, match="outside"):
        Places(folder).require_inside(root / "processes/b.yaml")


def test_new_files_stay_inside_and_take_nobodys_place(tmp_path):
    places = Places(Folder(write_files(tmp_path, {"Taken.yaml": ""})))
    chosen = [places.free(tmp_path, name, ".yaml") for name in ("taken", "a", "A", "../up", "b.test", "nul")]
    assert [each.relative_to(tmp_path).stem for each in chosen] == ["taken-2", "a", "A-2", "___up", "b_test", "nul-2"]


def read(text):
    file = read_resource_file(text, findings := Findings(), Limits())
    assert not findings.problems, text
    return file


def meaning(text):
    def of(declared, values):
        if declared.kind == "queue":
            return dict(QueueOptions(**{QUEUE_OPTIONS[key]: each.value() for key, each in values.items()}))
        return None if values is None else {key: each.value() for key, each in values.items()}

    declared = read(text).declared.values()
    return {(each.name.text, name): of(each, each.values_in(name)) for each in declared for name in ENVIRONMENTS}


def test_export_changes_only_the_exported_environments_and_then_nothing():
    draw = random.Random(7)
    awkward = ["1e3", "007", "yes", "null", "a: b", "${x}", "two\nlines", "", "é #", 5, None, {"$filter": [1.5]}]
    first = """\
# ours
connections:
  Shop:
    kind: service  # of the kit
    settings: {url: shared, password: {$env: P}}
queues: [Work]
"""
    for _ in range(10):
        text = draw.choice([first, "", "# ours"])
        for _ in range(3):
            exported = draw.sample(ENVIRONMENTS, draw.randint(1, 3))
            settings = {name: {key: draw.choice(awkward) for key in draw.sample(["url", "a"], 1)} for name in exported}
            options = {
                name: dict(
                    QueueOptions(parallel=draw.choice([2, 10]), entry_schema=draw.choice([None, {}, {"const": "1"}]))
                )
                for name in exported
            }
            listed = [
                ListedResource(kind="connection", name="Shop", connection_kind="service", environments=settings),
                ListedResource(kind="queue", name="Work", environments=options),
                ListedResource(kind="counter", name=draw.choice(["007", "a: b", "null", "<<"])),
            ]
            inventory = Inventory(environments=ENVIRONMENTS, processes=[], releases=[], resources=listed, warnings=[])
            written = write_resources(text, read(text), inventory, ["http"])
            wanted = {(each.name, name): values for each in listed for name, values in each.environments.items()}
            assert (meaning(text) | wanted).items() <= meaning(written).items(), written
            assert (listed[2].name, "Test") in meaning(written)
            assert write_resources(written, read(written), inventory, ["http"]) == written
            assert written.count("# o") == text.count("# o")
            text = written
