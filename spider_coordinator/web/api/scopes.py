"""How a route's environment is found, which decides whether a role for some environments only counts there."""

from enum import Enum
from types import MappingProxyType

from spider_coordinator.model.permissions import ANYWHERE, Place


class Scope(Enum):
    """The values are what the OpenAPI document says of a role that is given for some environments only."""

    RUN = "in the run's environment"
    TASK = "in the task's environment"
    MESSAGE = "in the message's environment"
    ENTRY = "in the entry's environment"
    # The `environment` of the path, query or body. If that may be left out and is, this is as ALL.
    NAMED = "in the environment that the request names"
    # It spans environments, so the handler keeps to `call.environments`. If the request names one, that is checked too.
    EACH = "in at least one environment; it reaches only those"
    # It holds nothing of any environment and changes none, as a draft or the list of modules.
    ANY = "in at least one environment"
    # It changes every environment, or the organization itself.
    ALL = "in all environments"


_BY_PATH = MappingProxyType(
    {
        "/runs/{id}": Scope.RUN,
        "/tasks/{id}": Scope.TASK,
        "/messages/{id}": Scope.MESSAGE,
        "/entries/{id}": Scope.ENTRY,
        "/{environment}": Scope.NAMED,
    }
)


def widest_place(scope: Scope | None) -> Place:
    """Where a user must have a route's permission for any request to it to be let in."""
    return None if scope in (Scope.ALL, None) else ANYWHERE


def scope_in(path: str) -> Scope | None:
    return next((scope for part, scope in _BY_PATH.items() if part in path), None)
