"""An organization of a test's own, in which it may protect environments, with the one process `ship`."""

import itertools

from tests.harness.tenants import organization, user

_numbers = itertools.count(1)


def file(word="one", more="", name="ship", nodes=""):
    """Its runs end with the word in the variable `word`."""
    return f"process: {name}\n{more}\nnodes: [{{id: say, set: {{word: {word}}}}}, {nodes}]\n"


class Site:
    def __init__(self, fleet):
        self.admin = organization(fleet, f"site{next(_numbers)}")

    def member(self, *permissions):
        return user(self.admin, f"member{next(_numbers)}", *permissions)

    def protect(self, environment="Production", protected=True):
        return self.admin.call("PATCH", f"environments/{environment}", {"protected": protected})

    def publish(self, source, environment=None):
        return self.admin.post("processes", {"source": source, "environment": environment})

    def promote(self, version, environment="Production", name="ship", **more):
        return self.admin.post(f"processes/{name}/promote", {"version": version, "environment": environment} | more)

    def in_force(self, field="version", name="ship"):
        return {each["environment"]: each[field] for each in self.admin.get(f"processes/{name}")["environments"]}

    def word(self, environment, name="ship"):
        return self.admin.start(name, environment).succeeds()["variables"]["word"]

    def set_demands(self, demands, **query):
        return self.admin.call("PUT", "processes/ship/demands", demands, **query)
