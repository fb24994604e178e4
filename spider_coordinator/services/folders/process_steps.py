"""Plans which version of each of the folder's processes the environment gets."""

from functools import partial

from spider_coordinator.engine.requirements import DEMANDS
from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.permissions import Permission
from spider_coordinator.services.folders.messages import Change
from spider_coordinator.services.folders.process_checks import CheckedFile
from spider_coordinator.services.folders.review import Review
from spider_coordinator.services.processes import changes, deploying, drafts, publishing
from spider_coordinator.services.processes.finding import Version, find, require_not_archived
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import bindings, deployments, processes
from spider_coordinator.store.bindings import Binding
from spider_coordinator.store.deployments import Deployment
from spider_coordinator.store.processes import ProcessRow
from spider_coordinator.store.resources import key_of
from spider_sdk.contracts.resources import ResourceKind


def plan_processes(review: Review, checked: dict[str, CheckedFile]) -> dict[str, int]:
    """Return each one's version."""
    rows, versions = {row.name: row for row in review.state.processes.values()}, {}
    for name, file in sorted(checked.items()):
        try:
            require_not_archived(rows.get(name))
        except Conflict as conflict:
            review.conflicts.append(str(conflict))
        else:
            versions[name] = _plan(review, file, rows.get(name))
    return versions


def _plan(review: Review, file: CheckedFile, process: ProcessRow | None) -> int:
    name, in_force = file.plan.name, deployments.of_processes(review.connection, [process.id]) if process else []
    before = next((each for each in in_force if each.environment == review.environment), None)
    known = _same_version(review, file, process, [before, *in_force] if before else in_force) if process else None
    number = known.number if known else ((process and process.version) or 0) + 1
    of_demands = changes.of_demands(DEMANDS.validate_json(before.demands), file.plan.demands) if before else []
    if before and before.version == number and not of_demands:
        return number
    writes_draft = known is None
    if known is None:
        review.require(Permission.DESIGN, f"make a new version of '{name}'")
        if state := drafts.unpublished(review.connection, process, file.source):
            writes_draft, by = False, f", last saved by {state.saved_by}" if state.saved_by else ""
            review.warnings.append(
                f"The draft of '{name}' has changes that are not published{by}. It stays as it is, so it lacks what "
                f"version {number} brings."
            )
    detail = f"version {number}{'' if known else ', which is new'}"
    if before and before.version != number:
        detail += f", in place of {before.version}"
    if more := [*of_demands, *_plan_triggers(review, file, before)]:
        detail = " ".join([f"{detail}.", *more])
    change = Change(kind="process", name=name, action="change" if before else "add", detail=detail, version=number)
    author = drafts.Author(review.user.name, "publish") if writes_draft else None
    bound = set() if known else review.names_in(name).bind(file.uses)
    review.bindings += len(bound)
    review.add(change, partial(_publish, review.organization, review.environment, file, bound, known, author))
    return number


def _same_version(review: Review, file: CheckedFile, process: ProcessRow, in_force: list[Deployment]) -> Version | None:
    """Return a version with this text whose names stand for the same resources. One that is in force comes first."""
    first = list(dict.fromkeys(each.version_id for each in in_force))
    found = [Version(*each) for each in processes.versions_with(review.connection, process.id, file.source)]
    for version in sorted(found, key=lambda each: first.index(each.id) if each.id in first else len(first)):
        bound = bindings.of_version(review.connection, version.id)
        named = ((each.resource_id, review.resources.get((ResourceKind(each.kind), each.key))) for each in bound)
        # A name that stands for nothing yet is bound when its resource is made.
        is_bound_alike = all(resource is None or bound_id in (None, resource.id) for bound_id, resource in named)
        wanted = {(use.node.id, use.input, key_of(use.name.text)) for use in file.uses if use.name.text.isprintable()}
        if is_bound_alike and wanted == {(each.node_id, each.input, each.key) for each in bound}:
            return version
    return None


def _plan_triggers(review: Review, file: CheckedFile, before: Deployment | None) -> list[str]:
    earlier = review.plan_of(before.version_id).triggers_in(review.environment) if before else []
    old, new = ({each.id for each in some} for some in (earlier, file.plan.triggers_in(review.environment)))
    review.triggers += len(old | new)
    return [
        *(f"The trigger '{each}' is removed." for each in sorted(old - new)),
        *(f"The trigger '{each}' is added." for each in sorted(new - old)),
    ]


def _publish(
    organization: Organization,
    environment: str,
    file: CheckedFile,
    bound: set[Binding],
    known: Version | None,
    author: drafts.Author | None,
    unit: UnitOfWork,
) -> None:
    if author:
        drafts.write(unit, organization.id, file.plan, file.source, bound, author, unit.limits)
    process = find(unit.connection, organization, file.plan.name)
    version = publishing.version_for(unit, process, file.source, file.plan, bound, known)
    deploying.put_in_force(unit, process, [environment], version, file.plan, file.plan.demands)
