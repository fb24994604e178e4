"""What is edited in the designer is all that changes in the file."""

import pytest

from tests.harness.tenants import organization

pytestmark = pytest.mark.full
FILE = """\
parameters:
  # Who orders
  customer: {type: string}  # as on the invoice
nodes:
  - id: price
    activity: shop/price@1
    inputs:
      coupon: 'SPRING'  # until May
      count: 3

  - id: greet
    activity: spider/write_line@1
    inputs:
      text: >-  # for the log
        Hello and
        welcome

  - id: first
    activity: spider/write_line@1
    inputs: &same {text: Again}

  # Says it twice
  - id: second  # an echo
    activity: spider/write_line@1
    inputs: *same

  - id: group
    name: Group
    subprocess:
      nodes: [{id: rest, wait: 1s}]  # short
"""


def test_only_what_is_edited_changes(shared_fleet, shop, design):
    admin = organization(shared_fleet, "typists")
    admin.release(shop[0])
    designer = design(admin, FILE)
    expected = designer.saved()

    def differs_only_by(old, new):
        nonlocal expected
        assert old in expected
        expected = expected.replace(old, new)
        assert designer.saved() == expected

    def move(node, place):
        designer.node(node).click()
        designer.click("Move")
        designer.click(place)

    designer.node("price").click()
    designer.tab("Inputs")
    designer.fill("Coupon", "")
    assert "coupon" not in designer.saved()
    designer.fill("Count", "4")
    designer.fill("Coupon", "SUMMER")
    differs_only_by("'SPRING'  # until May\n      count: 3", "'SUMMER'  # until May\n      count: 4")

    designer.node("greet").click()
    designer.tab("Inputs")
    designer.fill("Text", "")
    assert "welcome" not in designer.saved()
    designer.fill("Text", "Hello there and welcome")
    differs_only_by("Hello and", "Hello there and")

    designer.click("Parameters")
    designer.fill("Name of parameter 1", "buyer")
    differs_only_by("customer:", "buyer:")

    move("second", "Place after greet")
    first, second = (part + "\n\n" for part in FILE.split("\n\n")[2:4])
    differs_only_by(first + second, moved := second.replace("*same", '{text: "Again"}') + first)

    move("second", "Place first in Group")
    expected = expected.replace(moved, first)
    differs_only_by(
        "[{id: rest",
        """[
        # Says it twice
        { id: second,  # an echo
          activity: spider/write_line@1,
          inputs: {text: "Again"} },
        {id: rest""",
    )
