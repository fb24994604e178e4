"""The built-in ways to tell people of an issue. Both are plugins like any other, and both are off by default."""

import re
import smtplib
import ssl
import urllib.request
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Annotated, Any
from urllib.parse import unquote

import truststore
from pydantic import Field, HttpUrl, field_validator
from pydantic_core import to_json

from spider_coordinator.model.errors import CannotStart
from spider_coordinator.model.requests import Request
from spider_coordinator.model.settings import CoordinatorSettings
from spider_coordinator.store import Connection, accounts, server_values
from spider_coordinator.store.database import Database
from spider_sdk.contracts.certificates import BadCaFile, also_trusting, read_ca_file
from spider_sdk.contracts.model import otherwise
from spider_sdk.hooks import Issue, hookimpl

_TIMEOUT_SECONDS = 15


class Notices(Request):
    webhook: Annotated[HttpUrl, otherwise("write a whole address, with https:// or http://")] | None = Field(
        default=None, description="Gets a POST of each issue that opens or resolves"
    )
    mail: bool = Field(default=False, description="Whether each is mailed to its organization's support address")

    @field_validator("webhook")
    @classmethod
    def _without_login(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.username:
            raise ValueError("the address cannot hold a user name; put a secret in its path or query instead")
        return url


def read_notices(connection: Connection) -> Notices:
    return Notices.model_validate_json(server_values.get(connection, "notices") or "{}")


def write_notices(connection: Connection, notices: Notices) -> Notices:
    server_values.put(connection, "notices", notices.model_dump_json())
    return notices


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        """Following a redirect would turn the POST into a GET, and lose the notice without a word."""


def own_authorities(settings: CoordinatorSettings) -> list[str]:
    """Return the certificate authorities that outgoing calls trust besides the system's."""
    try:
        return read_ca_file(settings.ca_file)
    except BadCaFile as error:
        raise CannotStart(str(error)) from None


def _tls_context(authorities: list[str]) -> ssl.SSLContext:
    """Each call gets its own, since truststore lets one handshake at a time use a context."""
    return also_trusting(truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT), authorities)


def call_out(request: urllib.request.Request, authorities: list[str]) -> None:
    """Raises unless the answer is a success."""
    https = urllib.request.HTTPSHandler(context=_tls_context(authorities))
    urllib.request.build_opener(_NoRedirects, https).open(request, timeout=_TIMEOUT_SECONDS).close()


class Webhook:
    def __init__(self, database: Database, settings: CoordinatorSettings) -> None:
        self._database, self._authorities = database, own_authorities(settings)

    @hookimpl
    def spider_issue_changed(self, issue: Issue) -> None:
        with self._database.reading() as connection:
            url = read_notices(connection).webhook
        if url:
            request = urllib.request.Request(str(url), to_json(issue), {"Content-Type": "application/json"})
            call_out(request, self._authorities)


class MailServer:
    def __init__(self, settings: CoordinatorSettings) -> None:
        self._url, self._sender = settings.smtp_url, settings.mail_from
        self._authorities = own_authorities(settings)

    def send(self, recipient: str, subject: str, text: str) -> None:
        """This blocks. The subject may be anyone's text."""
        message = EmailMessage(policy.default.clone(cte_type="7bit", refold_source="none"))
        message["From"], message["To"], message["Date"] = self._sender, recipient, formatdate()
        message["Message-ID"], message["Auto-Submitted"] = make_msgid(domain="spider.invalid"), "auto-generated"
        subject = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", subject).split())
        if "=?" in subject:  # Assigning it would decode what looks like an encoded word, which can hold a line break.
            message.set_raw("Subject", Header(subject, "utf-8", header_name="Subject").encode())
        else:
            message["Subject"] = subject
        message.set_content(text)
        self._deliver(message)

    def _deliver(self, message: EmailMessage) -> None:
        url = self._url
        if url is None:
            raise ValueError("mail is turned on, but SPIDER_SMTP_URL is not set")
        host, context = url.host or "", _tls_context(self._authorities)
        if url.scheme == "smtps":
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, timeout=_TIMEOUT_SECONDS, context=context)
        else:
            server = smtplib.SMTP(host, url.port or (25 if url.scheme == "smtp" else 587), timeout=_TIMEOUT_SECONDS)
        with server:
            if url.scheme == "smtp+starttls":
                server.starttls(context=context)
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(message)


class Mail:
    def __init__(self, database: Database, settings: CoordinatorSettings) -> None:
        self._database, self._server = database, MailServer(settings)

    @hookimpl
    def spider_issue_changed(self, issue: Issue) -> None:
        with self._database.reading() as connection:
            wanted = read_notices(connection).mail and issue.organization
            organization = accounts.get_organization(connection, wanted) if wanted else None
        if organization and organization.support_email:
            about = f"Run {issue.run_id}" if issue.run_id else f"Agent {issue.agent_id}"
            text = f"{issue.title}\n\n{issue.message}\n\n{about}, in {issue.organization}\n"
            self._server.send(organization.support_email, f"{issue.status}: {issue.title}", text)
