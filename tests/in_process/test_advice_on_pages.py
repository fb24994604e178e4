"""Pages point to their own controls, where the API names a command."""

import json

from tests.console.showroom import PLACE, visit
from tests.releases.modules import wheel

COMMAND, CONTROL = "Run: spider module activate dormant.", "Activate it under Integration modules."
SOURCE = f"process: sleepy\nvariables: {{note: '{COMMAND}'}}\nnodes: [{{id: it, activity: dormant/act@1}}]"


def test_failure_issue_and_finding_point_to_the_page_that_activates(fleet, tmp_path):
    fleet.release(wheel(tmp_path, "dormant", "1.0", "@module.activity\ndef act(): pass"), activate=False)
    run = fleet.run(SOURCE).fails()
    assert COMMAND in run.error("it") and COMMAND in fleet.issues()[0]["message"]
    home = f"{PLACE}/runs/{run.id}"
    for address in (home, f"{home}/logs", f"{home}/nodes/{run.node('it')['key']}", "/console/issues"):
        text = visit(fleet, address).content.decode()
        assert CONTROL in text and COMMAND not in text, address
    for address in (f"{home}/variables", f"{PLACE}/processes/sleepy/versions/1"):
        assert COMMAND in visit(fleet, address).content.decode(), "What a user wrote stays as it is."

    def as_designer(path, source):
        return visit(fleet, f"/api/v1/orgs/default/{path}", "POST", data=json.dumps({"source": source})).json

    assert COMMAND in fleet.post("process-checks", {"source": SOURCE})["problems"][0]["message"]
    assert CONTROL in as_designer("process-checks", SOURCE)["problems"][0]["message"]
    refusal = json.dumps(as_designer("processes", SOURCE.replace("dormant/", "unheard_of/")))
    assert "with Upload a release" in refusal and "--module" not in refusal
