"""Where people reach the console, for links that are read outside it."""

from dataclasses import dataclass
from urllib.parse import quote


@dataclass
class Addresses:
    origin: str  # This is the setting `public_url`, or else where the coordinator listens.

    def page(self, organization: str, environment: str, *parts: str) -> str:
        path = "/".join(quote(part, safe="") for part in ("orgs", organization, environment, *parts))
        return f"{self.origin.rstrip('/')}/console/{path}"
