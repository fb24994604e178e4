"""The types that activities, forms and other processes declare. Each is worked out once for a check."""

from collections.abc import Callable

from spider_coordinator.language.checker import CheckContext
from spider_coordinator.language.plan import ActivityStep, Plan
from spider_coordinator.language.types import schemas
from spider_coordinator.language.types.model import Type
from spider_coordinator.language.types.work import Work
from spider_coordinator.model.catalogue import Unusable
from spider_coordinator.model.schemas import Fields

Types = dict[str, Type]


class Contracts:
    """What is not at hand has no types, and so nothing is said of it."""

    def __init__(self, context: CheckContext, work: Work) -> None:
        self.work = work
        self.process_outputs: dict[str, Types] = {}
        self._context = context
        self._fields: dict[Fields, Types] = {}
        self._plans: dict[str, Plan | None] = {}

    def activity(self, step: ActivityStep) -> tuple[Types, Types]:
        """Return its inputs and its outputs."""
        try:
            offer = self._context.catalogue.find(step.reference)
        except Unusable:
            return {}, {}
        return self._of(offer.inputs, schemas.of_inputs), self._of(offer.outputs, schemas.of_outputs)

    def parameters(self, fields: Fields) -> Types:
        """Also for a form's fields."""
        return self._of(fields, schemas.of_parameters)

    def plan(self, name: str) -> Plan | None:
        if name not in self._plans:
            self._plans[name] = plan = self._context.plan_of(name) if self._context.plan_of else None
            self.work.spend(20 * len(plan.nodes) if plan else 1)
        return self._plans[name]

    def _of(self, fields: Fields, read: Callable[[Fields, Work], Types]) -> Types:
        if fields not in self._fields:
            self._fields[fields] = read(fields, self.work)
        return self._fields[fields]
