"""The keys that are offered after a dot."""

import pytest

from spider_coordinator.language.check import outline
from spider_coordinator.language.types import Dot, complete
from tests.coordinator.type_check.books import LIMITS, context

SOURCE = """\
process: p
variables: {odd: {unit price: 1, from: x}}
nodes:
  - {id: early, wait: 1s}
  - {id: read, activity: books/read@1, outputs: {invoice: invoice}}
  - {id: each, loop: {over: "${invoice.lines}"}, activity: books/book@1, inputs: {text: "${item.}"}}
  - {id: broken, activity: nowhere/nothing@1, outputs: {lost: it}, next: missing}
triggers: [{id: poll, environment: Test, trigger: books/arrived@1}]
"""
LINE = {"sku": "text", "count": "a number", "price": "an amount as text", "note": "text or null"}
CUSTOMER = {"name": "text", "parent": "an object or null"}


def offered(*dot, source=SOURCE):
    return complete(outline(source, "yaml", LIMITS), Dot(*dot), context(), LIMITS).keys


@pytest.mark.parametrize(
    ("dot", "keys"),
    [
        (("each", "item"), LINE),
        (("each", "2 * len(invoice.lines[0]"), LINE),
        (("each", "max(invoice.lines, key='count')"), LINE),
        (("each", "[l", " for l in invoice.lines]"), LINE),
        (("each", "[n for n, l in enumerate(invoice.lines) if n and l"), LINE),
        (("each", "invoice.customer.parent"), CUSTOMER),
        (("trigger/poll", "item['customer']"), CUSTOMER),
        (("broken", "item"), {}),
        (("broken", "lost"), {}),
        (("each", "invoice.number"), {}),
        (("each", "1 +"), {}),
        (("each", "nothing(]"), {}),
    ],
)
def test_keys_come_with_their_types_although_the_file_has_errors(dot, keys):
    assert {each.key: each.type for each in offered(*dot)} == keys


@pytest.mark.parametrize("node", ["early", None, "not yet saved"])
def test_a_variable_has_its_keys_also_where_it_has_no_value(node):
    assert [each.key for each in offered(node, "invoice.customer")] == list(CUSTOMER)


def test_a_key_that_is_no_name_goes_in_brackets():
    assert [each.code for each in offered("early", "odd")] == ["['unit price']", "['from']"]


def test_a_file_that_cannot_be_read_has_no_keys():
    assert offered(None, "invoice", source="[") == []
