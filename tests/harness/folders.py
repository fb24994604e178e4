"""Folders for `spider apply`: on disk, or as the body of its request."""

import itertools
import textwrap

from spider_sdk.contracts.wheels import read_wheel
from tests.harness.tenants import organization

_numbers = itertools.count(1)


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return root


def files_in(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def new_organization(fleet):
    return organization(fleet, f"applied{next(_numbers)}")


def process(name, *nodes, more=""):
    return f"process: {name}\n{more}\nnodes: [{', '.join(nodes or ['{id: a, set: {x: 1}}'])}]\n"


def request(*processes, resources=None, wheels=(), environment="Test", **more):
    def release(path):
        wheel = read_wheel(path)
        return {"manifest": wheel.manifest.model_dump(mode="json"), "content_digest": wheel.content_digest, "size": 1}

    return {
        "environment": environment,
        "processes": [{"path": f"{number}.yaml", "source": each} for number, each in enumerate(processes)],
        "resources": None if resources is None else {"path": "resources.yaml", "source": textwrap.dedent(resources)},
        "releases": [release(each) for each in wheels],
    } | more


def apply(api, *processes, **options):
    return api.post("apply", request(*processes, **options))


def refusal(api, status, *processes, **options):
    return api.refused(status, "POST", "apply", request(*processes, **options))


def changed(answer):
    return [f"{each['action']} {each['kind']} {each['name']}" for each in answer["changes"]]


def versions_of(api, name):
    """By environment."""
    return {each["environment"]: each["version"] for each in api.get(f"processes/{name}")["environments"]}
