"""Who may do what."""

from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType

from pydantic import Field

from spider_coordinator.model.errors import Forbidden
from spider_coordinator.model.requests import Request, Text


class Permission(StrEnum):
    VIEW = "View"
    VIEW_DATA = "View data"
    START_RUNS = "Start runs"
    RUN_ACTIONS = "Resolve issues and run actions"
    EDIT_VARIABLES = "Edit variables"
    DESIGN = "Design processes"
    MANAGE_CONNECTIONS = "Manage connections"
    MANAGE_RESOURCES = "Manage collections, counters, queues and triggers"
    FILL_IN_FORMS = "Fill in forms"
    MANAGE_ORGANIZATION = "Manage organization"
    SEND_MESSAGES = "Send messages"


# The role form, the command's help and docs/access.md all show these texts. See scripts/write_key_tables.py.
ALLOWS = MappingProxyType(
    {
        Permission.VIEW: "Reading runs with their variables, logs and files; processes, triggers and modules; tasks "
        "that are not for other users; agents and pools; and the names of connections, collections, counters and "
        "queues, but not what they hold",
        Permission.VIEW_DATA: "Reading the items of collections, the values of counters and of kept messages, and the "
        "entries of queues. "
        "With `View`, also what a trigger run has fired on, except a webhook's headers",
        Permission.START_RUNS: "Listing and starting processes, uploading files for them, `Start now` and "
        "`Reschedule`. A role may limit it to some processes. Following the run takes `View`",
        Permission.RUN_ACTIONS: "Retry, retry of a node, retry from here, and abort. It does not show issues",
        Permission.EDIT_VARIABLES: "Editing a failed run's variables, and uploading files for them. A retry from here "
        "that restores variables needs it too",
        Permission.DESIGN: "Reading processes and modules; checking, saving and publishing processes, and changing "
        "their demands. Running a draft takes `Start runs` too",
        Permission.MANAGE_CONNECTIONS: "Making, renaming and deleting connections, setting their settings, and seeing "
        "those that are not secret",
        Permission.MANAGE_RESOURCES: "Seeing and changing those and their contents; pausing and firing triggers, and "
        "seeing their secret addresses; seeing and removing kept messages. With `View`, also all that a trigger run "
        "has fired on",
        Permission.FILL_IN_FORMS: "Seeing, taking, passing on and submitting the tasks that are not for other users, "
        "with their files",
        Permission.MANAGE_ORGANIZATION: "Managing the organization's settings, environments, roles, members, and own "
        "pools and agents, so its holder can give themselves any other permission. Cancelling a node, purging runs, "
        "activating modules, and reading the audit trail. With `View`, also seeing other users' tasks, "
        "and with `Fill in forms` too, assigning them",
        Permission.SEND_MESSAGES: "Sending messages of any name, in any environment, and uploading files for them. "
        "Listing them takes `View`",
    }
)
# Any one of these reads what collections, counters and queues hold.
READ_DATA = (Permission.VIEW_DATA, Permission.MANAGE_RESOURCES)
# This never grows. A database that has no note of its permissions knows these, and their abbreviations stay theirs.
FIRST_RELEASED = (
    *(Permission.VIEW, Permission.START_RUNS, Permission.RUN_ACTIONS, Permission.EDIT_VARIABLES, Permission.DESIGN),
    *(Permission.MANAGE_CONNECTIONS, Permission.MANAGE_RESOURCES, Permission.FILL_IN_FORMS),
    Permission.MANAGE_ORGANIZATION,
)


class ServerRole(StrEnum):
    ADMINISTRATOR = "administrator"
    SUPPORT = "support"


class Grants(Request):
    """What a role allows."""

    permissions: list[Permission] = Field(max_length=50)
    processes: list[Text] | None = Field(
        default=None, max_length=1000, description="The processes that `Start runs` is for; null for all"
    )


ADMINISTRATOR_ROLE = "Administrator"
FIRST_ROLES = {
    ADMINISTRATOR_ROLE: Grants(permissions=list(Permission)),
    "Designer": Grants(permissions=[Permission.VIEW, Permission.START_RUNS, Permission.DESIGN]),
    "Operator": Grants(
        permissions=[
            *(Permission.VIEW, Permission.START_RUNS, Permission.RUN_ACTIONS),
            *(Permission.EDIT_VARIABLES, Permission.FILL_IN_FORMS, Permission.SEND_MESSAGES),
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
    roles: dict[str, set[str]] = field(default_factory=dict)  # Their names are in lower case.

    def roles_in(self, organization_id: str) -> set[str]:
        return self.roles.get(organization_id, set())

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

    def reads_data(self, organization_id: str) -> bool:
        return any(self.may(each, organization_id) for each in READ_DATA)

    def sees_all_tasks(self, organization_id: str) -> bool:
        return self.may(Permission.MANAGE_ORGANIZATION, organization_id) and self.may(Permission.VIEW, organization_id)

    def processes_to_start(self, organization_id: str) -> set[str] | None:
        """Return the names of the processes that the user may start, or None if that is all of them."""
        theirs = self.grants.get(organization_id, ())
        limits = [grants.processes for grants in theirs if Permission.START_RUNS in grants.permissions]
        return None if self.is_administrator or None in limits else {name for names in limits for name in names or ()}

    def sees_fleet_of(self, organization_id: str | None) -> bool:
        """Whether the user may see an organization's agents and pools or, for None, the shared ones."""
        theirs = [organization_id] if organization_id else self.grants
        seeing = (Permission.VIEW, Permission.MANAGE_ORGANIZATION)
        return self.server_role is not None or any(self.may(each, one) for each in seeing for one in theirs)
