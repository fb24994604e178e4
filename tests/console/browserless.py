"""Fills in a form from its HTML, and sends it as a browser without scripts would."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urlencode

from tests.console.showroom import PLACE, visit


class Dialog(HTMLParser):
    """`values` has what each control would send, by its name."""

    def __init__(self, api, answer):
        super().__init__()
        self.api, self.answer, self.values = api, answer, {}
        self._open, self._in_template, self._in_form = None, False, False
        self.feed(answer.content.decode())

    @classmethod
    def open(cls, api, address):
        return cls(api, visit(api, address if address[0] == "/" else f"{PLACE}/{address}"))

    def send(self, changes=None):
        data = urlencode(self.values | (changes or {}), doseq=True).replace("%0A", "%0D%0A")
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return Dialog(self.api, visit(self.api, self.action, "POST", data=data, headers=kind))

    @property
    def location(self):
        assert self.answer.status == 303, self.alerts
        return self.answer.headers["Location"]

    @property
    def alerts(self):
        found = re.findall(r'role="alert"[^>]*>(.*?)</(?:p|div)>', self.answer.content.decode(), re.DOTALL)
        return [html.unescape(re.sub(r"<[^>]*>", "", each)) for each in found]

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._in_template |= tag == "template"
        if tag == "form" and "data-most-file-bytes" in given:
            self.action, self._in_form = given["action"], True
        elif self._in_template or not self._in_form:
            pass
        elif tag in ("select", "textarea"):
            self._open, self.values[given["name"]] = (tag, given["name"]), [] if tag == "select" else [""]
        elif tag == "option" and ("selected" in given or not self.values[self._open[1]]):
            self.values[self._open[1]] = [given["value"]]
        elif tag == "input" and (given["type"] not in ("checkbox", "radio") or "checked" in given):
            self.values.setdefault(given["name"], []).append(given.get("value", ""))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [data.replace("\r\n", "\n").removeprefix("\n")]

    def handle_endtag(self, tag):
        self._in_template &= tag != "template"
        self._in_form &= tag != "form"
        if tag in ("select", "textarea"):
            self._open = None
