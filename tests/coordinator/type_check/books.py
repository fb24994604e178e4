"""A module with the kinds of type that authors declare, and the check of a file against it."""

import json
import textwrap
from decimal import Decimal
from functools import cache

from pydantic import BaseModel, ConfigDict

from spider_coordinator.language.check import CheckContext, check, outline
from spider_coordinator.model.catalogue import Catalogue, Manifests
from spider_coordinator.model.limits import Limits
from spider_coordinator.model.releases import BUILT_IN, Release
from spider_coordinator.services.catalogue.bundled import bundled_manifest, bundled_names
from spider_sdk import File, Module, Poll

LIMITS = Limits()
module = Module()


class Line(BaseModel):
    sku: str
    count: int
    price: Decimal
    note: str | None = None


class Customer(BaseModel):
    name: str
    parent: "Customer | None" = None


class Invoice(BaseModel):
    number: str
    total: Decimal
    pages: int
    paid: bool
    due: str | None
    customer: Customer
    lines: list[Line]
    labels: dict[str, str]
    scan: File


class Read(BaseModel):
    invoice: Invoice
    total: Decimal
    note: str | None


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")
    sku: str
    count: int = 1


@module.activity
def read() -> Read: ...


@module.activity
def loose() -> list[Loose]: ...


@module.activity
def book(
    text: str = "",
    count: int = 0,
    amount: Decimal = Decimal(0),
    remark: str | None = None,
    entries: list[Entry] | None = None,
    scan: File | None = None,
) -> int: ...


@module.trigger
def arrived() -> Poll[Invoice]: ...


def with_module(name, described, version="1.0.0"):
    """Return a release's manifest for a module that is only imported."""
    callables = {
        "activities": {each.name: each._describe() for each in described.spider_activities()},
        "triggers": {each.name: each._describe() for each in described.spider_triggers()},
    }
    return bundled_manifest(BUILT_IN).model_copy(update={"name": name, "version": version} | callables)


def catalogue_with(*manifests):
    bundled = [bundled_manifest(name) for name in {BUILT_IN, *bundled_names()}]
    releases = {
        Release(each.name + each.version, each.name, each.version, "", "", 0): each for each in (*bundled, *manifests)
    }
    return Catalogue(releases, frozenset(), Manifests(releases.__getitem__))


CALLED = {
    "vat": """
        process: vat
        parameters: {total: {type: string}}
        outputs: {amount: "${vat}", details: {rate: 21}}
        nodes: [{id: vat, set: {vat: "${round(decimal(total) * decimal('0.21'), 2)}"}}]
    """,
    "ping": """
        {process: ping, outputs: {n: "${n}"}, nodes: [{id: a, call: {process: pong}, outputs: {n: n}}]}
    """,
    "pong": """
        {process: pong, outputs: {n: "${n}"}, nodes: [{id: a, call: {process: ping}, outputs: {n: n}}]}
    """,
}


@cache
def context():
    plans = {name: outline(textwrap.dedent(source), "yaml", LIMITS) for name, source in CALLED.items()}
    return CheckContext(catalogue_with(with_module("books", module)), plan_of=plans.get)


def warnings(source, limits=LIMITS):
    """Return the warnings of a file without errors, which is given as YAML or as its tree."""
    text, file_format = (source, "yaml") if isinstance(source, str) else (json.dumps(source), "json")
    verdict = check(text, file_format, context(), limits)
    assert verdict.plan, verdict.problems
    return verdict.problems
