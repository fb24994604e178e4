"""One agent's WebSocket."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import TypeAdapter, ValidationError

from spider_coordinator.dispatch.roster import AgentConnection
from spider_coordinator.model.errors import Refused, StorageError
from spider_coordinator.services.coordinator import Coordinator
from spider_coordinator.services.fleet import presence
from spider_coordinator.services.runs import reports
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_sdk.contracts import wire
from spider_sdk.contracts.model import Contract, explain
from spider_sdk.contracts.work import Cause, Outcome

log = logging.getLogger("spider.coordinator")
_MESSAGES: TypeAdapter[wire.FromAgent] = TypeAdapter(wire.FromAgent)
_HELLO_SECONDS = 30
# An agent waits for each report's acknowledgement, so more than this are never under way.
_MOST_PENDING = 110


class Session:
    def __init__(self, coordinator: Coordinator, agent_id: str, socket: web.WebSocketResponse) -> None:
        self._coordinator = coordinator
        self._agent_id = agent_id
        self._socket = socket
        self._outbox: asyncio.Queue[Contract] = asyncio.Queue()
        self._pending: set[asyncio.Future[None]] = set()

    async def serve(self) -> None:
        sender = asyncio.create_task(self._send_for_ever())
        seat = None
        try:
            hello = await asyncio.wait_for(self._receive(), _HELLO_SECONDS)
            if isinstance(hello, wire.Hello) and (seat := await self._seat(hello)):
                await self._listen(seat)
        except ValidationError as error:
            log.warning("Agent %s sent a message that is not valid: %s", self._agent_id, "; ".join(explain(error, 3)))
            await self._socket.close(code=WSCloseCode.POLICY_VIOLATION, message=b"The message is not valid")
        except (TimeoutError, ConnectionError):
            pass
        finally:
            sender.cancel()
            if seat:
                await self._until_stored(partial(presence.depart, seat=seat))
                log.info("Agent %s has disconnected", seat.name)

    async def _receive(self) -> wire.FromAgent | None:
        frame = await self._socket.receive()
        return _MESSAGES.validate_json(frame.data) if frame.type is WSMsgType.TEXT else None

    async def _seat(self, hello: wire.Hello) -> AgentConnection | None:
        refusal = wire.Refusal(reason=f"it speaks protocol {hello.protocol}, and the coordinator {wire.PROTOCOL}")
        if hello.protocol == wire.PROTOCOL:
            try:
                arrive = partial(presence.arrive, agent_id=self._agent_id, hello=hello, send=self._outbox.put_nowait)
                seat = await self._coordinator.units.run(arrive)
            except Refused as error:
                refusal = wire.Refusal(reason=str(error), lasting=False)
            else:
                log.info("Agent %s has connected", seat.name)
                return seat
        await self._socket.send_str(refusal.model_dump_json())
        return None

    async def _listen(self, seat: AgentConnection) -> None:
        """Never waits for the database, or the socket's heartbeat would take a slow disk for a dead agent."""
        while len(self._pending) < _MOST_PENDING:
            match await self._receive():
                case wire.Report() as report:
                    if report.attempt in seat.attempts:  # it has confirmed, even if that cannot be stored now
                        seat.confirm_by = math.inf
                    # Submitted here and not in a task, so that it is recorded before a disconnection that follows.
                    recorded = self._coordinator.units.run(partial(reports.record, seat=seat, report=report), locks=())
                    self._keep(recorded)
                    recorded.add_done_callback(partial(self._see_recorded, seat, report))
                case wire.Leaving():
                    self._keep(asyncio.create_task(self._until_stored(partial(presence.leave, seat=seat))))
                case wire.Capabilities(capabilities=found):
                    changed = partial(presence.report_capabilities, seat=seat, capabilities=found)
                    self._keep(asyncio.create_task(self._until_stored(changed)))
                case _:
                    return

    def _keep(self, pending: asyncio.Future[None]) -> None:
        self._pending.add(pending)
        pending.add_done_callback(self._pending.discard)

    def _see_recorded(self, seat: AgentConnection, report: wire.Report, recorded: asyncio.Future[None]) -> None:
        if recorded.exception():
            self._keep(asyncio.create_task(self._mend(recorded, seat, report)))

    async def _mend(self, recorded: asyncio.Future[None], seat: AgentConnection, report: wire.Report) -> None:
        try:
            try:
                await recorded
            except StorageError:
                raise
            except Exception as error:
                log.exception("The report on attempt %s cannot be recorded", report.attempt)
                failed = Outcome.failed(f"The activity ran, but its result cannot be stored: {error!r}", Cause.LIMIT)
                bare = wire.Report(attempt=report.attempt, outcome=report.outcome and failed)
                await self._coordinator.units.run(partial(reports.record, seat=seat, report=bare))
        except Exception:
            self._outbox.put_nowait(wire.Acknowledgement(attempt=report.attempt, stored=False))

    async def _until_stored(self, work: Callable[[UnitOfWork], None]) -> None:
        # When the coordinator itself stops, its agents keep their activities.
        while not self._coordinator.watchers.is_stopping:
            with suppress(StorageError):
                return await self._coordinator.units.run(work)
            await asyncio.sleep(1)
        return None

    async def _send_for_ever(self) -> None:
        with suppress(ConnectionError):
            while True:
                message = await self._outbox.get()
                await self._socket.send_str(message.model_dump_json())
                if isinstance(message, wire.Refusal):
                    await self._socket.close()
