"""Checks the values that people and systems give: parameters, answers and edits."""

from typing import Any, NamedTuple

from pydantic_core import to_json

from spider_coordinator.engine.protocols import Lookups
from spider_coordinator.language.parameters import with_defaults
from spider_coordinator.language.plan import Plan
from spider_coordinator.model.errors import ANSWERS_NOT_VALID, Invalid
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.schemas import Fields, declared_files
from spider_sdk.contracts.values import BadValue, encode_values, file_ids, too_large


class Values(NamedTuple):
    """Values, and all that is costly to work out about them. That needs no schema, so it can be done beforehand."""

    plain: dict[str, Any]
    encoded: dict[str, str]
    file_ids: list[str]
    problem: str | None = None

    @classmethod
    def of(cls, plain: dict[str, Any], limits: Limits) -> "Values":
        try:
            return cls(plain, encode_values(plain, limits.values), list(set(file_ids(list(plain.values())))))
        except BadValue as error:
            return cls(plain, {}, [], str(error))

    @classmethod
    def stored(cls, name: str, text: str, file_ids: list[str]) -> "Values":
        """One value that has been checked before. It is not parsed, so it is only for a field that takes anything."""
        return cls({name: None}, {name: text}, file_ids)


class Checked(NamedTuple):
    """Values that fit their fields, as JSON by name, with the defaults."""

    encoded: dict[str, str]
    file_ids: list[str]

    def as_json(self) -> str:
        """Join them into an object, without going through them again."""
        return "{" + ",".join(f"{to_json(key).decode()}:{value}" for key, value in self.encoded.items()) + "}"

    def as_one_value(self, name: str, limits: Limits) -> Values:
        text = self.as_json()
        size = len(text.encode())
        problem = str(too_large(name, size, limits.values)) if size > limits.value_bytes else None
        return Values.stored(name, text, self.file_ids)._replace(problem=problem)


class Checker(NamedTuple):
    """Each check raises Invalid, with a line for each value that does not fit."""

    organization_id: str
    limits: Limits
    lookups: Lookups

    def parameters(self, plan: Plan, given: Values) -> Checked:
        return self.check(plan.parameters, given, "parameter", f"The parameters of process '{plan.name}' are not valid")

    def answers(self, fields: Fields, given: Values) -> Checked:
        return self.check(fields, given, "field", ANSWERS_NOT_VALID)

    def check(self, fields: Fields, given: Values, noun: str, heading: str) -> Checked:
        if given.problem:
            raise Invalid(f"{heading}\n{given.problem}")
        values, problems = with_defaults(fields, given.plain, noun)
        defaults = Values.of({name: values[name] for name in values if name not in given.plain}, self.limits)
        if defaults.problem:
            problems = [defaults.problem]
        for name, file_id in () if problems else declared_files(values, fields.schema):
            if not self.lookups.has_file(self.organization_id, file_id):
                problems.append(f"{name}: there is no file with the id '{file_id[:70]}'. Upload it first.")
        if problems:
            raise Invalid("\n".join([heading, *problems[:100]]))
        return Checked(defaults.encoded | given.encoded, given.file_ids + defaults.file_ids)
