import os
import re
from pathlib import Path

from sqlalchemy import NullPool, create_engine

from spider_coordinator.store.addresses import locate
from tests.harness.api import Api
from tests.harness.commands import spider
from tests.harness.processes import SPIDER, start
from tests.harness.waiting import until


class Service:
    """A `spider` process that keeps running, with its output in a file."""

    def __init__(self, arguments, log, env=None, **options):
        self.arguments, self.log, self.env, self.options = list(map(str, arguments)), log, env or {}, options
        self.start()

    def start(self):
        self.skipped = len(self.output(whole=True)) if self.log.exists() else 0
        with Path(os.devnull).open("rb") as nothing, self.log.open("ab") as log:
            self.process = start([*SPIDER, *self.arguments], os.environ | self.env, nothing, log, log, **self.options)

    def output(self, whole=False):
        """Since its last start."""
        return self.log.read_text(errors="replace")[0 if whole else self.skipped :]

    def says(self, pattern):
        def found():
            alive, match = self.process.poll() is None, re.search(pattern, self.output())
            assert match or alive, self.output()
            return match

        return until(found, lambda: f"{pattern} in:\n{self.output()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Admin(Api):
    """A coordinator as its administrator has it: the API, the command line, the data folder and the database."""

    def __init__(self, url, data, database):
        self.data, self.database = data, database
        self.agent_token = (data / "agent-token").read_text().strip()
        super().__init__(url, (data / "admin-token").read_text().strip())

    def query(self, statement):
        url = locate(self.database, self.data)
        with create_engine(url, poolclass=NullPool).begin() as connection:
            return connection.exec_driver_sql(statement).all()

    def change_agent(self, name, **changes):
        return self.call("PATCH", f"/api/v1/agents/{self.agents()[name]['id']}", changes)

    def issues(self, **query):
        return self.all("/api/v1/issues", **query)

    def agent_is(self, name, status):
        until(lambda: self.agents()[name]["status"] == status, f"agent {name} to be {status}")

    def spider(self, *arguments, **options):
        env = {"SPIDER_URL": self.url, "SPIDER_TOKEN": self.token} | options.pop("env", {})
        return spider(*arguments, env=env, **options)

    def tidy(self):
        """Leave no work behind for the next test."""
        busy = "Scheduled,Waiting for an agent,Waiting for a form,Running,Running with errors"
        for trigger in self.all("triggers"):
            if not trigger["paused"]:
                path = f"processes/{trigger['process']}/triggers/{trigger['id']}"
                self.call("PATCH", path, {"paused": True}, environment=trigger["environment"])
        while runs := self.all("trigger-runs", status=busy) + self.all("runs", status=busy):
            for run in runs:
                self.request("POST", f"runs/{run['id']}/abort", {"stop": True})
        until(lambda: all(agent["status"] == "Idle" for agent in self.agents().values()), self.agents)


class Fleet(Admin):
    """A coordinator and its agents, each a process of its own."""

    def __init__(self, folder, env=None, arguments=(), **options):
        self.folder, self.data, self.services = folder, folder / "coordinator", {}
        folder.mkdir(exist_ok=True)
        serve = ["coordinator", "serve", "--data", self.data, *arguments, "--port", 0]
        self.coordinator = Service(serve, folder / "coordinator.log", env, **options)
        url = self.coordinator.says(r"listening on (\S+)\s")[1]
        self.coordinator.arguments[-1] = url.rpartition(":")[2]
        super().__init__(url, self.data, self.coordinator.env.get("SPIDER_DATABASE"))

    def add_coordinator(self):
        """Another one on the same database and folder. Return its view of the API, which has it as `coordinator`."""
        name = f"coordinator-{len(self.services)}"
        service = Service([*self.coordinator.arguments[:-1], 0], self.folder / f"{name}.log", self.coordinator.env)
        self.services[name] = service
        api = Api(service.says(r"listening on (\S+)\s")[1], self.token)
        api.coordinator, service.arguments[-1] = service, api.url.rpartition(":")[2]
        return api

    def start_coordinator(self):
        self.coordinator.start()
        self.coordinator.says("listening on")

    def restart_coordinator(self):
        self.coordinator.kill()
        self.start_coordinator()

    def add_agent(self, name="one", capabilities=None, *, env=None, url=None, token=None, wait=True, **options):
        given = [word for key, value in (capabilities or {}).items() for word in ("--capability", f"{key}={value}")]
        arguments = ["agent", "run", "--url", url or self.url, "--data", self.folder / name, "--name", name, *given]
        env = {"SPIDER_AGENT_TOKEN": token or self.agent_token, "SPIDER_AGENT_STOP_SECONDS": "0.5"} | (env or {})
        self.services[name] = agent = Service(arguments, self.folder / f"{name}.log", env, **options)
        if wait:
            agent.says("is connected")
        return agent

    def close(self):
        for service in (self.coordinator, *self.services.values()):
            service.kill()
        for service in (self.coordinator, *self.services.values()):
            assert "Traceback" not in service.output(whole=True), service.output(whole=True)
