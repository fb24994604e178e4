"""Shows the plan of an apply."""

from typing import Any

from spider_cli.terminal import note, print_problems, say

_SIGNS = {"add": "+", "change": "~", "remove": "-"}
_MOST_NAMED = 10


def print_plan(plan: dict[str, Any], passed_over: list[str], only_warnings: bool) -> None:
    print_problems("", plan["problems"])
    for warning in plan["warnings"]:
        note(f"Warning: {warning}")
    if only_warnings:
        return
    if passed_over:
        more = f", and {len(passed_over) - _MOST_NAMED} more" if len(passed_over) > _MOST_NAMED else ""
        note(f"Not process files: {', '.join(passed_over[:_MOST_NAMED])}{more}.")
    if plan["changes"]:
        say(f"Plan for {plan['environment']}:")
    for change in plan["changes"]:
        say(f"  {_SIGNS[change['action']]} {change['kind']} {change['name']}: {change['detail']}")
    if plan["kept"]:
        say("Not in the folder, but kept:")
    for kept in plan["kept"]:
        say(f"    {kept['kind']} {kept['name']}: {kept['reason']}")


def closing_line(result: dict[str, Any]) -> str:
    count, environment = len(result["changes"]), result["environment"]
    if not count:
        return f"Nothing to change in {environment}."
    if result["dry_run"]:
        return f"This was a dry run. Applying would make {count} change(s) in {environment}."
    return f"Made {count} change(s) in {environment}."
