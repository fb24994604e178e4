"""The routes for issues, their notices, the audit trail and metrics."""

from typing import Annotated, Literal

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from spider_coordinator.model.paging import Page
from spider_coordinator.model.permissions import Permission
from spider_coordinator.model.requests import ANY_CASE, Text
from spider_coordinator.services.accounts.audit import AuditEntry
from spider_coordinator.services.issues.channels import Notices
from spider_coordinator.web.api.access import Access
from spider_coordinator.web.api.routing import API, ORGANIZATION, Call, Paged, route
from spider_coordinator.web.api.scopes import Scope
from spider_sdk.hooks import Issue


class WhichIssues(Paged):
    status: Annotated[Literal["Open", "Resolved", "All"], ANY_CASE] = "Open"


class WhoseActions(Paged):
    user: Text | None = None


@route("list_issues", "GET", f"{API}/issues", Access.SUPPORT)
async def list_issues(call: Call, query: WhichIssues) -> Page[Issue]:
    """List issues, newest first; by default the open ones."""
    is_open = None if query.status == "All" else query.status == "Open"
    return await call.coordinator.issues.list_all(is_open, query.cursor, query.limit)


@route("show_notices", "GET", f"{API}/notices", Access.SUPPORT)
async def show_notices(call: Call) -> Notices:
    """Show who is told of issues."""
    return await call.coordinator.issues.notices()


@route("set_notices", "PUT", f"{API}/notices", Access.SUPPORT)
async def set_notices(call: Call, body: Notices) -> Notices:
    """Set who is told of issues."""
    return await call.coordinator.issues.set_notices(body)


@route("list_server_audit", "GET", f"{API}/audit", Access.ADMINISTRATOR)
async def list_server_audit(call: Call, query: WhoseActions) -> Page[AuditEntry]:
    """List every change that a user has made, newest first."""
    return await call.coordinator.audit.list_all(None, query.user, query.cursor, query.limit)


@route("list_audit", "GET", f"{ORGANIZATION}/audit", Permission.MANAGE_ORGANIZATION, scope=Scope.ALL)
async def list_audit(call: Call, query: WhoseActions) -> Page[AuditEntry]:
    """List the changes that users have made in the organization, newest first."""
    return await call.coordinator.audit.list_all(call.organization.id, query.user, query.cursor, query.limit)


@route("show_metrics", "GET", "/metrics", Access.METRICS)
async def show_metrics(call: Call) -> web.Response:
    """Metrics, in Prometheus's text format."""
    text = await call.coordinator.metrics.exposition()
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})
