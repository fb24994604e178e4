"""Connections as people set and see them. A secret goes in, and never comes out."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.catalogue import Catalogue
from spider_coordinator.model.errors import Conflict, Invalid, NotFound, TooLarge
from spider_coordinator.model.requests import Request, Text
from spider_coordinator.services.accounts.organizations import environment_named
from spider_coordinator.services.resources import connection_settings, operations
from spider_coordinator.services.resources.connection_settings import Settings
from spider_coordinator.services.resources.operations import Named, ResourceView
from spider_coordinator.services.unit_of_work import UnitOfWork
from spider_coordinator.store import Connection, resources
from spider_coordinator.store.keyring import CannotUnseal, Keyring
from spider_coordinator.store.resources import Part, Resource
from spider_sdk.contracts.manifest import ConnectionKind
from spider_sdk.contracts.model import Contract
from spider_sdk.contracts.resources import ResourceKind
from spider_sdk.contracts.suggestions import hint
from spider_sdk.contracts.values import BadValue, encode_value, shown_size

_MOST_BYTES = 256 << 10


class NewConnection(Named):
    kind: Text


class SetSettings(Request):
    kind: Text | None = Field(default=None, description="Needed if there is no such connection yet")
    settings: dict[str, Any] = Field(description="A secret that is left out stays as it is; null removes it")


class SettingsView(Contract):
    settings: dict[str, Any] = Field(description="Without the secrets; empty unless the user manages connections")
    secrets: list[str] = Field(description="The names of the secrets that are set")
    problem: str | None = None


class ConnectionView(ResourceView):
    kind: str
    environments: dict[str, SettingsView | None] = Field(description="Null where it has no settings")


class KindView(ConnectionKind):
    name: str
    secrets: list[str]


def declared_kinds(catalogue: Catalogue) -> dict[str, list[ConnectionKind]]:
    """By name, as the highest release of each major declares them; the highest major of a module first."""
    found: dict[str, list[ConnectionKind]] = {}
    for versions in catalogue.modules.values():
        for release in reversed({version.major: release for version, release in versions.items()}.values()):
            for name, kind in catalogue.manifests.of(release).connections.items():
                found.setdefault(name, []).append(kind)
    return dict(sorted(found.items()))


def _secret_names(kinds: list[ConnectionKind]) -> set[str]:
    return set[str]().union(*map(connection_settings.secret_names, kinds))


def list_kinds(catalogue: Catalogue) -> list[KindView]:
    return [
        KindView(name=name, secrets=sorted(_secret_names(kinds)), **dict(kinds[0]))
        for name, kinds in declared_kinds(catalogue).items()
    ]


def _kinds_named(catalogue: Catalogue, name: str) -> list[ConnectionKind]:
    known = declared_kinds(catalogue)
    if name not in known:
        raise Invalid(f"No published module has a kind of connection '{name}'.{hint(name, known)}")
    return known[name]


def view(
    connection: Connection, catalogue: Catalogue, keyring: Keyring, resource: Resource, in_full: bool
) -> ConnectionView:
    sealed, kind = resources.sealed_settings(connection, resource.id), resource.options["kind"]
    declared = _secret_names(declared_kinds(catalogue).get(kind, []))

    def of(part: Part) -> SettingsView | None:
        if part.environment not in sealed:
            return None
        try:
            found = connection_settings.unseal(keyring, part, sealed[part.environment])
        except CannotUnseal as error:
            return SettingsView(settings={}, secrets=[], problem=str(error))
        secret = declared.union(found.secret) & found.values.keys()
        shown = {name: value for name, value in found.values.items() if in_full and name not in secret}
        return SettingsView(settings=shown, secrets=sorted(secret))

    environments = {part.environment: of(part) for part in operations.parts(connection, resource)}
    return ConnectionView(**operations.view(connection, resource), kind=kind, environments=environments)


def create(unit: UnitOfWork, organization: Organization, name: str, kind: str) -> Resource:
    _kinds_named(unit.roster.catalogue, kind)
    return operations.create(unit, organization, ResourceKind.CONNECTION, name, {"kind": kind})


def set_settings(
    unit: UnitOfWork, organization: Organization, name: str, environment: str, request: SetSettings
) -> Resource:
    resource = resources.named(unit.connection, organization.id, ResourceKind.CONNECTION, name)
    if resource is None and request.kind:
        try:
            resource = create(unit, organization, operations.check_resource_name(name), request.kind)
        except ValueError as error:
            raise Invalid(f"The connection's name is not valid: {error}.") from None
    if resource is None:
        lacking = operations.lacking(unit.connection, organization.id, ResourceKind.CONNECTION, name)
        raise NotFound(f"{lacking} To make it, give its kind.")
    kind = resource.options["kind"]
    if request.kind not in (None, kind):
        raise Conflict(f"Connection '{resource.name}' is of kind {kind}, not {request.kind}. A kind never changes.")
    part, earlier = Part(resource.id, environment_named(unit.connection, organization, environment)), Settings()
    with suppress(KeyError, CannotUnseal):
        earlier = connection_settings.unseal(
            unit.keyring, part, resources.sealed_settings(unit.connection, resource.id)[part.environment]
        )
    merged = _merged(earlier, request.settings, _kinds_named(unit.roster.catalogue, kind), kind)
    try:
        if len(encode_value("settings", merged.values, unit.limits.values)) > _MOST_BYTES:
            raise TooLarge(f"A connection's settings take at most {shown_size(_MOST_BYTES)}.")
    except BadValue as error:
        raise Invalid(str(error)) from None
    resources.set_sealed_settings(unit.connection, part, connection_settings.seal(unit.keyring, part, merged))
    return resource


def _merged(earlier: Settings, given: dict[str, Any], kinds: list[ConnectionKind], kind_name: str) -> Settings:
    secret, names = (
        _secret_names(kinds).union(earlier.secret),
        {name for kind in kinds for name in kind.settings["properties"]},
    )
    values = {name: value for name, value in earlier.values.items() if name in secret & names} | given
    values = {name: value for name, value in values.items() if value is not None or name not in secret}
    merged = Settings(values=values, secret=sorted(secret & values.keys()))
    unknown = [
        f"{name[:100]}: there is no such setting.{hint(name, names)}" for name in sorted(given.keys() - names)[:20]
    ]
    # Nodes on either of two majors may use it, so it is enough that one of them can.
    if lines := unknown + min((connection_settings.problems_of(merged, kind) for kind in kinds), key=len):
        raise Invalid("\n".join([f"The settings are not valid for kind {kind_name}", *lines]))
    return merged
