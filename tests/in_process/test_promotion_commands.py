"""The commands for environments, as people type them."""

import os
import sys

import pytest

from tests.harness.environments import Site, file
from tests.harness.processes import SPIDER, start


@pytest.fixture
def site(fleet):
    site = Site(fleet)
    site.env = {"SPIDER_URL": fleet.url, "SPIDER_TOKEN": fleet.token, "SPIDER_ORG": site.admin.organization}
    site.publish(file("one"))
    site.publish(file("two", "parameters: {size: {type: integer}}"), "Test")
    return site


@pytest.mark.skipif(sys.platform == "win32", reason="It has no pseudo-terminals")
@pytest.mark.parametrize(("answer", "status", "version"), [("y", 0, 2), ("n", 1, 1)])
def test_promote_asks_on_a_terminal(site, tmp_path, answer, status, version):
    keyboard, terminal = os.openpty()
    with (
        os.fdopen(keyboard, "wb", 0) as typed,
        os.fdopen(terminal, "rb") as given,
        (tmp_path / "out").open("wb") as output,
    ):
        typed.write(f"{answer}\n".encode())
        command = [*SPIDER, "process", "promote", "ship", "2", "-e", "Production"]
        assert start(command, os.environ | site.env, given, output, output).wait(120) == status
    said = (tmp_path / "out").read_text()
    assert said.count("Nodes changed: say.") == 1 and "Promote ship to Production?" in said
    assert site.in_force()["Production"] == version


def test_start_reads_parameters_as_the_version_of_its_environment_has_them(fleet, site):
    fleet.spider("process", "promote", "ship", 2, "-e", "Production", env=site.env)
    site.publish(file("three", "parameters: {size: {type: string}}"), "Test")
    run = fleet.spider("process", "start", "ship", "-e", "Production", "-p", "size=7", "--json", env=site.env).json
    assert (run["process_version"], run["variables"]["size"]) == (2, 7)


def test_changing_one_demand_everywhere_does_not_wipe_out_those_of_one_environment(fleet, site):
    site.set_demands({"network": "erp"}, environment="Production")
    change = ("process", "demands", "ship", "--set", "seat=one")
    assert "demands of Production" in fleet.spider(*change, env=site.env, status=2).stderr
    assert "is empty" in fleet.spider(*change, "-e", "", env=site.env, status=2).stderr
    site.protect()
    assert "Production was passed over" in fleet.spider(*change, env=site.env).stderr
    assert site.in_force("demands") == {"Production": {"network": "erp"}, "Test": {"seat": "one"}}
