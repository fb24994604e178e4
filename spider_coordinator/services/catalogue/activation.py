"""Decides whether publishing a release goes on to activate its module, which holds for every environment."""

from collections.abc import Sequence
from typing import NamedTuple

from spider_coordinator.model.accounts import Organization
from spider_coordinator.model.advice import Advice
from spider_coordinator.model.catalogue import Catalogue


class Activation(NamedTuple):
    is_due: bool
    warnings: list[str]


def decide_activation(
    catalogue: Catalogue, organization: Organization, name: str, others: Sequence[str], spare_others: bool
) -> Activation:
    """`others` are the organization's environments that the release was not meant for."""
    if catalogue.is_active(organization.id, name):
        return Activation(False, [])
    releases = catalogue.modules[name].values()
    reached = ", ".join(each for each in others if any(release.standing.reaches(each) for release in releases))
    if not reached:
        return Activation(True, [])
    if spare_others:
        warning = (
            f"{name} stays inactive for {organization.name}, since activating it would let it run in {reached} too."
        )
        return Activation(False, [f"{warning} {Advice.ACTIVATE_ANYWAY(module=name)}"])
    return Activation(True, [f"{name} is now active in every environment of {organization.name}, so in {reached} too."])
