"""Who may do what."""

from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import Field

from spider_coordinator.model.errors import Forbidden
from spider_coordinator.model.requests import Request, Text


class Permission(StrEnum):
    VIEW = "View"
    START_RUNS = "Start runs"
    RUN_ACTIONS = "Resolve issues and run actions"
    EDIT_VARIABLES = "Edit variables"
    DESIGN = "Design processes"
    MANAGE_CONNECTIONS = "Manage connections"
    MANAGE_RESOURCES = "Manage collections, counters, queues and triggers"
    FILL_IN_FORMS = "Fill in forms"
    MANAGE_ORGANIZATION = "Manage organization"


class ServerRole(StrEnum):
    ADMINISTRATOR = "administrator"
    SUPPORT = "support"


class Grants(Request):
    """What a role allows."""

    permissions: list[Permission] = Field(max_length=50)
    processes: list[Text] | None = Field(
        default=None, max_length=1000, description="The processes that `Start runs` is for; null for all"
    )


FIRST_ROLES = {
    "Administrator": Grants(permissions=list(Permission)),
    "Designer": Grants(permissions=[Permission.VIEW, Permission.START_RUNS, Permission.DESIGN]),
    "Operator": Grants(
        permissions=[
            *(Permission.VIEW, Permission.START_RUNS, Permission.RUN_ACTIONS),
            *(Permission.EDIT_VARIABLES, Permission.FILL_IN_FORMS),
        ]
    ),
    "Viewer": Grants(permissions=[Permission.VIEW]),
}


@dataclass(frozen=True)
class Principal:
    """A user, with the grants of their roles by organization."""

    id: str
    name: str
    server_role: ServerRole | None
    grants: dict[str, list[Grants]] = field(default_factory=dict)

    @property
    def is_administrator(self) -> bool:
        return self.server_role is ServerRole.ADMINISTRATOR

    def belongs_to(self, organization_id: str) -> bool:
        return self.is_administrator or organization_id in self.grants

    def may(self, permission: Permission, organization_id: str | None, process: str | None = None) -> bool:
        """Whether the user has the permission.

        For what belongs to no organization, only a server administrator has it.
        """
        return self.is_administrator or any(
            permission in grants.permissions
            and (process is None or grants.processes is None or process in grants.processes)
            for grants in self.grants.get(organization_id or "", ())
        )

    def require(self, permission: Permission, organization_id: str | None, process: str | None = None) -> None:
        if not self.may(permission, organization_id, process):
            scope = f" for process '{process}'" if process else ""
            raise Forbidden(f"User '{self.name}' lacks the permission '{permission}'{scope}.")

    def sees_fleet_of(self, organization_id: str | None) -> bool:
        """Whether the user may see an organization's agents and pools or, for None, the shared ones."""
        theirs = [organization_id] if organization_id else self.grants
        seeing = (Permission.VIEW, Permission.MANAGE_ORGANIZATION)
        return self.server_role is not None or any(self.may(each, one) for each in seeing for one in theirs)
