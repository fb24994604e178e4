import hashlib

from tests.harness.http_proxy import Answer

TIME = "2030-01-31T09:00:00Z"
RUN = {
    **dict.fromkeys(("milestone", "message", "start_at", "started_by_run", "trigger")),
    **dict.fromkeys(("created_at", "started_at", "finished_at"), TIME),
    "id": "r1",
    "process": "greet",
    "process_version": 1,
    "environment": "Test",
    "name": "Greet",
    "status": "Succeeded",
    "variables": {},
    "outputs": {"greeting": "Hello"},
    "is_trigger_run": False,
}
RUNNING = RUN | {"status": "Running", "outputs": {}, "finished_at": None}
CONTENT = b"Some words"
FILE = {"id": "f1", "name": "letter.txt", "size": len(CONTENT)}
DOWNLOAD = Answer(body=CONTENT, headers={"X-Content-SHA256": hashlib.sha256(CONTENT).hexdigest()})
