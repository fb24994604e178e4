"""Who may change what runs in an environment. It is asked inside the transaction, where protection cannot change."""

from typing import NamedTuple

from spider_coordinator.model.accounts import Environment
from spider_coordinator.model.errors import Forbidden
from spider_coordinator.model.permissions import Permission, Principal


class Rights(NamedTuple):
    """Without a user, the coordinator itself is acting."""

    user: Principal | None = None
    organization_id: str = ""

    def why_passed_over(self, environment: Environment) -> str | None:
        """Say why a change that names no environment does not reach this one."""
        if environment.protected:
            return "it is protected"
        return None if self._may(Permission.DESIGN, environment) else "your role is not for it"

    @property
    def designs_everywhere(self) -> bool:
        return self.user is None or self.user.environments_with(self.organization_id, Permission.DESIGN) is None

    def may_promote(self, environment: Environment) -> bool:
        return self._may(Permission.PROMOTE, environment) or self.may_change(environment)

    def may_change(self, environment: Environment) -> bool:
        return self._may(Permission.PROMOTE if environment.protected else Permission.DESIGN, environment)

    def require_promote(self, environment: Environment) -> None:
        if not self._may(Permission.PROMOTE, environment):
            self.require_change(environment)

    def require_change(self, environment: Environment) -> None:
        if self.user and not environment.protected:
            self.user.require(Permission.DESIGN, self.organization_id, environment=environment.name)
        elif self.user and not self._may(Permission.PROMOTE, environment):
            raise Forbidden(
                f"{environment.name} is protected, and user '{self.user.name}' lacks the permission "
                f"'{Permission.PROMOTE}' there."
            )

    def _may(self, permission: Permission, environment: Environment) -> bool:
        return self.user is None or self.user.may(permission, self.organization_id, environment=environment.name)


UNLIMITED = Rights()
