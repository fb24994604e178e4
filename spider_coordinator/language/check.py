"""The check of a process file: every problem at once."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spider_coordinator.language import plan
from spider_coordinator.language.document import Format, Place, Problem, Unreadable
from spider_coordinator.language.expressions import Budget
from spider_coordinator.language.form_reader import PARTS
from spider_coordinator.language.formulas import Formula
from spider_coordinator.language.parser import parse, read_document
from spider_coordinator.language.plan import Node, Plan, Word
from spider_coordinator.language.reader import Enough, Findings
from spider_coordinator.language.structure import check_structure
from spider_coordinator.model.accounts import user_names
from spider_coordinator.model.catalogue import Catalogue, Unusable, demands_of
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.schemas import PATH_FOR_FILE, Fields, allowed_types, alternatives, described
from spider_coordinator.model.times import as_datetime, parse_duration, parse_moment
from spider_sdk.contracts.demands import Capabilities, unmet
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.suggestions import hint, near_miss
from spider_sdk.contracts.values import BadValue, check_value

_NO_PATHS = ' A file comes from a parameter of {type: file}, or from a node such as documents/get_file: "${variable}".'


@dataclass(frozen=True)
class CheckContext:
    """What a file is checked against. None stands for what is not known here, and is then not checked."""

    catalogue: Catalogue
    organization_id: str | None = None
    agents: list[Capabilities] | None = None
    parameters_of: Callable[[str], Fields | None] | None = None
    environments: list[str] | None = None
    check_uses: Callable[[Plan, list["ResourceUse"], Findings], None] | None = None
    obstacles_of: Callable[[list[str]], dict[str, str]] | None = None  # why each user cannot submit a form


@dataclass(frozen=True)
class ResourceUse:
    """A place where a file names a connection, collection, counter or queue."""

    node: Node
    input: str
    kind: ResourceKind
    name: Word
    connection_kinds: list[str]


@dataclass(frozen=True)
class Verdict:
    outline: Plan | None  # as much as could be read
    problems: list[Problem]
    uses: list[ResourceUse]

    @property
    def plan(self) -> Plan | None:
        """None if there is an error."""
        return None if any(problem.severity == "error" for problem in self.problems) else self.outline


def check(source: str, file_format: Format, context: CheckContext, limits: Limits) -> Verdict:
    findings, process, uses = Findings(), None, list[ResourceUse]()
    try:
        document = read_document(source, file_format, limits)
        findings.problems += document.warnings
        process = parse(document, findings, limits)
        check_structure(process, findings)
        _Checker(process, context, findings, limits, uses).check()
        if context.check_uses:
            context.check_uses(process, uses, findings)
    except Unreadable as error:
        findings.problems.append(error.problem)
    except Enough:
        pass
    problems = sorted(findings.problems, key=lambda problem: (problem.line, problem.column))
    return Verdict(process, problems, uses)


def outline(source: str, file_format: Format, limits: Limits) -> Plan | None:
    """As much of a file as can be read, without checking it."""
    with suppress(Unreadable, Enough):
        return parse(read_document(source, file_format, limits), Findings(), limits)
    return None


def constant_users(form: plan.FormStep, limits: Limits) -> list[str]:
    """Those of the form's users that are named in the file itself, rather than by an expression."""
    if "users" not in form.parts:
        return []
    schema = PARTS.schema["properties"]["users"]
    given = form.parts["users"].evaluate(None, Budget.within(limits), as_datetime(0), schema, PARTS.schema)
    return user_names(
        [name for name in (given if isinstance(given, list) else [given])[:1000] if isinstance(name, str)]
    )


class _Checker:
    def __init__(
        self, process: Plan, context: CheckContext, findings: Findings, limits: Limits, uses: list[ResourceUse]
    ) -> None:
        self._uses = uses
        self._process, self._context, self._findings, self._limits = process, context, findings, limits
        self._fleet_verdicts: dict[frozenset[Any], str | None] = {}

    def check(self) -> None:
        for name, formula in self._process.variables.items():
            self._constant(name, formula)
        for node in self._process.nodes.values():
            with self._findings.about(node):
                if node.loop:
                    self._loop(node.loop)
                match node.step:
                    case plan.ActivityStep():
                        self._activity(node, node.step)
                    case plan.StartRunStep():
                        self._start_run(node, node.step)
                    case plan.WaitStep(time=time, until=until):
                        self._time(time, parse_moment if until else parse_duration)
                    case plan.FormStep():
                        self._form(node.step)
                        self._outputs(node, [*node.step.fields.names, plan.SUBMITTED_BY])
                    case plan.SubprocessStep(variables=variables):
                        for name, formula in variables.items():
                            self._constant(name, formula)
        for trigger in self._process.triggers.values():
            with self._findings.about(trigger.node):
                self._trigger(trigger)

    def _form(self, form: plan.FormStep) -> None:
        self._fields(PARTS, "form", form.parts, {}, Place(1, 1))
        if (users := form.parts.get("users")) and (obstacles_of := self._context.obstacles_of):
            for why in obstacles_of(constant_users(form, self._limits)).values():
                self._findings.warn(users.place, f"The form is for a user who cannot submit it. {why}")

    def _trigger(self, trigger: plan.Trigger) -> None:
        node, (environment, place), known = trigger.node, trigger.environment, self._context.environments
        if known is not None and environment.strip().lower() not in map(str.lower, known):
            self._findings.error(place, f"There is no environment '{environment[:100]}'.{hint(environment, known)}")
        if isinstance(node.step, plan.ActivityStep):
            self._activity(node, node.step, is_trigger=True)
        if trigger.queue:
            self._uses.append(ResourceUse(node, plan.QUEUE, ResourceKind.QUEUE, trigger.queue, []))
        # What is not mapped may come by its name, and only a schedule and a form are known to lack it.
        parameters = self._process.parameters
        by_name = [*plan.GIVEN[trigger.kind], *parameters.names * (trigger.kind not in (plan.SCHEDULE, plan.FORM))]
        if trigger.form:
            self._form(trigger.form)
            by_name += trigger.form.fields.names
        self._fields(parameters, "parameter", trigger.parameters, trigger.parameter_places, node.place, by_name)

    def _constant(self, name: str, formula: Formula, schema: object = None, root: Any = None) -> Any:
        """The value with null for each expression."""
        value = formula.evaluate(None, Budget.within(self._limits), as_datetime(0), schema, root)
        self._findings.doubt(formula.doubts(schema, root))
        try:
            check_value(name, value, self._limits.values)
        except BadValue as error:
            self._findings.error(formula.place, f"{error}")
        return value

    def _loop(self, loop: plan.Loop) -> None:
        items, whole = self._constant("over", loop.over), loop.over.templates.get(())
        if not isinstance(items, list) and not (whole and whole[0].is_single):
            given = "text" if whole else described(items)
            self._findings.error(
                loop.over.place, f"'over' must be a list, or an expression such as \"${{rows}}\"; it is {given}."
            )
        elif isinstance(items, list) and len(items) > self._limits.loop_rounds:
            limit = self._limits.loop_rounds
            self._findings.error(loop.over.place, f"'over' has more items than the limit loop_rounds, {limit:,}.")

    def _time(self, formula: Formula | None, read: Callable[[str], float]) -> None:
        if formula and not formula.unknown_paths:
            try:
                read(str(self._constant("time", formula, {"type": "string"})))
            except ValueError as error:
                self._findings.error(formula.place, str(error))

    def _activity(self, node: Node, step: plan.ActivityStep, is_trigger: bool = False) -> None:
        catalogue, organization_id = self._context.catalogue, self._context.organization_id
        try:
            offer = catalogue.find(step.reference)
        except Unusable as error:
            self._findings.error(step.place, str(error))
            return
        if (step.reference.activity in offer.manifest.triggers) != is_trigger:
            what = "an activity. It belongs under 'nodes'" if is_trigger else "a trigger. It belongs under 'triggers'"
            self._findings.error(step.place, f"'{step.reference.activity}' is {what}.")
            return
        for name, schema in offer.inputs.by_name.items():
            formula = step.inputs.get(name)
            if formula and not formula.unknown_paths:
                value = self._constant(name, formula, offer.inputs.schema["properties"][name], offer.inputs.schema)
                if isinstance(value, str):
                    kind, word = ResourceKind(schema["x-spider"]), Word(value, formula.place)
                    self._uses.append(ResourceUse(node, name, kind, word, schema.get("kinds", [])))
        if organization_id and not catalogue.is_active(organization_id, step.reference.module):
            self._findings.warn(step.place, f"{catalogue.inactive(step.reference.module)} Until then the node fails.")
        self._fields(offer.inputs, "input", step.inputs, step.input_places, step.place)
        self._outputs(node, offer.outputs.names)
        if self._context.agents is not None:
            layers = [each.demands for each in node.outwards()][::-1]
            demands = frozenset(demands_of(self._process.demands, layers, offer))
            if demands not in self._fleet_verdicts:
                nearest = min((unmet(demands, agent) for agent in self._context.agents), key=len, default=None)
                lacks = ", ".join(sorted(str(each.demand) for each in nearest or ()))
                why = "there is none" if nearest is None else lacks and f"the nearest lacks {lacks}"
                self._fleet_verdicts[demands] = why
            if why_not := self._fleet_verdicts[demands]:
                self._findings.warn(step.place, f"No known agent or pool could run this node: {why_not}.")

    def _start_run(self, node: Node, step: plan.StartRunStep) -> None:
        self._time(step.start_at, parse_moment)
        self._outputs(node, ["id"])
        parameters_of = self._context.parameters_of
        if step.process.text == self._process.name:
            parameters: Fields | None = self._process.parameters
        elif parameters_of is None:
            return
        else:
            parameters = parameters_of(step.process.text)
        if parameters is None:
            # Only a warning, or two processes that start each other could never be published.
            self._findings.warn(step.process.place, f"No process '{step.process.text}' is published yet.")
        else:
            self._fields(parameters, "parameter", step.parameters, step.parameter_places, step.process.place)

    def _fields(
        self,
        fields: Fields,
        noun: str,
        given: dict[str, Formula],
        places: dict[str, Place],
        place: Place,
        excused: Collection[str] = (),
    ) -> None:
        misspelt = {near_miss(name, fields.names) for name in list(given.keys() - fields.names)[:50]}
        for name in fields.required:
            if name not in given and name not in misspelt and name not in excused:
                self._findings.error(place, f"The {noun} '{name}' is required, but missing.")
        for name, formula in given.items():
            if name not in fields.names:
                self._findings.error(places[name], f"There is no {noun} '{name[:100]}'.{hint(name, fields.names)}")
                continue
            schema = fields.schema["properties"][name]
            value = self._constant(name, formula, schema, fields.schema)
            whole = formula.templates.get(())
            types = allowed_types(alternatives(schema, fields.schema))
            if whole and not whole[0].is_single and types and "string" not in types:
                problem: str | None = f"{name}: it cannot be text, which an expression with text around it gives"
            else:
                problem = fields.problem(name, value, formula.unknown_paths)
            if problem:
                self._findings.error(
                    formula.place, f"The {noun} is not valid. {problem}.{_NO_PATHS * (PATH_FOR_FILE in problem)}"
                )

    def _outputs(self, node: Node, names: list[str]) -> None:
        for output in node.outputs:
            if (name := output.source.text) not in names:
                advice = hint(name, names) or " It has none." * (not names)
                if "${" in name:
                    advice = f" Write an output's name here, not an expression.{advice}"
                elif output.variable.text in names and name.isidentifier():
                    advice = f" The variable goes on the left: write '{name}: {output.variable.text}'."
                self._findings.error(output.source.place, f"There is no output '{name[:100]}'.{advice}")
