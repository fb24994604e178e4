"""What an environment runs is shown as it is, and an upload for one environment leaves the others alone."""

import html
import re

import pytest

from tests.console.showroom import PLACE, visit
from tests.console.test_dialogs import post
from tests.releases.modules import wheel

CODE, RELEASES = "@module.activity\ndef act(): pass", "/api/v1/releases"


@pytest.fixture
def module(fleet, tmp_path):
    """A module with the release 1.0 in every environment. It is not active."""

    class Module:
        name = f"m{len(fleet.all('modules'))}"

        def packed(self, version):
            return wheel(tmp_path, self.name, version, CODE).read_bytes()

        def publish(self, version, **query):
            return fleet.post(RELEASES, data=self.packed(version), **query)

        def upload(self, version, **fields):
            parts = [f'name="{name}"\r\n\r\n{value}'.encode() for name, value in fields.items()]
            parts.append(b'name="wheel"; filename="a.whl"\r\n\r\n' + self.packed(version))
            body = b"".join(b"--cut\r\nContent-Disposition: form-data; " + each + b"\r\n" for each in parts)
            kind = {"Content-Type": "multipart/form-data; boundary=cut"}
            return text(visit(fleet, f"{PLACE}/upload-release", "POST", data=body + b"--cut--\r\n", headers=kind))

        def is_active(self):
            return fleet.get(f"modules/{self.name}")["active"]

        def activations(self):
            path = f"/api/v1/orgs/default/modules/{self.name}/activate"
            return [each["user"] for each in fleet.all("audit") if each["path"] == path]

    made = Module()
    made.publish("1.0")
    return made


def text(answer):
    return html.unescape(answer.content.decode())


def test_upload_for_test_only_does_not_activate_a_module_for_production(fleet, module):
    verdict = module.upload("1.1", activate="true", environments="Test")
    assert "stays inactive" in verdict and "run in Production too" in verdict and "choose Activate" in verdict
    assert not module.is_active() and module.activations() == []
    assert "is not active" in post(fleet, f"modules/{module.name}/deactivate", 409)
    assert "stays inactive" not in module.upload("1.2", activate="true")
    assert module.is_active() and module.activations() == ["admin"]
    assert "active already" in post(fleet, f"modules/{module.name}/activate", 409)


def test_upload_for_test_only_activates_a_module_that_nothing_else_gets(module):
    module.name += "_new"
    module.upload("1.0", activate="true", environments="Test")
    assert module.is_active() and module.activations() == ["admin"]


def test_api_activates_as_it_is_asked_with_a_warning_and_an_entry_in_the_organizations_trail(module):
    (warning,) = module.publish("1.1", activate="default", environments="test")["warnings"]
    assert warning.endswith("is now active in every environment of default, so in Production too.")
    assert module.publish("1.2", activate="default", environments="Test")["warnings"] == []
    assert module.is_active() and module.activations() == ["admin"]


def test_list_shows_what_each_environment_runs(fleet, module):
    def row(environment):
        rows = text(visit(fleet, f"/console/orgs/default/{environment}/modules")).split("<tr")
        cells = re.findall(r"<td.*?>(.*?)</td>", next(each for each in rows if f">{module.name}<" in each), re.S)
        return cells[0], re.sub(r"<.*?>", "", cells[2])

    module.publish("1.1", environments="Test")
    module.publish("2.0", environments="Test")
    module.publish("3.0rc1", activate="default")
    assert (row("Test"), row("Production")) == (("2.0, 1.1", "Active"), ("1.0", "Active"))
    assert fleet.get(f"modules/{module.name}", environment="production")["manifest"]["version"] == "1.0"
    assert re.search(rf"{module.name} .* 1\.0$", fleet.spider("module", "list", "-e", "Production").stdout, re.M)
    assert "no environment 'Prod'" in fleet.refused(422, "GET", "modules", environment="Prod")
    fleet.post(f"{RELEASES}/{module.name}/1.0/yank")
    assert row("Production")[1] == "No release in Production"


def test_promoting_is_offered_only_where_it_changes_something(fleet, module):
    module.publish("1.1", environments="Test")
    home = f"modules/{module.name}/releases"
    dialog = text(visit(fleet, f"{PLACE}/{home}/1.1/promote"))
    assert re.findall(r'name="environments" value="(\w+)"', dialog) == ["Production"]
    again = fleet.post(f"{RELEASES}/{module.name}/1.1/promote", {"environments": ["test"]})
    assert again["warnings"] == ["Nothing has changed: it was published to Test already."]
    assert "every environment already" in post(fleet, f"{home}/1.0/promote", 409)
    post(fleet, f"{home}/1.1/yank")
    assert "/promote" not in text(visit(fleet, f"{PLACE}/{home}"))
    assert "choose Unyank beside 1.1" in post(fleet, f"{home}/1.1/promote", 409)
    assert "yanked already" in post(fleet, f"{home}/1.1/yank", 409)
    assert "not yanked" in post(fleet, f"{home}/1.0/unyank", 409)
