"""A reverse proxy on the loopback interface, which mistreats the requests that a test picks."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from tests.harness.quiet_servers import QuietServer

PASS, DROP_ANSWER, CUT_ANSWER, STALL_ANSWER, DAMAGE_ANSWER = "pass", "drop", "cut", "stall", "damage"
_OWN_HEADERS = ("connection", "content-length", "transfer-encoding")


@dataclass
class Answer:
    status: int = 200
    body: object = b""  # bytes, or what becomes JSON
    headers: dict = field(default_factory=dict)


def problem(status, detail="No.", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer(status, {"detail": detail}, {"Content-Type": "application/problem+json"} | named)


@dataclass
class Seen:
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        proxy = self.server
        seen = Seen(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        proxy.seen.append(seen)
        step = proxy.script.pop(0) if proxy.script else PASS
        answer = step if isinstance(step, Answer) else proxy.behind(seen)
        self.close_connection = step in (DROP_ANSWER, CUT_ANSWER, STALL_ANSWER)
        if step == DROP_ANSWER:
            return
        is_json = not isinstance(answer.body, bytes)
        body = json.dumps(answer.body).encode() if is_json else answer.body
        self.send_response_only(answer.status)
        for name, value in (({"Content-Type": "application/json"} if is_json else {}) | answer.headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-1] if self.close_connection else body.swapcase() if step == DAMAGE_ANSWER else body)
        if step == STALL_ANSWER:
            proxy.closing.wait()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815


def forwarding_to(url):
    def forward(seen):
        with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=180)) as connection:
            connection.request(seen.method, seen.path, seen.body, dict(seen.headers))
            response = connection.getresponse()
            headers = {name: value for name, value in response.getheaders() if name.lower() not in _OWN_HEADERS}
            return Answer(response.status, response.read(), headers)

    return forward


@contextmanager
def http_proxy(behind, port=0):
    """`behind` answers a request. Each request takes a step from `script`: a fault, or an `Answer` to give."""
    with QuietServer(("127.0.0.1", port), _Handler) as proxy:
        proxy.behind, proxy.script, proxy.seen, proxy.closing = behind, [], [], threading.Event()
        proxy.url = f"http://127.0.0.1:{proxy.server_port}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.closing.set()
            proxy.shutdown()
