"""A browser's session: its token in a cookie, which other sites cannot have it use."""

from aiohttp import web

from spider_coordinator.model.errors import Forbidden

SESSION_COOKIE = "spider_session"


def from_elsewhere(request: web.Request) -> bool:
    """Whether a page of another origin may have caused the request. Another port of this host is another origin."""
    reads = request.method in ("GET", "HEAD")
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only over HTTPS and to loopback. But they name the origin of whatever is not a GET.
    if origin := request.headers.get("Origin"):
        return origin.partition("://")[2].lower() != request.host.lower()
    return not reads


def refuse_other_sites(request: web.Request) -> None:
    if from_elsewhere(request):
        raise Forbidden(
            "The request did not come from the console's own pages. If a proxy stands before the coordinator, it "
            "must pass on the headers Host, Origin and Sec-Fetch-Site."
        )


def session_token(request: web.Request) -> str:
    token = request.cookies.get(SESSION_COOKIE, "")
    if token:
        refuse_other_sites(request)
    return token
