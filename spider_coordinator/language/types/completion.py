"""The keys that can follow a dot in an expression."""

import ast
import keyword
import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import Field

from spider_coordinator.language.checker import CheckContext
from spider_coordinator.language.expressions import ExpressionError, parse_template
from spider_coordinator.language.plan import END, Plan
from spider_coordinator.language.types.analysis import survey_of
from spider_coordinator.language.types.inference import Inference
from spider_coordinator.language.types.model import UNKNOWN, Kind, Type
from spider_coordinator.language.types.sites import Site, Survey
from spider_coordinator.language.types.words import described
from spider_coordinator.language.types.work import OutOfWork
from spider_coordinator.model.limits import Limits
from spider_sdk.contracts.model import Contract

_CLAUSE = re.compile(r"\bfor\s.*?(?=\s(?:if|for)\b|$)", re.DOTALL)
_MOST_CLAUSES = 8


class Completion(Contract):
    key: str
    type: str = Field(description="In words, such as `text or null`")
    code: str = Field(description='What stands for the dot and the key: `.total`, or `["unit price"]`')


class Completions(Contract):
    keys: list[Completion] = Field(description="Empty if the type is unknown, or has no keys")


class Dot(NamedTuple):
    """Where keys are asked for: in which node, and between which parts of an expression."""

    node_id: str | None
    before: str
    after: str = ""


def complete(process: Plan | None, dot: Dot, context: CheckContext, limits: Limits) -> Completions:
    """The process may have errors, or be None if its file cannot be read."""
    try:
        owner = _type_before_dot(survey_of(process, context, limits), *dot) if process else UNKNOWN
    except OutOfWork:
        owner = UNKNOWN
    keys = owner.keys if Kind.OBJECT in owner.kinds else {}
    return Completions(
        keys=[Completion(key=key, type=described(part), code=_access(key)) for key, part in keys.items()]
    )


def _access(key: str) -> str:
    return f".{key}" if key.isidentifier() and not keyword.iskeyword(key) else f"[{key!r}]"


def _type_before_dot(survey: Survey, node_id: str | None, before: str, after: str) -> Type:
    node = next((each for each in survey.process.every_node if each.id == node_id), None)
    site, states, owner = Site(survey, node), survey.states, _last_operand(before)
    # The owner may be a variable of a comprehension, whose clause can stand on either side of the dot.
    clauses = [_closed(each) for part in (before, after) for each in _CLAUSE.findall(part)][:_MOST_CLAUSES]
    clauses = [each for each in clauses if _tree(survey, f"[0 {each}]")]
    tree = _tree(survey, f"[{owner} {' '.join(clauses)}]") if owner else None
    if tree is None:
        return UNKNOWN
    # Where a variable has no value yet, its keys are those that it will get.
    is_trigger = node and node.id not in survey.process.nodes
    places = [node_id or END, *([] if is_trigger else [END, *reversed(survey.process.nodes)])]
    for state in (states[each] for each in places if each in states):
        found = Inference(site, survey.contracts.work, lambda _: None).operand(tree, state).type.item
        if found.keys:
            return found
    return UNKNOWN


def _tree(survey: Survey, source: str) -> ast.expr | None:
    with suppress(ExpressionError):
        template = parse_template(f"${{{source}}}", max_characters=len(source))
        return survey.tree_of(template.sources[0]) if template.is_single else None
    return None


def _last_operand(code: str) -> str:
    """Return the name, with its keys, positions and calls, that the code ends in."""
    start, depth = len(code), 0
    while start and (depth or code[start - 1] in "._)]" or code[start - 1].isalnum()):
        start -= 1
        depth += (code[start] in ")]") - (code[start] in "([")
    return code[start:]


def _closed(clause: str) -> str:
    """Return the clause up to the bracket that ends its comprehension."""
    depth = 0
    for place, character in enumerate(clause):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0:
            return clause[:place]
    return clause
