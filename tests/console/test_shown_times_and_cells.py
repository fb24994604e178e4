"""Times within texts, and the labels of a table's cells."""

import re
from datetime import UTC, datetime

import pytest

from spider_coordinator.web.console.cell_labels import labelled
from spider_coordinator.web.console.formatters import around_times
from tests.console.showroom import PLACE, visit
from tests.harness.sources import process


def test_text_is_split_at_the_coordinators_times():
    moment = datetime(2030, 1, 31, 9, tzinfo=UTC)
    assert around_times("Waiting until 2030-01-31T09:00:00Z.") == ["Waiting until ", moment, "."]


@pytest.mark.parametrize(
    "text", ["", "It is '2030-01-31T09:00:00Z'", "At 2030-02-31T09:00:00Z", "At 0001-01-01T00:00:00Z"]
)
def test_values_and_impossible_times_stay_text(text):
    assert around_times(text) == [text]


def test_cells_get_their_columns_headings_and_inner_tables_do_not():
    row = '<tr><th>a</th><td class="x"><table><tr><td>b</td></tr></table></td><td>&lt;td </td><td>d</td></tr>'
    found = re.findall(r'<td(?: data-label="(.*?)")?', labelled(row * 2, ["Name", 'In "<b>', "Size", ""]))
    assert found == ["In &quot;&lt;b&gt;", "", "Size", ""] * 2


def test_log_names_its_zone_and_leaves_an_activitys_words_alone(fleet):
    say = "{id: say, activity: spider/write_line@1, inputs: {text: 'Due at 2030-01-31T09:00:00Z'}}"
    run = fleet.run(process(say)).succeeds()
    cookies = {"Cookie": f"spider_session={fleet.token}; spider_zone=Pacific/Kiritimati"}
    page = visit(fleet, f"{PLACE}/runs/{run.id}/logs", headers=cookies).content.decode()
    assert "Times are in the zone Pacific/Kiritimati." in page
    assert "Due at 2030-01-31T09:00:00Z" in page
