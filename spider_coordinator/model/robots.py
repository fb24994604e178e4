"""Who is signed in on an agent's machine, and when its robot counts as missing."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from spider_coordinator.model.agents import Agent
from spider_coordinator.model.requests import Request
from spider_coordinator.model.statuses import AgentStatus
from spider_sdk.contracts.model import Contract, otherwise
from spider_sdk.contracts.wire import MACHINE_HEARTBEAT_SECONDS, Heartbeat, Printable

# How long after its last start a robot is due again, and the least time between two requests for it.
ROBOT_SECONDS = 300
SILENCE_SECONDS = 4 * MACHINE_HEARTBEAT_SECONDS
_MOST_ACCOUNTS = 1000
Value = Annotated[Printable, Field(min_length=1, max_length=200)]


class RobotLink(Request):
    """What the RPA server calls the agent's robot, its virtual machine and its bot."""

    robot: Value
    machine: Value
    bot: Value
    account: (
        Annotated[
            str,
            Field(pattern=r"^([^\x00-\x1f\\@]{1,255}\\)?[^\x00-\x1f\\@]{1,255}$"),
            otherwise("write NAME or DOMAIN\\NAME"),
        ]
        | None
    ) = Field(
        default=None, description="Its Windows account, as NAME or DOMAIN\\NAME; by default the agent's robot account"
    )


class RobotState(StrEnum):
    SIGNED_IN = "Signed in"
    NEVER_STARTED = "Never started"
    STARTED_LATELY = "Started lately"
    UPDATE = "Update"
    MAINTENANCE = "In maintenance"
    MISSING = "Missing"


class Logon(Contract):
    account: str
    session: int
    state: str
    at: float


class Heard(Contract):
    """The last heartbeat, with its times on the coordinator's clock."""

    at: float
    robot_account: str | None
    signed_in: list[Logon]
    last_starts: dict[str, float]  # by account, also of those that have signed out

    def moved(self, seconds: float) -> "Heard":
        return Heard(
            at=self.at + seconds,
            robot_account=self.robot_account,
            signed_in=[each.model_copy(update={"at": each.at + seconds}) for each in self.signed_in],
            last_starts={account: at + seconds for account, at in self.last_starts.items()},
        )


@dataclass(frozen=True)
class Machine:
    agent_id: str
    link: RobotLink | None = None
    heard: Heard | None = None
    asked_at: float | None = None
    error: str | None = None  # of the last request for its robot

    @property
    def account(self) -> str | None:
        return (self.link and self.link.account) or (self.heard and self.heard.robot_account) or None

    @property
    def last_start(self) -> float | None:
        starts = self.heard.last_starts if self.heard else {}
        return max((starts[account] for account in self._robots(starts)), default=None)

    def is_silent(self, now: float, listening_since: float) -> bool:
        """Whether the heartbeat has stopped. Time in which the coordinator could not have heard it does not count."""
        return self.heard is None or now - max(self.heard.at, listening_since) > SILENCE_SECONDS

    def has_robot(self, now: float, listening_since: float) -> bool:
        """Whether the robot is signed in. On a machine that has fallen silent, nobody is taken to be."""
        if self.heard is None or self.is_silent(now, listening_since):
            return False
        return bool(self._robots(logon.account for logon in self.heard.signed_in))

    def _robots(self, accounts: Iterable[str]) -> list[str]:
        wanted = (self.account or "").casefold().removeprefix(".\\")
        return [each for each in accounts if wanted in (each.casefold(), each.casefold().rpartition("\\")[2])]


def robot_state(machine: Machine, agent: Agent, now: float, listening_since: float) -> RobotState:
    if machine.has_robot(now, listening_since):
        return RobotState.SIGNED_IN
    if machine.last_start is None:
        return RobotState.NEVER_STARTED
    if now - machine.last_start < ROBOT_SECONDS:
        return RobotState.STARTED_LATELY
    if agent.status(now) is AgentStatus.UPDATE:
        return RobotState.UPDATE
    return RobotState.MISSING if agent.maintenance is None else RobotState.MAINTENANCE


def hear(earlier: Heard | None, heartbeat: Heartbeat, now: float) -> Heard:
    known = {(each.account, each.session): each.at for each in earlier.signed_in} if earlier else {}
    signed_in, starts = [], dict(earlier.last_starts) if earlier else {}
    for each in heartbeat.signed_in:
        at: float = round(now - each.seconds)
        # Keep the known time, or a logon would move with the delay of each heartbeat.
        if abs(known.get((each.account, each.session), 0) - at) < MACHINE_HEARTBEAT_SECONDS:
            at = known[each.account, each.session]
        signed_in.append(Logon(account=each.account, session=each.session, state=each.state, at=at))
        starts[each.account] = max(at, starts.get(each.account, at))
    latest = dict(sorted(starts.items(), key=lambda start: start[1])[-_MOST_ACCOUNTS:])
    return Heard(at=now, robot_account=heartbeat.robot_account, signed_in=signed_in, last_starts=latest)
