"""The issue that tells of the clock's jumps."""

from spider_coordinator.model.ids import Ids
from spider_coordinator.model.times import shown_duration, shown_moment
from spider_coordinator.store import issues
from spider_coordinator.store.issues import IssueRow
from spider_coordinator.store.transaction import Transaction

SUBJECT = "clock"
OPEN_SECONDS = 86400
_JUMPS_SHOWN = 10
_BACK = (
    "Polls, queue entries, waits and retries keep their pace. A schedule goes on by the new time, but passes over the "
    "times at which it has fired already. Scheduled runs and waits until a time follow the new time."
)
_FORWARD = (
    "Polls, queue entries, waits and retries keep their pace. Each schedule fires once for all the times that were "
    "jumped over. Scheduled runs and waits until such a time have gone ahead, and tokens may have expired. A virtual "
    "machine that was paused has the same effect."
)
_UNUSED = "Spider goes by the database's clock, so no work was affected."
_ADVICE = "Check the time service of that machine. This issue resolves a day after the last jump."


def described(clock: str, jump: float, now: float, counts: bool) -> tuple[str, str]:
    """Return a title and a paragraph. `counts` says whether this is the clock that the coordinator goes by."""
    was_set = f"was set {'back' if jump < 0 else 'forward'}"
    effects = (_BACK if jump < 0 else _FORWARD) if counts else _UNUSED
    paragraph = f"It {was_set} from {shown_moment(max(now - jump, 0))} to {shown_moment(now)}. {effects}"
    return f"{clock} {was_set} by {shown_duration(abs(jump))}", paragraph


def report(transaction: Transaction, ids: Ids, title: str, paragraph: str) -> None:
    """Jumps in a row share one issue, which has the latest first."""
    connection, earlier = transaction.connection, issues.open_about(transaction.connection, SUBJECT)
    paragraphs = [paragraph, *(earlier.message.split("\n\n")[:-1] if earlier else ())]
    message = "\n\n".join([*paragraphs[:_JUMPS_SHOWN], _ADVICE])
    issues.open_issue(connection, IssueRow(ids.new(), "clock", SUBJECT, None, title, message, transaction.now))
