"""Turns a coordinator's answer, or the lack of one, into a value or an error."""

from typing import Any

import aiohttp

from spider_client.errors import Conflict, NotFound, Refused, SpiderError, Unreachable
from spider_client.network import described

_REFUSALS = {404: NotFound, 409: Conflict}
_GATEWAY_STATUSES = (502, 503, 504)


async def read_json(response: aiohttp.ClientResponse, content_type: str | None = "application/json") -> Any:
    try:
        return None if response.status == 204 else await response.json(content_type=content_type)
    except ValueError:
        raise aiohttp.ContentTypeError(response.request_info, response.history, status=response.status) from None


async def require_success(response: aiohttp.ClientResponse) -> None:
    if response.content_type == "application/problem+json" and isinstance(
        problem := await read_json(response, None), dict
    ):
        kind = _REFUSALS.get(response.status, Refused)
        raise kind(str(problem.get("detail", response.reason)), response.status, problem.get("problems", ()))
    response.raise_for_status()


def error_for(error: aiohttp.ClientError | TimeoutError, url: str, ca_option: str) -> SpiderError:
    if isinstance(error, aiohttp.ClientResponseError):
        message = f"{url} answers with HTTP {error.status}, and not as a Spider coordinator does."
        if error.status in _GATEWAY_STATUSES:
            return Unreachable(message, may_have_arrived=True)
        return Refused(message, error.status) if error.status == 429 else SpiderError(message)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return SpiderError(f"{url}: {described(error, ca_option=ca_option)}.")
    if isinstance(error, aiohttp.ClientConnectorError):
        return Unreachable(f"No coordinator answers at {url}: {described(error)}.")
    was_connected = not isinstance(error, aiohttp.ConnectionTimeoutError)
    return Unreachable(f"The connection to {url} broke: {described(error, url)}.", may_have_arrived=was_connected)
