"""Stands in for an ERP system. It only logs what a real module would ask that system to do."""

from decimal import Decimal

from pydantic import BaseModel, Field

from spider_sdk import ActivityError, Context, Module

module = Module(title="ERP", icon="🏦", categories=["Examples"], sdk=">=1.0,<2")
BUDGET = Decimal(100_000)


class Reservation(BaseModel):
    id: str = Field(description="Give this to `release`")


@module.activity(title="Reserve an amount")
def reserve(ctx: Context, invoice: str, amount: str) -> Reservation:
    """Set an amount aside for an invoice. More than the budget is refused, with the code `over_budget`."""
    if Decimal(amount) > BUDGET:
        raise ActivityError(f"{amount} is more than the budget of {BUDGET}", code="over_budget", final=True)
    ctx.log.info(f"Reserved {amount} for {invoice}")
    return Reservation(id=f"hold-{invoice}")


@module.activity(title="Release a reservation")
def release(ctx: Context, id: str) -> None:
    """Give a reserved amount back to the budget."""
    ctx.log.info(f"Released {id}")
