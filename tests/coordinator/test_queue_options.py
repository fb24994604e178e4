"""A queue's options in one environment never leak into another."""

import random

from spider_coordinator.services.resources.queue_options import QueueOptions, options_of, set_everywhere, set_in
from spider_coordinator.store.resources import Resource
from spider_sdk.contracts.resources import ResourceKind

ENVIRONMENTS = ("Test", "Staging", "Production")
CHOICES = {"mode": ["managed", "explicit"], "parallel": [1, 10], "entry_schema": [None, {"const": 1}, {"const": 2}]}


def test_each_environment_has_what_it_was_last_given_and_the_queue_has_what_they_agree_on():
    draw = random.Random(4)
    queue = Resource("id", "organization", ResourceKind.QUEUE, "Invoices", QueueOptions().model_dump())
    expected = {name: QueueOptions().model_dump() for name in ENVIRONMENTS}
    for _ in range(300):
        changes = {name: draw.choice(CHOICES[name]) for name in draw.sample(sorted(CHOICES), 2)}
        if environment := draw.choice([*ENVIRONMENTS, None]):
            expected[environment] |= changes
            queue = set_in(queue, environment, QueueOptions(**expected[environment]), ENVIRONMENTS)
        else:
            expected = {name: options | changes for name, options in expected.items()}
            queue = set_everywhere(queue, changes)
        assert {name: dict(options_of(queue, name)) for name in ENVIRONMENTS} == expected
        for name, value in options_of(queue, None):
            theirs = [options[name] for options in expected.values()]
            assert theirs[0] == value or theirs.count(theirs[0]) < len(theirs)
