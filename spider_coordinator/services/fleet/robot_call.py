"""The built-in way to have a robot scheduled: one HTTP call, as the settings describe it."""

import html
import json
import re
import urllib.request
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from urllib.parse import quote, urlsplit

from spider_coordinator.model.errors import CannotStart
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.model.times import shown_moment
from spider_coordinator.services.calling_out import call_out, own_authorities
from spider_sdk.contracts.suggestions import hint
from spider_sdk.hooks import MissingRobot, hookimpl

_PLACE = re.compile(r"\{(\w+)\}")
_in_address = partial(quote, safe="")
# By how the content type ends.
_ESCAPES: dict[str, Callable[[str], str]] = {
    "json": lambda text: json.dumps(text)[1:-1],
    "xml": html.escape,
    "x-www-form-urlencoded": _in_address,
}


class RobotCall:
    def __init__(self, url: str, settings: CoordinatorSettings) -> None:
        self._url, self._method, self._body = url, settings.robot_method, settings.robot_body
        given = {name.title(): value.get_secret_value() for name, value in settings.robot_headers.items()}
        self._headers = {"Content-Type": "application/json"} | given
        kind = self._headers["Content-Type"].partition(";")[0].strip().lower()
        self._escape = next((escape for ending, escape in _ESCAPES.items() if kind.endswith(ending)), str)
        self._authorities = own_authorities(settings)
        self._check()

    @hookimpl
    def spider_restore_robot(self, robot: MissingRobot) -> None:
        times = {name: shown_moment(getattr(robot, name).timestamp()) for name in ("last_start", "start_at")}
        values: dict[str, str] = asdict(robot) | times

        def filled(template: str, escape: Callable[[str], str]) -> str:
            return _PLACE.sub(lambda place: escape(values[place[1]]), template)

        body = json.dumps(values) if self._body is None else filled(self._body, self._escape)
        data = None if self._method == "GET" else body.encode()
        request = urllib.request.Request(filled(self._url, _in_address), data, self._headers, method=self._method)
        call_out(request, self._authorities)

    def _check(self) -> None:
        if not re.fullmatch(r"https?://[^/@{}]+(/[!-~]*)?", self._url) or not _has_host(self._url):
            raise CannotStart(
                "SPIDER_ROBOT_URL must be like https://HOST/PATH, with no space or accent. A login goes into "
                "SPIDER_ROBOT_HEADERS."
            )
        known = [field.name for field in fields(MissingRobot)]
        for variable, template in (("SPIDER_ROBOT_URL", self._url), ("SPIDER_ROBOT_BODY", self._body or "")):
            for name in _PLACE.findall(template):
                if name not in known:
                    advice = hint(name, known) or f" There are: {', '.join(known)}."
                    raise CannotStart(f"{variable} has {{{name}}}, which is not a value of a robot.{advice}")
        for name, value in self._headers.items():
            if not (re.fullmatch(r"[\w-]+", name, re.ASCII) and value.isascii() and value.isprintable()):
                raise CannotStart(f"The header {name!a} in SPIDER_ROBOT_HEADERS holds a character that none can have.")


def _has_host(url: str) -> bool:
    try:
        return bool(urlsplit(url).hostname) and urlsplit(url).port != 0
    except ValueError:
        return False
