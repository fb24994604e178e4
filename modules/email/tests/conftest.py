import logging
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import trustme
from spider_module_email.folders import Envelope
from spider_module_email.parsing import take_apart

from .mail_samples import ARRIVED
from .mail_servers import Dovecot, Smtp


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    ctx = SimpleNamespace(folder=tmp_path_factory.mktemp("work"), log=logging.getLogger("test"))

    def read(data):
        data = data.encode() if isinstance(data, str) else data
        data = data.replace(b"\n", b"\r\n")
        message = take_apart(ctx, Envelope(1, "", ARRIVED, (), data.partition(b"\r\n\r\n")[0]).summary("id"), data)
        assert all(file.path.parent.parent == ctx.folder for file in message.attachments + message.inline_images)
        return message

    return read


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def new_smtp(authority):
    with ExitStack() as servers:
        yield lambda *arguments, **options: servers.enter_context(closing(Smtp(authority, *arguments, **options)))


@pytest.fixture
def smtp(new_smtp):
    return new_smtp()


@pytest.fixture(scope="session")
def dovecot(authority):
    with closing(Dovecot(authority)) as server:
        yield server


@pytest.fixture
def user(dovecot):
    user = dovecot.new_user()
    yield user
    user.client.logout()
