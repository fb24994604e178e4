"""Organizations and credentials."""

from dataclasses import dataclass
from enum import StrEnum

from spider_sdk.contracts.values import storable
from spider_sdk.contracts.work import Screenshots


@dataclass(frozen=True)
class Organization:
    id: str
    name: str
    screenshots: Screenshots = "on-failure"
    support_email: str | None = None


class CredentialKind(StrEnum):
    USER = "user"
    METRICS = "metrics"
    POOL = "pool"
    AGENT = "agent"


@dataclass(frozen=True)
class Credential:
    id: str
    kind: CredentialKind
    digest: str
    name: str
    created_at: float
    expires_at: float | None = None
    user_id: str | None = None
    pool_id: str | None = None
    agent_id: str | None = None


def user_names(given: str | list[str]) -> list[str]:
    """Return the `users` of a form, spelt as the names of accounts are."""
    return sorted({storable(name).strip().lower() for name in ([given] if isinstance(given, str) else given)})
