"""The kinds of node. Each file defines one: its keys, how it is read into a step, and how that step is checked."""

from types import MappingProxyType

from spider_coordinator.language.nodes import activity, form, gateway, start_run, subprocess, wait

_KINDS = (activity.KIND, gateway.KIND, subprocess.KIND, wait.KIND, start_run.KIND, form.KIND)
NODE_KINDS = MappingProxyType({kind.key.name: kind for kind in _KINDS})
