"""Holds the messages of one family of runs to what its nodes have received."""

import re
from collections import Counter

from sqlalchemy import select

from spider_coordinator.store.schema import log_lines, message_waits, messages

_RECEIVED = re.compile(r"Message (\w+) has come")


class MessageLedger:
    def __init__(self, bench, name, seen):
        self._bench, self._name, self._seen, self._sent = bench, name, seen, set()

    def send(self, key, to_all):
        self._sent.add(self._bench.send(self._name, key, 1, all=to_all).id)

    def awaited(self, trees):
        return [_key_of(tree, node) for tree, node in _waiting(trees)]

    def check(self, trees):
        rows, waits, lines = self._bench.read(lambda connection: self._read(connection, min(trees)))
        waiting = _waiting(trees)
        assert sorted(waits) == sorted(node.attempt_id for _, node in waiting)
        takers = [(tree, node) for tree in trees.values() for node in tree.of_kind("message") if _has_done_it(node)]
        assert sorted((line.run_id, line.node_key) for line in lines) == [(tree.id, node.key) for tree, node in takers]
        uses = Counter()
        for line in lines:
            message, tree = rows[_RECEIVED.fullmatch(line.text)[1]], trees[line.run_id]
            uses[message.id] += 1
            node = tree.nodes[line.node_key]
            assert message.key == _key_of(tree, node)
            passed_over = [each for where, each in waiting if _key_of(where, each) == message.key]
            assert all(each.attempt_id > node.attempt_id for each in passed_over), "it had not waited longest"
            self._seen["kept message used"] += message.id < node.attempt_id
            self._seen["message from a node"] += message.sent_from is not None
        self._check_none_is_lost(trees, rows, uses)

    def _check_none_is_lost(self, trees, rows, uses):
        assert self._sent == {row.id for row in rows.values() if row.sent_from is None}
        for tree in trees.values():
            senders = [node for node in tree.of_kind("send") if not node.skipped]
            sent = sum(row.sent_from == tree.id for row in rows.values())
            # A node's own message may make another branch win, which aborts that node.
            assert sum(map(_has_done_it, senders)) <= sent <= len(senders)
        now, awaited = self._bench.database.now(), self.awaited(trees)
        for row in rows.values():
            assert row.receivers == uses[row.id]
            assert row.to_all or uses[row.id] <= 1, "a message was used twice"
            assert row.status == ("Used" if uses[row.id] else "Expired" if row.kept_until <= now else "Kept")
            assert row.status != "Kept" or row.key not in awaited, "a message is kept while a node waits for it"
            self._seen["message to several"] += uses[row.id] > 1

    def _read(self, connection, root_id):
        columns = log_lines.c
        lines = select(log_lines).where(columns.run_id >= root_id, columns.text.like("Message % has come"))
        return (
            {row.id: row for row in connection.execute(select(messages).where(messages.c.name == self._name))},
            connection.scalars(select(message_waits.c.attempt_id)).all(),
            connection.execute(lines).all(),
        )


def _waiting(trees):
    return [(tree, node) for tree in trees.values() for node in tree.nodes.values() if node.awaits == "message"]


def _key_of(tree, node):
    return tree.planned(node)["wait"]["key"]


def _has_done_it(node):
    return node.status == "Succeeded" and not (node.skipped or node.skipped_by)
