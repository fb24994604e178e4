"""The dialogs that give one command to a group of failed runs. None acts before it has shown its dry run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from spider_coordinator.model.errors import Conflict
from spider_coordinator.services.bulk.views import Preview
from spider_coordinator.services.runs.failure_groups import FailureGroup
from spider_coordinator.web.api import bulk_routes, move_routes
from spider_coordinator.web.console.fields import Field
from spider_coordinator.web.console.formatters import clipped
from spider_coordinator.web.console.forms import Form, Values
from spider_coordinator.web.console.pages.run_repairs import map_field, outputs_form, read_map, version_labels
from spider_coordinator.web.console.routing import ENVIRONMENT, Redirect, dialog
from spider_coordinator.web.console.visit import Visit

GROUP = f"{ENVIRONMENT}/failures"
_MOST_CHECKED, _MOST_SHOWN = 500, 3


@dataclass
class _Trial:
    """The dry run that a dialog shows. Sending the form puts that of the chosen values in its place."""

    preview: Preview | None
    is_in_question: bool = False


def _summary(preview: Preview) -> str:
    if not preview.checked:
        return f"{preview.name}."
    count = "all" if preview.refused == preview.checked else f"{preview.refused:,}" if preview.refused else "none"
    among = f"Of the oldest {preview.checked:,}, {count}" if preview.checked < preview.total else count.capitalize()
    return f"{preview.name}. {among} would be refused."


def _filter(group: FailureGroup) -> Values:
    return group.model_dump(include={"process", "environment", "node", "cause"})


async def _group(visit: Visit) -> FailureGroup:
    wanted = {name: visit.query.get(name, "-") for name in ("process", "node", "cause")}
    found = await visit.call(bulk_routes.list_failure_groups, query=wanted | {"environment": visit.environment})
    if not found.items:
        raise Conflict("No run is in this group any more.")
    group: FailureGroup = found.items[0]
    return group


async def _preview(visit: Visit, order: Values, checked: int = _MOST_CHECKED) -> Preview:
    preview: Preview = await visit.call(bulk_routes.preview_bulk_action, query={"check": checked}, body=order)
    return preview


def _form(
    visit: Visit,
    group: FailureGroup,
    command: str,
    text: str,
    fields: list[Field],
    first: Preview,
    options: Callable[[Values], Awaitable[Values]],
) -> Form:
    """`first` is the dry run of the fields as they begin, and `options` reads the rest of the order from them."""
    trial = _Trial(first)

    async def submit(values: Values) -> Redirect:
        trial.preview = None
        order = {"command": command, "runs": _filter(group)} | await options(values)
        trial.preview = chosen = await _preview(visit, order)
        if chosen != first:
            trial.is_in_question = True
            visit.confirm(f"{_summary(chosen)} Go ahead?", command.capitalize())
        action = await visit.call(bulk_routes.start_bulk_action, body=order | {"at_most": chosen.total})
        return Redirect(visit.at("bulk-actions", action.id))

    return Form(
        f"{command.capitalize()} these runs?",
        command.capitalize(),
        visit.at("failures"),
        submit,
        fields,
        f"They have failed at '{group.node_name}', the newest with: {clipped(group.message, 300)}\n\n{text}",
        dangerous=command == "abort",
        template="group_dialog.html",
        values={"trial": trial, "summary": _summary, "most_shown": _MOST_SHOWN},
        about=_summary(first),
    )


def _anyway_field() -> Field:
    return Field("anyway", "Also runs whose queue entry was edited or queued again", "checkbox")


def _anyway(values: Values) -> Values:
    return {"if_entry_changed": "retry"} if values.get("anyway") else {}


async def _versions(visit: Visit, group: FailureGroup) -> dict[str, str]:
    """Return the labels of those that a run of the group could move to, the likeliest first."""
    choices = await visit.call(move_routes.show_move_choices, id=group.newest_run)
    numbers = set(choices.versions)
    if group.lowest_version != group.highest_version:  # The newest run's own is not among its choices.
        numbers.add(group.highest_version)
    return version_labels(sorted(numbers, key=lambda each: (each != choices.in_force, -each)), choices.in_force)


async def _destination(values: Values) -> Values:
    return {"version": values.get("version"), "map": read_map(values.get("map"))} | _anyway(values)


@dialog(f"{GROUP}/retry", bulk_routes.start_bulk_action)
async def retry_group(visit: Visit) -> Form:
    group, fields = await _group(visit), [_anyway_field()]
    if labels := await _versions(visit, group):
        advice = "Leave it empty to retry each run on the version that it is on."
        fields[:0] = [Field("version", "First move them to", "select", help=advice, choices=labels), map_field()]
    first = await _preview(visit, {"command": "retry", "runs": _filter(group)})
    text = "All that has failed in them gets a new attempt. What has succeeded is not repeated."
    return _form(visit, group, "retry", text, fields, first, _destination)


@dialog(f"{GROUP}/move", bulk_routes.start_bulk_action)
async def move_group(visit: Visit) -> Form:
    group = await _group(visit)
    if not (labels := await _versions(visit, group)):
        raise Conflict(f"{group.environment} has been given no other version. Publish or promote one there first.")
    likely = next(iter(labels))
    fields = [Field("version", "Version", "select", likely, required=True, choices=labels), map_field()]
    first = await _preview(visit, {"command": "move", "runs": _filter(group), "version": likely})
    text = "They stay failed. To move and retry them at once, choose Retry instead."
    return _form(visit, group, "move", text, fields, first, _destination)


@dialog(f"{GROUP}/skip", bulk_routes.start_bulk_action)
async def skip_group(visit: Visit) -> Form:
    group = await _group(visit)
    order = {"command": "skip", "runs": _filter(group)}
    first, form = await _preview(visit, order), None
    if example := first.example:
        outputs = await visit.call(move_routes.show_skip_outputs, id=example.run, key=example.key)
        form = outputs_form(visit, outputs)
        if outputs.json_schema["required"]:  # Every run would refuse it for want of what is yet to be typed.
            first = await _preview(visit, order, checked=0)

    async def options(values: Values) -> Values:
        return {"outputs": await form.answers(visit, values) if form else {}} | _anyway(values)

    text = (
        "The node counts as succeeded in each, with the same outputs. Make sure that its work is done in all of them."
    )
    return _form(visit, group, "skip", text, [*(form.fields if form else ()), _anyway_field()], first, options)


@dialog(f"{GROUP}/abort", bulk_routes.start_bulk_action)
async def abort_group(visit: Visit) -> Form:
    async def options(values: Values) -> Values:
        return values

    group = await _group(visit)
    first = await _preview(visit, {"command": "abort", "runs": _filter(group)})
    field = Field("undo", "Undo them first", "checkbox", help="Once a run is aborted, nothing can be undone any more.")
    return _form(visit, group, "abort", "They end for good, and cannot be retried.", [field], first, options)
