"""What a person can do to a run, and to its nodes."""

from functools import partial

from spider_coordinator.model.statuses import Status
from spider_coordinator.web.api import overview_routes, run_routes
from spider_coordinator.web.console.forms import Field, Form, Values, command
from spider_coordinator.web.console.pages.run_tabs import RUN, find_node
from spider_coordinator.web.console.retry_question import call_retry
from spider_coordinator.web.console.routing import Redirect, dialog
from spider_coordinator.web.console.visit import Visit

NODE = f"{RUN}/nodes/{{key}}"


def _stop() -> Field:
    advice = "Otherwise it runs to its end on its agent, and its result is ignored."
    return Field("stop", "Also stop the activity, if one is running", "checkbox", help=advice)


@dialog(f"{RUN}/retry", run_routes.retry_run)
async def retry(visit: Visit, id: str) -> Form:
    return command(
        "Retry", visit.at("runs", id), partial(call_retry, visit, run_routes.retry_run, id=id), "The run is retried."
    )


@dialog(f"{RUN}/abort", run_routes.abort_run)
async def abort(visit: Visit, id: str) -> Form:
    text = "The run ends for good: its forms are closed, its waiting work is withdrawn, and it cannot be retried."
    submit = visit.submit_to(run_routes.abort_run, "The run is aborted.", id=id)
    return Form("Abort this run?", "Abort", visit.at("runs", id), submit, [_stop()], text, dangerous=True)


@dialog(f"{RUN}/start-now", run_routes.start_run_now)
async def start_now(visit: Visit, id: str) -> Form:
    submit = visit.submit_to(run_routes.start_run_now, "The run has started.", id=id)
    return Form("Start this run now?", "Start now", visit.at("runs", id), submit, text="It will not wait for its time.")


@dialog(f"{RUN}/reschedule", run_routes.reschedule_run)
async def reschedule(visit: Visit, id: str) -> Form:
    field = Field("start_at", "Start at", "moment", required=True)
    if visit.may(overview_routes.show_outline) and (
        start_at := (await visit.call(overview_routes.show_outline, id=id)).run.start_at
    ):
        field.value = f"{start_at.astimezone(visit.zone):%Y-%m-%dT%H:%M}"
    submit = visit.submit_to(run_routes.reschedule_run, "The run is rescheduled.", id=id)
    return Form("Reschedule", "Reschedule", visit.at("runs", id), submit, [field])


@dialog(f"{RUN}/purge", run_routes.purge_run)
async def purge(visit: Visit, id: str) -> Form:
    warning = "Its logs, its variables and the files that no other run has are deleted with it, for good."
    act = partial(visit.call, run_routes.purge_run, id=id)
    return command("Purge this run?", visit.at("runs"), act, "The run is purged.", warning, gone=True)


@dialog(f"{NODE}/retry", run_routes.retry_node)
async def retry_node(visit: Visit, id: str, key: str) -> Form:
    act = partial(call_retry, visit, run_routes.retry_node, id=id, key=key)
    return command("Retry node", visit.at("runs", id), act, "The node is retried.")


@dialog(f"{NODE}/retry-from-here", run_routes.retry_from_here)
async def retry_from_here(visit: Visit, id: str, key: str) -> Form:
    node, choices = await find_node(visit, id, key), {"false": "Keep the variables as they are now"}
    if visit.may(run_routes.edit_variables):
        choices["true"] = "Restore the variables to before this node"
    advice = "Restoring undoes what the replaced nodes wrote and later edits, but not what other branches wrote."

    async def submit(values: Values) -> Redirect:
        await call_retry(visit, run_routes.retry_from_here, body=values, id=id, key=key)
        return Redirect(flash=f"The run is retried from '{node.name}'.")

    return Form(
        "Retry from here",
        "Retry from here",
        visit.at("runs", id),
        submit,
        [Field("restore_variables", "Variables", "radios", "false", advice, True, choices)],
        f"'{node.name}' and all that followed from it will run again. Within a loop, the whole loop does.",
    )


@dialog(f"{NODE}/cancel", run_routes.cancel_node)
async def cancel_node(visit: Visit, id: str, key: str) -> Form:
    node = await find_node(visit, id, key)
    text, fields = f"'{node.name}' fails with: Node cancelled by user.", [_stop()]
    if node.status is Status.FAILED:
        text, fields = f"Round {node.round} of '{node.name}' no longer counts, and the loop's outputs omit it.", []
    submit = visit.submit_to(run_routes.cancel_node, "The node is cancelled.", id=id, key=key)
    return Form("Cancel this node?", "Cancel node", visit.at("runs", id), submit, fields, text, dangerous=True)
