"""The routes that promote and archive a process."""

from spider_coordinator.model.permissions import Permission
from spider_coordinator.services.processes.promotion import Promote, Promotion
from spider_coordinator.services.processes.views import ChangedProcess
from spider_coordinator.web.api.process_routes import PROCESS, rights_of
from spider_coordinator.web.api.routing import Call, route
from spider_coordinator.web.api.scopes import Scope


@route("promote_process", "POST", f"{PROCESS}/promote", Permission.PROMOTE, Permission.DESIGN, scope=Scope.NAMED)
async def promote_process(call: Call, name: str, body: Promote) -> Promotion:
    """Put any published version in force in an environment. A protected one needs `Promote processes`."""
    return await call.coordinator.promotions.promote(call.organization, name, body, rights_of(call))


@route("archive_process", "POST", f"{PROCESS}/archive", Permission.DESIGN, scope=Scope.ALL)
async def archive_process(call: Call, name: str) -> ChangedProcess:
    """Keep a process from starting. If a protected environment has it, this needs `Promote processes` too."""
    return await call.coordinator.archive.set_archived(call.organization, name, True, rights_of(call))


@route("unarchive_process", "POST", f"{PROCESS}/unarchive", Permission.DESIGN, scope=Scope.ALL)
async def unarchive_process(call: Call, name: str) -> ChangedProcess:
    """Put an archived process and its triggers in force again. It needs what archiving needs."""
    return await call.coordinator.archive.set_archived(call.organization, name, False, rights_of(call))
