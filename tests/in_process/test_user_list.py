"""The columns of `spider users list`, which scripts read."""


def test_addresses_get_a_column_only_once_a_user_has_one(fleet):
    def headings():
        return fleet.spider("users", "list").stdout.splitlines()[0].split()

    before = headings()
    assert before[-1] == "DISABLED"
    fleet.spider("users", "create", "mailed", "--email", "mailed@example.com")
    assert headings() == [*before, "EMAIL"]
