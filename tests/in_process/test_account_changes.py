"""Changes to accounts that must not overwrite, lock out, or bring back what has ended."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.browserless import Dialog
from tests.console.showroom import PLACE, visit
from tests.harness.api import Api
from tests.harness.tenants import organization, user

PASSWORD = "only for this test"


def session_of(fleet, name):
    return Api(fleet.url, fleet.post("/api/v1/sessions", {"name": name, "password": PASSWORD})["token"])


@pytest.mark.both_databases
def test_new_never_overwrites(fleet):
    api = organization(fleet, "careful")
    user(api, "clerk", "View")
    lists = ("roles", "members", "/api/v1/users", "/api/v1/orgs", "audit")
    before = [api.all(path) for path in lists]
    for path, body, text in (
        ("roles", {"name": "viewer", "permissions": [], "replace": False}, "already a role 'Viewer'"),
        ("members", {"name": "Clerk", "roles": ["Operator"], "replace": False}, "a member already, as clerk"),
        ("/api/v1/users", {"name": "CLERK", "password": PASSWORD}, "already a user"),
        ("/api/v1/orgs", {"name": "Careful"}, "already an organization"),
        ("environments", {"name": "test"}, "already an environment"),
    ):
        assert text in api.refused(409, "POST", path, body)
    assert [api.all(path) for path in lists] == before
    assert api.post("roles", {"name": "viewer", "permissions": []})["name"] == "Viewer"


@pytest.mark.both_databases
def test_of_several_who_add_the_same_at_once_one_succeeds(fleet):
    user(fleet, "wanted")
    for path, body in (("roles", {"permissions": []}), ("members", {"roles": ["Viewer"]})):
        with ThreadPoolExecutor(6) as pool:
            sent = [
                pool.submit(fleet.request, "POST", path, body | {"name": "wanted", "replace": False}) for _ in range(6)
            ]
        assert sorted(each.result().status for each in sent) == [200] + [409] * 5


def test_commands_replace_unless_told_not_to(fleet):
    user(fleet, "typed", "View")
    for line in ("roles set typed --allow view-data", "members set typed --role Operator"):
        assert "already" in fleet.spider(*line.split(), "--no-replace", status=1).stderr
        fleet.spider(*line.split())
    assert (
        "Give each name by itself"
        in fleet.spider("roles", "set", "x", "--allow=start", "--process=a, b", status=2).stderr
    )


def test_last_environment_stays(fleet):
    api = organization(fleet, "shrinking")
    api.call("DELETE", "environments/Test")
    assert "is the last one" in api.refused(409, "DELETE", "environments/production")
    assert api.get("/api/v1/orgs/shrinking")["environments"] == ["Production"]


@pytest.mark.both_databases
def test_disabled_member_is_marked_and_their_sessions_stay_ended(fleet):
    api = organization(fleet, "leave")
    api.post("members", {"name": "absent", "roles": ["Viewer"], "password": PASSWORD})
    session = session_of(fleet, "absent")
    script = Api(fleet.url, session.post("/api/v1/tokens", {"name": "script"})["token"])
    fleet.call("PATCH", "/api/v1/users/absent", {"disabled": False})
    assert session.get("/api/v1/me")
    for disabled in (True, False):
        fleet.call("PATCH", "/api/v1/users/absent", {"disabled": disabled})
        assert api.all("members") == [{"name": "absent", "roles": ["Viewer"], "disabled": disabled}]
        session.refused(401, "GET", "/api/v1/me")
    assert script.get("/api/v1/me") and session_of(fleet, "absent").get("/api/v1/me")


def test_signing_out_ends_a_session_but_not_an_api_token(fleet):
    script = user(fleet, "leaver")
    fleet.call("PATCH", "/api/v1/users/leaver", {"password": PASSWORD})
    for api, status in ((session_of(fleet, "leaver"), 401), (script, 200)):
        api.call("DELETE", "/api/v1/me/session")
        assert api.request("GET", "/api/v1/me").status == status


def test_user_without_a_password_is_told_so_and_cannot_give_themselves_one(fleet):
    script = user(fleet, "script")
    assert script.get("/api/v1/users/script")["has_password"] is False
    body = {"current_password": "", "password": PASSWORD}
    assert "has no password yet" in script.refused(403, "PUT", "/api/v1/me/password", body)


def test_expired_session_is_marked(fleet, clock):
    fleet.post("/api/v1/users", {"name": "sleeper", "password": PASSWORD})
    session_of(fleet, "sleeper")
    clock.advance(hours=13)
    session_of(fleet, "sleeper")
    assert [each["expired"] for each in fleet.all("/api/v1/tokens", user="sleeper")] == [True, False]
    assert fleet.spider("tokens", "list", "--user", "sleeper").stdout.count("(expired)") == 1


def test_role_form_keeps_a_limit_that_it_was_not_asked_to_change(fleet):
    for limit in (None, [], ["not-published-yet"]):
        fleet.post("roles", {"name": "Limited", "permissions": ["Start runs"], "processes": limit})
        assert Dialog.open(fleet, f"{PLACE}/organization/role?name=Limited").send().location.endswith("/roles")
        assert [role["processes"] for role in fleet.all("roles") if role["name"] == "Limited"] == [limit]


def test_form_for_a_role_or_member_that_is_gone_does_not_offer_to_make_one(fleet):
    for address in ("role?name=Gone", "member?name=gone", "members/admin/remove"):
        assert visit(fleet, f"{PLACE}/organization/{address}").status == 404
