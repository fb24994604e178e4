"""What is done about agents as time passes."""

from functools import partial

from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import agents


async def look_after_agents(coordinator: Coordinator) -> None:
    now = coordinator.database.now()
    for seat in coordinator.roster.seats.values():
        if min(seat.window[1], seat.confirm_by) <= now:
            await coordinator.units.run(partial(presence.keep_time, seat=seat))
    if await coordinator.database.read(partial(agents.long_gone, now=now)):
        await coordinator.units.run(_forget)


def _forget(unit: UnitOfWork) -> None:
    for agent_id in agents.long_gone(unit.connection, unit.now):
        presence.remove(unit, agent_id)
