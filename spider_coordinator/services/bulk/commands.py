"""An order's command for one run. A dry run only checks, with the guards that the command for a single run has."""

from dataclasses import dataclass
from types import MappingProxyType

from spider_coordinator.engine import guards, moving, recovery, skipping
from spider_coordinator.engine.failures import has_open_failure
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.values import Values
from spider_coordinator.model.bulk import Command
from spider_coordinator.model.causes import cause_of
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.runs import NodeRow
from spider_coordinator.services.bulk.orders import Order
from spider_coordinator.services.resources.mended_entries import check_retry
from spider_coordinator.services.runs import moves
from spider_coordinator.store import Connection, run_matches
from spider_sdk.contracts.work import Level

_MOST_ROUNDS_SKIPPED = 100
_ASKED_FOR = MappingProxyType(
    {Command.RETRY: "a retry", Command.MOVE: "a move", Command.SKIP: "a skip", Command.ABORT: "an abort"}
)


@dataclass(frozen=True)
class RunCommand:
    connection: Connection
    order: Order
    outputs: Values
    user: str

    def check(self, run: Run) -> moving.Move | None:
        """Raise Refused if the run would refuse it, and else return its move, if it has one. This changes nothing."""
        order, move = self.order, None
        to = moves.Destination(order.version, order.map) if order.version else None
        if order.command is Command.RETRY:
            move = moves.check_retry(self.connection, run, to)
        elif order.command is Command.SKIP:
            for node in self.to_skip(run):
                skipping.check(run, node, self.outputs)
        elif order.command is Command.ABORT:
            guards.require_abortable(run, order.undo)
        elif to:
            move = moves.check_move(self.connection, run, to)
        if order.command in (Command.RETRY, Command.SKIP):
            check_retry(self.connection, run.row, order.if_entry_changed)
        return move

    def carry_out(self, run: Run, move: moving.Move | None, action_id: str) -> None:
        order, asked_for = self.order, _ASKED_FOR[self.order.command]
        run.log(None, Level.INFORMATION, f"{self.user} has asked for {asked_for}, in bulk action {action_id}")
        self.move(run, move)
        if order.command is Command.RETRY:
            recovery.retry(run)
        elif order.command is Command.SKIP:
            for node in self.to_skip(run):
                if has_open_failure(run, node):  # An earlier one may have won a race.
                    skipping.skip(run, node, self.outputs, self.user)
        elif order.command is Command.ABORT:
            recovery.abort(run, order.stop, order.undo)

    def move(self, run: Run, move: moving.Move | None) -> None:
        if move:
            moving.carry_out(run, move, self.user)

    def to_skip(self, run: Run) -> list[NodeRow]:
        """In a loop that is each failed round, or each with the cause that the filter names."""
        node_id, cause = self.order.runs.node or "", self.order.runs.cause
        rows = run_matches.failed_rows(self.connection, run.row.id, node_id, _MOST_ROUNDS_SKIPPED + 2)
        if len([each for each in rows if not each.is_loop]) > _MOST_ROUNDS_SKIPPED:
            raise Conflict(
                f"Node '{node_id}' has failed in more than {_MOST_ROUNDS_SKIPPED} rounds of this run. "
                "Retry the run, or skip its rounds singly."
            )
        failed = [
            node
            for node in run.adopt_all(rows)
            if has_open_failure(run, node) and not (node.is_loop and node.delegating) and _has_cause(node, cause)
        ]
        if not failed:
            raise Conflict(f"Only a failed node can be skipped, and '{node_id}' has not failed in this run.")
        return failed


def _has_cause(node: NodeRow, cause: str | None) -> bool:
    return cause is None or (node.failure is not None and cause_of(node.failure.message, node.failure.code) == cause)
