"""A queue's entries in the environment Test."""

from tests.harness.sources import process


def counts(fleet, queue):
    return {status: count for status, count in fleet.get(f"queues/{queue}")["counts"]["Test"].items() if count}


def add(fleet, queue, *values, **more):
    return fleet.post(f"queues/{queue}/entries", {"environment": "Test", "values": values} | more)["ids"]


def entries(fleet, queue, **query):
    return fleet.all(f"queues/{queue}/entries", environment="Test", **query)


def consumer(queue, node):
    return f"parameters: {{entry: }}\ntriggers: [{{id: q, environment: Test, queue: {queue}}}]\n" + process(node)
