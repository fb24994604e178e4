"""Plans what `prune` takes out of an environment. Whatever holds something, or may still be used, is kept."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from spider_coordinator.language.plan import Plan
from spider_coordinator.language.resource_file import FILE_NAME, ResourceFile
from spider_coordinator.model.catalogue import Catalogue
from spider_coordinator.model.errors import Conflict
from spider_coordinator.model.ids import lowest_at, made_at
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.releases import BUILT_IN
from spider_coordinator.services.folders.messages import Change, Kept
from spider_coordinator.services.folders.process_checks import CheckedFile
from spider_coordinator.services.folders.review import Review
from spider_coordinator.services.folders.usage import kinds_named_by_expression, modules_of, processes_started_by
from spider_coordinator.services.processes import deploying
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import bindings, resources, run_lists
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.resources import ResourceKind

STALE = "Somebody has changed what this plan rests on. Nothing of it was carried out. Apply the folder again."
# A run may have got its id some time before the plan was made, and been committed only afterwards.
_OVERLAP_SECONDS = 60


class _User(NamedTuple):
    """A version that will be in force, or that has an unfinished run."""

    who: str
    environment: str
    plan: Plan
    resource_ids: set[str | None]


def plan_pruning(
    review: Review, checked: dict[str, CheckedFile], file: ResourceFile | None, modules: set[str], catalogue: Catalogue
) -> list[Plan]:
    """Return the processes that stay although the folder lacks them."""
    since, count = lowest_at(made_at(review.ids.new()) - _OVERLAP_SECONDS), len(review.changes)
    running = run_lists.unfinished_versions(review.connection, review.organization.id)
    users = list(_users(review, checked, running))
    staying = _prune_processes(review, checked, users)
    users += staying
    _prune_resources(review, file, users, catalogue)
    used = modules.union(*(modules_of(each.plan) for each in checked.values()), [BUILT_IN])
    for name in review.catalogue.modules:
        if name not in used and review.catalogue.is_active(review.organization.id, name):
            review.kept.append(Kept(kind="module", name=name, reason="it is active for every environment"))
    if len(review.changes) > count:
        review.work.insert(0, partial(_require_no_new_users, review, running, since))
    return [each.plan for each in staying]


def _users(review: Review, checked: dict[str, CheckedFile], running: set[tuple[str, str]]) -> Iterator[_User]:
    for name, file in checked.items():
        found = map(review.names_in(name).find, file.uses)
        yield _User(f"process '{name}'", review.environment, file.plan, {each.id for each in found if each})
    for each in review.state.deployments:
        if each.environment != review.environment:
            yield _stored(review, "process", each.environment, each.version_id or "")
    for environment, version_id in sorted(running):
        yield _stored(review, "an unfinished run of", environment, version_id)


def _stored(review: Review, what: str, environment: str, version_id: str) -> _User:
    plan, bound = review.plan_of(version_id), bindings.of_version(review.connection, version_id)
    return _User(f"{what} '{plan.name}'", environment, plan, {each.resource_id for each in bound})


def _prune_processes(review: Review, checked: dict[str, CheckedFile], users: list[_User]) -> list[_User]:
    rows, staying = review.state.processes, []
    here = (each for each in review.state.deployments if each.environment == review.environment)
    leaving = {rows[each.process_id].name: each for each in here if rows[each.process_id].name not in checked}
    starters = [each for each in users if each.environment == review.environment]
    for starter in starters:  # It grows, since what is kept may start others in its turn.
        for name in sorted(processes_started_by(starter.plan) & leaving.keys()):
            staying.append(_stored(review, "process", review.environment, leaving.pop(name).version_id or ""))
            starters.append(staying[-1])
            review.kept.append(Kept(kind="process", name=name, reason=f"{starter.who} may start it"))
    for name, each in sorted(leaving.items()):
        triggers = review.plan_of(each.version_id).triggers_in(review.environment)
        review.triggers += len(triggers)
        detail = f"take version {each.version} out of {review.environment}; its runs and versions stay"
        if triggers:
            detail = " ".join([f"{detail}.", *(f"The trigger '{trigger.id}' is removed." for trigger in triggers)])
        change = Change(kind="process", name=name, action="remove", detail=detail, version=each.version)
        review.add(change, partial(deploying.take_out, process=rows[each.process_id], environment=review.environment))
    return staying


def _prune_resources(review: Review, file: ResourceFile | None, users: list[_User], catalogue: Catalogue) -> None:
    uses = _Uses(users, catalogue)
    for key, resource in review.state.resources.items():
        declared = file.declared.get(key) if file else None
        if declared and (declared.values_in(review.environment) is not None or resource.id not in review.with_settings):
            continue
        if file is None or file.is_blank:
            reason: str | None = f"{FILE_NAME} is empty" if file else f"the folder has no {FILE_NAME}"
        elif resource.kind is ResourceKind.CONNECTION:
            reason = _prune_connection(review, resource, uses, is_declared=declared is not None)
        else:
            reason = _prune_container(review, resource, uses)
        if reason:
            review.kept.append(Kept(kind=resource.kind.value, name=resource.name, reason=reason))


class _Uses:
    def __init__(self, users: list[_User], catalogue: Catalogue) -> None:
        # By a resource's id, or by a kind of which any may be meant; then by environment.
        self._reasons: dict[str | None, dict[str, str]] = {}
        for user in users:
            where = user.environment
            for resource_id in user.resource_ids:
                self._reasons.setdefault(resource_id, {}).setdefault(where, f"{user.who} uses it in {where}")
            for kind in kinds_named_by_expression(user.plan, catalogue, where):
                reason = f"{user.who} in {where} names a {kind} by an expression"
                self._reasons.setdefault(kind, {}).setdefault(where, reason)

    def why(self, resource: Resource, environment: str | None = None) -> str | None:
        reasons = (each for key in (resource.id, resource.kind) for each in self._reasons.get(key, {}).items())
        return next((reason for where, reason in reasons if environment in (None, where)), None)


def _prune_container(review: Review, resource: Resource, uses: _Uses) -> str | None:
    """Return why the queue, counter or collection is kept, if it is."""
    others = resource.applied_in - {review.environment}
    holder = resources.environment_with_contents(review.connection, resource.id)
    obstacle = f"it is not empty in {holder}" if holder else uses.why(resource)
    if others and not obstacle:
        obstacle = f"the folder that was applied to {min(others)} has it"
    if (reason := _delete(review, resource, obstacle)) and review.environment in resource.applied_in:
        detail = f"note that {review.environment} no longer needs it; nothing is deleted"
        change = Change(kind=resource.kind.value, name=resource.name, action="change", detail=detail)
        review.add_resource(change, resource.with_applied_in(others))
    return reason


def _prune_connection(review: Review, resource: Resource, uses: _Uses, is_declared: bool) -> str | None:
    """Return why it is kept, unless all that this environment had of it goes."""
    if reason := uses.why(resource, review.environment):
        return reason
    others = sorted(review.state.sealed.get(resource.id, {}).keys() - {review.environment})
    obstacle = f"it has settings for {', '.join(others)}" if others else uses.why(resource)
    if not is_declared and (reason := _delete(review, resource, obstacle)) is None:
        return None
    if resource.id not in review.with_settings:
        return reason
    review.require(Permission.MANAGE_CONNECTIONS, f"remove the settings of connection '{resource.name}'")
    part, detail = Part(resource.id, review.environment), f"remove its settings for {review.environment}"
    change = Change(kind="connection", name=resource.name, action="remove", detail=detail)
    review.add(change, lambda unit: resources.set_sealed_settings(unit.connection, part, None))
    return None


def _delete(review: Review, resource: Resource, obstacle: str | None) -> str | None:
    """Return why it is kept after all. A user whose role is for this environment learns nothing of the others."""
    is_connection = resource.kind is ResourceKind.CONNECTION
    permission = Permission.MANAGE_CONNECTIONS if is_connection else Permission.MANAGE_RESOURCES
    if review.user.is_limited(review.organization.id) and not review.may(permission, everywhere=True):
        return "deleting it takes a role for all environments"
    if obstacle:
        return obstacle
    review.require(permission, f"delete {resource.kind} '{resource.name}'")
    detail = "delete it; nothing uses it" if is_connection else "delete it; it is empty, and nothing uses it"
    change = Change(kind=resource.kind.value, name=resource.name, action="remove", detail=detail)
    review.add(change, partial(_remove, resource))
    return None


def _remove(resource: Resource, unit: UnitOfWork) -> None:
    if resources.environment_with_contents(unit.connection, resource.id):
        raise Conflict(STALE)
    resources.mark_removed(unit.connection, resource.id)


def _require_no_new_users(review: Review, running: set[tuple[str, str]], since: str, unit: UnitOfWork) -> None:
    """A run that has started since the plan was made may need what is about to go."""
    changed = {each.name for each in review.changes if each.kind == "process"}
    leaving = {
        (each.environment, each.version_id)
        for each in review.state.deployments
        if each.environment == review.environment and review.state.processes[each.process_id].name in changed
    }
    if (run_lists.unfinished_versions(unit.connection, review.organization.id, since) - running) & leaving:
        raise Conflict(STALE)
