"""Edits of a run's variables by hand, and what each variable may hold."""

from pydantic_core import from_json

from spider_coordinator.engine import guards
from spider_coordinator.engine.run import Run
from spider_coordinator.engine.scopes import RUN_SCOPE
from spider_coordinator.engine.values import Checker, Values
from spider_coordinator.language.plan import Plan
from spider_coordinator.model.errors import Conflict, Invalid
from spider_coordinator.model.preconditions import revision_of
from spider_coordinator.model.schemas import Fields, Schema
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import file_ids
from spider_sdk.contracts.work import Level

_NOT_VALID = "The value is not valid"


def schema_of(plan: Plan, name: str) -> Schema:
    """Return what the variable must fit. A parameter that a node overwrites may hold anything, like other variables."""
    if name not in plan.parameters.names or name in plan.written_names:
        return {}
    schema: Schema = plan.parameters.schema["properties"][name]
    return schema


def edit(run: Run, values: Values, if_revision: str | None = None) -> None:
    guards.require(run, "Editing variables")
    for name in values.plain:
        _require_editable(run.plan, name)
    if if_revision is not None:
        _require_revision(run, list(values.plain), if_revision)
    if values.problem:
        raise Invalid(f"{_NOT_VALID}. {values.problem}")
    fields = Fields({"properties": {name: schema_of(run.plan, name) for name in values.plain}})
    Checker(run.row.organization_id, run.limits, run.lookups).check(fields, values, "variable", _NOT_VALID)
    for name, text in values.encoded.items():
        if values.file_ids:
            _require_stored_files(run, name, values.plain[name])
        run.journal(RUN_SCOPE, name, text, None)
        run.log(None, Level.INFORMATION, f"Variable {name} was edited")
    run.changes.file_ids.update(values.file_ids)


def _require_editable(plan: Plan, name: str) -> None:
    if name in (known := plan.variable_names):
        return
    if owner := next((node for node in plan.nodes.values() if node.owns(name)), None):
        raise Invalid(
            f"'{owner.name}' has '{name}' to itself, so it cannot be edited. Edit the variable that it comes "
            "from, and use Retry from here on an earlier node."
        )
    raise Invalid(f"The run has no variable '{name[:100]}'.{hint(name, known)}")


def _require_revision(run: Run, names: list[str], revision: str) -> None:
    if len(names) != 1:
        raise Invalid("A revision belongs to one variable, so with if_revision exactly one can be set.")
    if revision_of(run.records.value(RUN_SCOPE, names[0])) != revision:
        raise Conflict(f"The variable '{names[0]}' was changed meanwhile. Nothing was saved.")


def _require_stored_files(run: Run, name: str, value: object) -> None:
    """Business data can look like a file, so such an object is taken for one only in a variable that holds files."""
    organization_id = run.row.organization_id
    held = list(file_ids(from_json(run.records.value(RUN_SCOPE, name) or "null")))
    if held and run.lookups.has_file(organization_id, held[0]):
        for file_id in sorted(set(file_ids(value)).difference(held)):
            if not run.lookups.has_file(organization_id, file_id):
                raise Invalid(f"{_NOT_VALID}\n{name}: there is no file with the id '{file_id}'. Upload it first.")
