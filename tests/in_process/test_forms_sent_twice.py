"""A console form is carried out once, and only while it says what it said when it was opened."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.browserless import Dialog
from tests.harness.api import Api

pytestmark = pytest.mark.both_databases
WAIT = "nodes: [{id: it, wait: 0s}]"


def test_start_that_is_sent_again_gives_the_same_run(fleet):
    name = fleet.publish(f"parameters: {{who: {{type: string}}}}\n{WAIT}")
    form = Dialog.open(fleet, f"processes/{name}/start")
    assert form.send({"asked.who": "Ann"}).location == form.send({"asked.who": "Ann"}).location
    (run,) = fleet.all("runs", process=name)
    asked = form.send({"asked.who": "Bob"})
    assert f"with other values. That started run {run['id']}." in asked.alerts[0]
    assert len(fleet.all("runs", process=name)) == 1
    assert asked.send().location
    assert [each["variables"]["who"] for each in fleet.all("runs", process=name)] == ["Bob", "Ann"]


def test_public_form_that_is_sent_again_starts_one_run(fleet):
    trigger = '{id: t, environment: Test, form: {title: "At ${now()}", fields: {who: {type: string}}}}'
    name = fleet.publish(f"parameters: {{who: {{type: string}}}}\ntriggers: [{trigger}]\n{WAIT}")
    secret = fleet.get(f"processes/{name}/triggers/t")["address"].rpartition("/")[2]
    form = Dialog.open(Api(fleet.url, None), f"/console/forms/{secret}")
    assert form.send({"asked.who": "Ann"}).location == form.send({"asked.who": "Ann"}).location
    assert len(fleet.all("runs", process=name)) == 1


def test_any_form_is_carried_out_once_however_its_sends_overlap(fleet):
    name = fleet.publish(f"triggers: [{{id: t, environment: Test, schedule: '0 0 1 1 *'}}]\n{WAIT}")
    form = Dialog.open(fleet, f"triggers/{name}/t/fire")
    with ThreadPoolExecutor(4) as pool:
        sent = list(pool.map(form.send, [{}] * 4))
    last = form.send().location
    assert all("has no answer yet" in each.alerts[0] if each.alerts else each.location == last for each in sent)
    assert len(fleet.all("trigger-runs", process=name)) == 1


def test_form_whose_subject_it_has_deleted_repeats_its_answer(fleet):
    form = Dialog.open(fleet, f"counters/{fleet.make('counter')}/delete")
    assert form.send().location == form.send().location


def test_refused_form_can_be_mended_and_a_lost_secret_is_not_made_again(fleet):
    form, before = Dialog.open(fleet, "/console/account/new-token"), len(fleet.all("/api/v1/tokens"))
    refused = form.send({"name": " "})
    assert refused.alerts == ["This is required."]
    assert b"spider_" in refused.send({"name": "laptop"}).answer.content
    assert "cannot%20be%20shown%20again" in refused.send({"name": "laptop"}).answer.headers["Set-Cookie"]
    assert len(fleet.all("/api/v1/tokens")) == before + 1
    assert not [row for row in fleet.query("SELECT answer FROM sent_forms") if "spider_" in row[0]]


def test_sent_forms_are_forgotten_after_a_week(fleet, clock):
    assert Dialog.open(fleet, "new-counter").send({"name": "early"}).location
    clock.advance(days=8)
    assert Dialog.open(fleet, "new-counter").send({"name": "late"}).location
    assert len(fleet.query("SELECT id FROM sent_forms")) == 1


def test_form_that_has_changed_is_shown_again_with_what_was_typed(fleet):
    source = "process: changing\nparameters: {who: {type: string}, MORE}\n" + WAIT
    fleet.publish(source.replace("MORE", "a: {type: integer, default: 1}, b: {type: integer, default: 1}"))
    form = Dialog.open(fleet, "processes/changing/start")
    later = "a: {type: integer, default: 2}, b: {type: integer, default: 2}, careful: {type: boolean, default: true}"
    fleet.publish(source.replace("MORE", later))
    again = form.send({"asked.who": "Ann", "asked.b": "7"})
    assert again.answer.status == 409 and not fleet.all("runs", process="changing")
    assert "has changed since you opened it" in again.alerts[0]
    assert again.alerts[1:] == ["It was changed meanwhile, and is now: 2"]
    assert again.send().location
    assert fleet.all("runs", process="changing")[0]["variables"] == {"who": "Ann", "a": 2, "b": 7, "careful": True}


def test_start_in_the_past_is_a_question(fleet):
    name = fleet.publish(WAIT)
    asked = Dialog.open(fleet, f"processes/{name}/start").send({"start_at": "2001-01-01T09:00"})
    assert "That time has passed" in asked.alerts[0] and not fleet.all("runs", process=name)
    assert asked.send().location and fleet.all("runs", process=name)
