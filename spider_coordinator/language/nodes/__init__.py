"""The kinds of node. Each file defines one: its keys, how it is read into a step, and how that step is checked."""

from types import MappingProxyType

from spider_coordinator.language.nodes import (
    activity,
    call,
    fail,
    form,
    gateway,
    send,
    set_variables,
    start_run,
    subprocess,
    wait,
)

_KINDS = tuple(
    each.KIND for each in (activity, gateway, subprocess, wait, start_run, form, call, send, set_variables, fail)
)
NODE_KINDS = MappingProxyType({kind.key.name: kind for kind in _KINDS})
