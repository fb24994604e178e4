"""One proxy and one set of trusted certificates, for the socket, the transfers and the installs."""

import errno
import os
from pathlib import Path
from typing import TYPE_CHECKING

import aiohttp

from spider_agent.trust import Trust

if TYPE_CHECKING:  # Commands use this file too, and start faster without the settings.
    from spider_agent.settings import AgentSettings

LOOPBACK = ("127.0.0.1", "localhost", "::1")
# OpenSSL's X509_V_ERR codes, and Windows's CERT_E_EXPIRED and CERT_E_CN_NO_MATCH.
_OUT_OF_DATE, _WRONG_NAME = (9, 10, 0x800B0101), (62, 64, 0x800B010F)


class Network:
    def __init__(self, settings: "AgentSettings") -> None:
        self._proxy = str(settings.proxy) if settings.proxy else None
        self.trust = Trust(settings.ca_file)

    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self.trust.context()),
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=120),
        )

    def uv_variables(self, folder: Path) -> dict[str, str]:
        """Return the variables that give uv the proxy and the certificates. This may write a bundle to the folder."""
        proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), self._proxy) if self._proxy else {}
        return proxies | self.trust.uv_variables(folder)


def described(error: BaseException, url: str = "") -> str:
    """Say why a connection failed and, where that is known, what to do about it."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return _distrust(error)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answers HTTP {error.status}"  # its own text would show the proxy's password
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"the proxy at {error.host}:{error.port} does not answer"
    if isinstance(error, aiohttp.ClientConnectorSSLError):
        reason = getattr(error.os_error, "reason", error.os_error)
        return f"it does not agree on TLS ({reason}); if it has no certificate, write its address with http://"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the name {error.host} cannot be looked up ({error.strerror})"
    if isinstance(error, aiohttp.ClientConnectorError):
        if not isinstance(error.os_error, ConnectionRefusedError):
            return os.strerror(error.errno) if error.errno else str(error)
        elsewhere = "" if error.host in LOOPBACK else "; other machines reach a coordinator only if it has --host"
        return f"nothing listens on port {error.port}{elsewhere}"
    if isinstance(error, aiohttp.ServerDisconnectedError) or getattr(error, "errno", None) == errno.ECONNRESET:
        scheme = "; if it has a certificate, write its address with https://" if url.startswith("http:") else ""
        return f"it closed the connection without an answer{scheme}"
    return str(error) or ("it timed out" if isinstance(error, TimeoutError) else type(error).__name__)


def _distrust(error: aiohttp.ClientConnectorCertificateError) -> str:
    code = getattr(error.certificate_error, "verify_code", None)
    cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
    if code in _WRONG_NAME:
        return f"its certificate is not for {error.host}; use a name that is among its subject alternative names"
    if code in _OUT_OF_DATE:
        return f"its certificate is not valid now ({cause}); renew it, or set this machine's clock"
    return f"its certificate is not trusted ({cause}); if your own authority signed it, give that with --ca-file"
