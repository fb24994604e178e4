"""An output that holds a connection's secret stays true, and gets a warning."""

import pytest

from tests.harness.sources import process, using

SECRET = "t0ken-t0ken-t0ken"
ECHO = "result = {'padding': 'x' * value, 'authorization': 'Bearer ' + service.password.get_secret_value()}"


@pytest.mark.parametrize("padding", [0, 200_000])  # A large result is checked outside the transaction.
def test_kept_output_with_a_secret_is_true_and_has_one_warning(fleet, padding):
    fleet.connect("echoing", password=SECRET)
    echo = using(ECHO, keys="loop: {over: [1, 2]}", service="echoing", value=padding)
    harmless = using("result = service.url", "harmless", service="echoing").replace("{out:", "{url:")
    unmapped = using(ECHO, "unmapped", service="echoing", value=0).replace("outputs: {out: result}, ", "")
    run = fleet.run(process(echo, harmless, unmapped)).succeeds()
    assert [each["authorization"] for each in run["variables"]["out"]] == [f"Bearer {SECRET}"] * 2
    assert run.texts(level="Warning") == [
        "The output 'result' holds a secret of the connection 'echoing'. It is kept unmasked in the variable 'out'"
    ]
    assert fleet.get(f"{run.path}/outline")["secrets"] == {"out": "echoing"}


def test_issue_does_not_quote_an_item_that_may_hold_a_secret(fleet):
    fleet.connect("echoing", password=SECRET)
    echo = using("result = [service.password.get_secret_value()]", service="echoing")
    run = fleet.run(process(echo, '{id: w, wait: "${1 / 0}", loop: {over: "${out}"}}')).fails()
    (issue,) = [each for each in fleet.issues() if each["run_id"] == run.id]
    assert "(round 0)" in issue["title"] and SECRET not in issue["title"]
