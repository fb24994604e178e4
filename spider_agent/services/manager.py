"""What a service is, and what a system's service manager must do for it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from spider_agent.errors import CannotServe

PROGRAM = "spider_cli.service"
RESTART_SECONDS = 10
Role = Literal["agent", "heartbeat", "watch"]
_DESCRIPTIONS: dict[Role, str] = {
    "agent": "Runs the activities that its Spider coordinator hands it.",
    "heartbeat": "Tells the Spider coordinator who is signed in on this machine.",
    "watch": "Sends keep-alives to Spider coordinators.",
}


@dataclass(frozen=True)
class Service:
    role: Role
    name: str
    folder: Path

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-P", "-X", "utf8", "-m", PROGRAM, self.role, self.name, str(self.folder)]

    @property
    def title(self) -> str:
        return f"Spider {self.role} ({self.name})"

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.role]

    @property
    def log(self) -> Path:
        return self.folder / f"{self.role}.log"

    @property
    def health_file(self) -> Path:
        return self.folder / f"{self.role}.health"


class Manager(Protocol):
    """A system's service manager. Creating one raises CannotServe unless this user may change services."""

    home: Path  # where services' folders go by default

    def folder_of(self, name: str) -> Path | None:
        """Return the service's folder, or None if there is no such service.

        Raises CannotServe if it is not Spider's.
        """

    def protect(self, folder: Path) -> None:
        """Leave the folder, with what is in it, to the service's account and administrators."""

    def create(self, service: Service) -> None:
        """Create a service that starts at boot, and again when it fails."""

    def start(self, name: str) -> None: ...

    def is_running(self, name: str) -> bool:
        """Whether the service is running. It also counts as running while it starts or stops."""

    def ask_to_stop(self, name: str) -> None: ...

    def remove(self, name: str) -> None:
        """Remove the service, even if it was only partly created."""


def not_ours(name: str) -> CannotServe:
    return CannotServe(f"The service {name} is not one that Spider has installed. Choose a name with --service.")
