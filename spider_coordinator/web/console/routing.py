"""How pages and dialogs are declared, and what they answer with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode

from spider_coordinator.model.errors import Conflict
from spider_coordinator.web.api.access import Access, Needs
from spider_coordinator.web.api.routing import Route
from spider_coordinator.web.api.scopes import Scope
from spider_coordinator.web.console import ROOT

# What belongs to an organization has its environment in the address too, so that a link shows everyone the same.
ENVIRONMENT = "/orgs/{org}/{environment}"
Handler = Callable[..., Awaitable[Any]]


@dataclass(frozen=True)
class Page:
    """Its handler takes the visit, and the path's parameters except `org` and `environment`."""

    path: str
    handler: Handler
    needs: Needs
    is_dialog: bool
    scope: Scope | None = None


def _declare(path: str, like: Route | Access, is_dialog: bool, handler: Handler) -> Page:
    needs, scope = (like, None) if isinstance(like, Access) else (like.needs, like.scope)
    return Page(ROOT + path, handler, needs, is_dialog, scope)


def page(path: str, like: Route | Access) -> Callable[[Handler], Page]:
    """Declare a page for whoever may call that route. The handler gives a View, or a Redirect."""
    return partial(_declare, path, like, False)


def dialog(path: str, like: Route | Access) -> Callable[[Handler], Page]:
    """The handler gives a Form, and changes nothing. GET shows the form, and POST submits it."""
    return partial(_declare, path, like, True)


class View:
    """A template with its values. If one of them is `live`, the browser keeps the page up to date."""

    def __init__(self, template: str, title: str, /, **values: Any) -> None:
        self.template, self.values = template, values | {"title": title}


@dataclass(frozen=True)
class Redirect:
    """Sends the browser to an address, or with none back to the page that the form came from."""

    to: str | None = None
    flash: str = ""  # a message that the next page shows once
    cookies: dict[str, str] = field(default_factory=dict)  # an empty one is deleted


class Question(Conflict):
    """Has a form shown again with a question, which its user answers by sending it once more."""

    def __init__(self, text: str, button: str) -> None:
        super().__init__(text)
        self.button = button
        self.key = " ".join(text.split())  # A browser would change its line breaks.


def address(*parts: object, **query: object) -> str:
    """Return an address below the console's root. Empty values are left out of the query."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    path = "/".join(quote(str(part), safe="") for part in parts)
    return f"{ROOT}/{path}?{urlencode(given, doseq=True, quote_via=quote)}" if given else f"{ROOT}/{path}"
