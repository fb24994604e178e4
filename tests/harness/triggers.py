"""Processes with a trigger, and the inbox that `kit/new_lines` polls."""

import json

from tests.harness.api import Api, Run

NOTHING = "nodes: [{id: w, wait: 0s}]"


FORM_TYPE = {"Content-Type": "application/x-www-form-urlencoded"}


class Triggered:
    """A published process with the one trigger `t`."""

    def __init__(self, fleet, trigger, parameters="{}", nodes=NOTHING):
        self.fleet, self.anyone = fleet, Api(fleet.url, None)
        self.source = f"parameters: {parameters}\ntriggers: [{{id: t, environment: Test, {trigger}}}]\n{nodes}"
        self.name = fleet.publish(self.source)
        self.path = f"processes/{self.name}/triggers/t"
        self.address = self["address"]

    def __getitem__(self, field):
        return self.fleet.get(self.path)[field]

    def republish(self, old="", new=""):
        self.fleet.publish(f"process: {self.name}\n{self.source.replace(old, new)}\n# again")

    def change(self, **changes):
        return self.fleet.call("PATCH", self.path, changes)

    def post(self, body=None, **options):
        return self.anyone.request("POST", self.address, body, **options)

    def fire(self, **body):
        return Run(self.fleet, self.fleet.post(f"{self.path}/fire", body)["id"])

    def started(self):
        return [run["variables"] for run in reversed(self.fleet.all("runs", process=self.name))]

    def firings(self, **query):
        return self.fleet.all("trigger-runs", process=self.name, **query)[::-1]

    def issues(self):
        return [issue for issue in self.fleet.issues() if f"'{self.name}'" in issue["title"]]


def polled(fleet, stage, more="every: 100ms", parameters="{item: {type: integer}}"):
    return Triggered(fleet, f"trigger: kit/new_lines@1, inputs: {{stage: '{stage.path}'}}, {more}", parameters)


def arrive(stage, *items):
    (stage.folder / "new").write_text("".join(f"{json.dumps(item)}\n" for item in items))
    (stage.folder / "new").replace(stage.folder / "inbox")
