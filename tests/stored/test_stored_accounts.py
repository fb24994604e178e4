"""The roles and the audit trail in a database of the first release."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from spider_coordinator.model.permissions import FIRST_RELEASED, Permission
from tests.console.showroom import visit
from tests.harness.commands import spider
from tests.harness.fleet import Fleet

STORED = Path(__file__).with_name("1")
pytestmark = pytest.mark.full


def roles(fleet):
    return {role["name"]: role["permissions"] for role in fleet.all("roles")}


def test_administrator_gains_each_new_permission_once_and_no_other_role_does(tmp_path):
    shutil.copytree(STORED / "coordinator", tmp_path / "coordinator")
    with closing(Fleet(tmp_path)) as fleet:
        found = roles(fleet)
        assert found.pop("Administrator") == list(Permission) and found["Viewer"] == ["View"]
        assert {each for permissions in found.values() for each in permissions} <= set(FIRST_RELEASED)
        fleet.post("roles", {"name": "Administrator", "permissions": FIRST_RELEASED})
    with closing(Fleet(tmp_path)) as fleet:
        assert roles(fleet)["Administrator"] == list(FIRST_RELEASED)


@pytest.mark.both_databases
def test_administrator_gains_them_in_a_restored_backup(tmp_path, database):
    env = {"SPIDER_DATABASE": database()} if database else {}
    spider("coordinator", "restore", STORED / "backup.zip", "--data", tmp_path / "coordinator", env=env)
    with closing(Fleet(tmp_path, env)) as fleet:
        assert roles(fleet)["Administrator"] == list(Permission)


def test_audit_entry_without_a_subject_is_shown_by_its_path(tmp_path):
    shutil.copytree(STORED / "coordinator", tmp_path / "coordinator")
    with closing(Fleet(tmp_path)) as fleet:
        assert b"path</span> orgs/default/processes" in visit(fleet, "/console/audit").content
