"""The way back through a list's pages."""

import random

from spider_coordinator.web.console.paging import next_page, previous_page


def moved(query, changes):
    return {name: value for name, value in (query | changes).items() if value}


def test_going_back_retraces_the_latest_pages_and_ends_on_the_first():
    for seed in range(50):
        chance, query = random.Random(seed), {}
        longest = chance.choice([3, 40, 900])
        cursors = ["".join(chance.choices("a,% é", k=chance.randint(1, longest))) for _ in range(chance.randint(1, 30))]
        for cursor in cursors:
            query = moved(query, next_page(query, "cursor", cursor))
            assert len(query.get("cursor-trail", "")) <= 2000
        back = []
        while query:
            back.append(query["cursor"])
            query = moved(query, previous_page(query, "cursor"))
        assert back == cursors[::-1][: len(back)]
        assert longest > 3 or len(back) >= min(len(cursors), 20)
