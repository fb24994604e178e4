"""The stand-ins that do what a run's activities, forms, messages and calls did."""

from collections import defaultdict
from typing import Any

from pydantic_core import from_json

from spider_coordinator.engine import scopes
from spider_coordinator.engine.nodes.activity import WRONG_INPUTS
from spider_coordinator.language.plan import ActivityStep, FormStep
from spider_coordinator.model.releases import BUILT_IN
from spider_coordinator.services.cases.masking import Secrets
from spider_coordinator.services.cases.story import Story, Visit
from spider_coordinator.services.cases.timing import Timing, after
from spider_coordinator.store.run_journal import WriteHead
from spider_sdk.contracts.work import Cause

StandIn = dict[str, Any]
KINDS = ("activity", "form", "message", "call")
_NEVER = {"after": "never"}
_OWN_FAULTS = ("In ${", "The condition ")


class StandIns:
    def __init__(self, story: Story, timing: Timing, secrets: Secrets) -> None:
        self._story, self._timing, self._secrets = story, timing, secrets
        self._writes: defaultdict[int | None, list[WriteHead]] = defaultdict(list)
        for write in story.writes:
            if write.scope != scopes.SECRETS_SCOPE:
                self._writes[write.node_key].append(write)
        self.visits = [
            visit
            for visit in story.visits
            if visit.node.step.kind in KINDS and not (visit.row.is_loop or is_skipped(visit))
        ]

    @property
    def characters(self) -> int:
        """This is the size of the outputs, which is known without loading them."""
        return sum(
            each.characters
            for visit in self.visits
            if not runs_for_real(visit)
            for each in self._outputs_of(visit).values()
        )

    @property
    def with_wrong_inputs(self) -> list[str]:
        """These nodes fail in the case by their stand-ins, since a test may lack the manifest that refused them."""
        wrong = (visit for visit in self.visits if has_wrong_inputs(visit) and not _is_built_in(visit))
        return list(dict.fromkeys(visit.node.id for visit in wrong))

    def by_node(self) -> dict[str, StandIn | list[StandIn]]:
        lists: defaultdict[str, list[StandIn | None]] = defaultdict(list)
        for visit in self.visits:
            lists[visit.node.id].append(self._for(visit))
        found: dict[str, StandIn | list[StandIn]] = {}
        nodes = {visit.node.id: visit for visit in self.visits}
        for node_id, some in lists.items():
            is_passive = nodes[node_id].node.step.kind in ("form", "message")
            usual = _NEVER if is_passive else {} if _is_built_in(nodes[node_id]) else None
            if any(each not in (None, usual) for each in some):
                whole = [each or {} for each in some]
                found[node_id] = whole[0] if all(each == whole[0] for each in whole) else whole
        return found

    def _for(self, visit: Visit) -> StandIn | None:
        """Return None where the process has failed by itself, so that a fix shows in the test."""
        kind, error = visit.node.step.kind, visit.error
        if visit.is_withdrawn and kind == "activity":
            return self._withdrawn(visit)
        if (
            visit.ended is None
            or visit.is_withdrawn
            or (error and (kind in ("form", "message") or _has_timed_out(visit)))
        ):
            return _NEVER
        seconds = self._timing.between(visit.began, visit.ended)
        if visit.node.timeout_seconds:  # The time in which it waited for an agent does not count against that.
            seconds = min(seconds, visit.node.timeout_seconds - 0.001)
        if error is None:
            return ({} if runs_for_real(visit) else self._success(visit)) | after(seconds)
        has_begun = visit.attempt and visit.attempt.release_id if kind == "activity" else visit.row.link
        if not has_begun and any(mark in error for mark in _OWN_FAULTS):
            return None
        if has_wrong_inputs(visit) and _is_built_in(visit):  # Its manifest is always at hand.
            return None
        return {"fail": self._failure(visit, error)} | after(seconds)

    def _withdrawn(self, visit: Visit) -> StandIn:
        """Its result counts for nothing, but an undoing waits for it, and takes it back if it succeeded."""
        assert visit.ended
        if visit.late is None:
            if visit.attempt and visit.attempt.handed_at:
                return _NEVER
            return {"fail": {"message": "No agent took it"}} | after(self._timing.between(visit.began, visit.ended) + 1)
        delay = after(self._timing.between(visit.began, visit.late.time))
        if visit.late.text.endswith(f"#{visit.number} succeeded"):
            return ({} if runs_for_real(visit) else self._success(visit)) | delay
        return {"fail": {"message": visit.late.text.partition(" failed: ")[2]}} | delay

    def _outputs_of(self, visit: Visit) -> dict[str, WriteHead]:
        """The journal has them under their variables' names, or for a round under their own."""
        if visit.number != visit.row.attempt or visit.error:
            return {}
        sources = {each.variable.text: each.source.text for each in visit.node.outputs}
        sources |= {scopes.collected_as(source): source for source in sources.values()}
        return {sources[each.name]: each for each in self._writes[visit.row.key] if each.name in sources}

    def _success(self, visit: Visit) -> StandIn:
        written = self._story.run.records.written
        outputs = {name: from_json(written(each.number)) for name, each in self._outputs_of(visit).items()}
        if isinstance(visit.node.step, FormStep):
            outputs = self._secrets.of_fields(visit.node.step.fields, outputs)
        return {"outputs": outputs} if outputs or _is_built_in(visit) else {}

    def _failure(self, visit: Visit, message: str) -> dict[str, Any]:
        failure = visit.row.failure if visit.number == visit.row.attempt else None
        around = list(visit.node.outwards())
        if failure:
            is_lost, is_final = not failure.is_the_activitys, failure.cause is not Cause.ACTIVITY
        else:  # Only the message of an earlier attempt is kept. If a person retried it, nothing else would.
            is_lost = visit.is_finished and any(each.codes is None for node in around for each in node.on_error)
            is_final = visit.is_finished
        how = {"lost": True} if is_lost else {"final": True} if is_final and any(node.retry for node in around) else {}
        return ({"code": failure.code} if failure and failure.code else {}) | {"message": message} | how


def has_wrong_inputs(visit: Visit) -> bool:
    """Whether the coordinator found that they do not fit the manifest, so that no agent got the activity."""
    is_handed_out = visit.attempt and visit.attempt.release_id
    return not is_handed_out and (visit.error or "").startswith(WRONG_INPUTS)


def is_skipped(visit: Visit) -> bool:
    return visit.row.skipped and visit.number == visit.row.attempt


def runs_for_real(visit: Visit) -> bool:
    """What the `spider` module found in a counter, collection or queue is not there in a test."""
    return _is_built_in(visit) and not (visit.attempt and visit.attempt.resources)


def _is_built_in(visit: Visit) -> bool:
    return isinstance(visit.node.step, ActivityStep) and visit.node.step.reference.module == BUILT_IN


def _has_timed_out(visit: Visit) -> bool:
    beginnings = ("The activity timed out after ", "The run that it called did not end within ")
    if not (visit.node.timeout_seconds and (visit.error or "").startswith(beginnings)):
        return False
    return (visit.ended or 0) - visit.began >= visit.node.timeout_seconds - 0.001
