"""The stand-in's mailbox: folders, messages, attachments and delta queries."""

import base64
import itertools
import re
from urllib.parse import unquote, urlencode

PAGE = 2  # Graph may give fewer than `$top` asks for
_WELL_KNOWN = {"inbox": "Posteingang", "drafts": "Entwürfe", "sentitems": "Gesendet", "deleteditems": "Gelöscht"}
_REAL = "AQMk"  # before a well-known name, which is not the folder's id


class Failure(Exception):
    """A status, and Graph's error code."""


def person(address, name=None):
    return {"emailAddress": {"address": address, "name": name or address}}


def attachment(name, content, kind="file", **more):
    return {"@odata.type": f"#microsoft.graph.{kind}Attachment", "name": name, "content": content} | more


class StandInMailbox:
    def __init__(self, url):
        self.link_base = url
        self.folders = {id: {"id": id, "displayName": name, "parent": None} for id, name in _WELL_KNOWN.items()}
        self.messages, self.sent = {}, []
        self.arrivals = []  # of a message in a folder; a delta token is a place in this list
        self.token_generation, self.replays, self.extra_changes = 0, False, []
        self._numbers = itertools.count(1)

    def receive(self, subject, day=1, sender="ann@example.com", folder="inbox", **more):
        id = f"AAkALg/{next(self._numbers):04}+A=="
        self.messages[id] = {
            "id": id,
            "subject": subject,
            "from": sender and person(sender),
            "receivedDateTime": f"2026-03-{day:02}T12:00:00Z",
            "isRead": False,
            "flag": {"flagStatus": "notFlagged"},
            "body": {"contentType": "text", "content": subject},
            "attachments": [],
        } | more
        self.put(id, folder)
        return id

    def put(self, id, folder):
        self.messages[id] |= {"folder": folder, "parentFolderId": _real_id(folder)}
        self.arrivals.append((id, folder))

    def message(self, id):
        if id not in self.messages:
            raise Failure(404, "ErrorItemNotFound") if id.startswith("AAk") else Failure(400, "ErrorInvalidIdMalformed")
        return self.messages[id]

    def answer(self, request, path):
        # Every id here is an immutable one, which Graph gives only when each call asks for it.
        assert 'IdType="ImmutableId"' in request.headers["Prefer"]
        match [request.method, *(unquote(each).removeprefix(_REAL) for each in path.split("/"))]:
            case [_, "mailFolders", folder, *_] if folder not in self.folders:
                raise Failure(404, "ErrorItemNotFound")
            case ["GET", "mailFolders", folder]:
                return 200, {"id": _real_id(folder)}
            case [_, "mailFolders"]:
                return self._folders(request, None)
            case [_, "mailFolders", parent, "childFolders"]:
                return self._folders(request, parent)
            case ["GET", "mailFolders", folder, "messages"]:
                return 200, self._page(request, self._filtered(folder, request.query))
            case ["GET", "mailFolders", folder, "messages", "delta"]:
                return 200, self._delta(request, folder)
            case ["POST", "sendMail"]:
                self.sent.append(request.json["message"])
                return 202, b""
            case ["POST", "messages"]:
                return 201, {"id": self.receive(folder="drafts", **request.json)}
            case [method, "messages", id, *rest]:
                return self._on_message(request, self.message(id), [method, *rest])
        raise Failure(400, "BadRequest")

    def _on_message(self, request, message, call):
        match call:
            case ["GET"]:
                if 'outlook.body-content-type="text"' in request.headers["Prefer"]:
                    text = re.sub("<[^>]*>", "", message["body"]["content"])
                    message = message | {"body": {"contentType": "text", "content": text}}
                return 200, _selected(message, request.query)
            case ["PATCH"]:
                message.update(request.json)
                return 200, {"id": message["id"]}
            case ["DELETE"]:
                del self.messages[message["id"]]
                return 204, b""
            case ["POST", "move"] if request.json["destinationId"] in self.folders:
                self.put(message["id"], request.json["destinationId"])
                return 201, {"id": message["id"]}
            case ["POST", "send"]:
                self.sent.append(self.messages.pop(message["id"]))
                return 202, b""
            case ["POST", "attachments"]:
                assert request.json["@odata.type"] == "#microsoft.graph.fileAttachment"
                assert len(base64.b64decode(request.json["contentBytes"])) < 3 << 20
                message["attachments"].append(request.json)
                return 201, {"id": "attached"}
            case ["GET", "attachments"]:
                return 200, self._page(
                    request, [each | {"id": str(n)} for n, each in enumerate(message["attachments"])]
                )
            case ["GET", "attachments", number, "$value"]:
                if (found := message["attachments"][int(number)])["@odata.type"].endswith("referenceAttachment"):
                    raise Failure(405, "ErrorInvalidRequest")
                return 200, found["content"]
        raise Failure(400, "BadRequest")

    def _folders(self, request, parent):
        children = [each for each in self.folders.values() if each["parent"] == parent]
        if request.method == "GET":
            return 200, self._page(request, children)
        name, id = request.json["displayName"], f"AAMk{next(self._numbers)}="
        if any(each["displayName"].casefold() == name.casefold() for each in children):
            raise Failure(409, "ErrorFolderExists")
        self.folders[id] = {"id": id, "displayName": name, "parent": parent}
        return 201, {"id": id}

    def _filtered(self, folder, query):
        condition = re.fullmatch(r"receivedDateTime ge (\S+Z)( and isRead eq false)?", query["$filter"])
        if not condition or query["$orderby"] != "receivedDateTime desc":
            raise Failure(400, "InefficientFilter")
        found = [
            each
            for each in self.messages.values()
            if each["folder"] == folder
            and each["receivedDateTime"] >= condition[1]
            and not (condition[2] and each["isRead"])
        ]
        return sorted(found, key=lambda each: each["receivedDateTime"], reverse=True)

    def _delta(self, request, folder):
        assert request.query["changeType"] == "created"
        generation, start = map(int, request.query.get("$deltatoken", f"{self.token_generation}.0").split("."))
        if generation != self.token_generation:
            raise Failure(410, "SyncStateNotFound")
        ids = {id for id, place in self.arrivals[0 if self.replays else start :] if place == folder}
        # No order is promised.
        found = [each for id, each in reversed(self.messages.items()) if id in ids and each["folder"] == folder]
        page = self._page(request, found + self.extra_changes)
        if "@odata.nextLink" not in page:
            page["@odata.deltaLink"] = self._link(
                request, {"$deltatoken": f"{generation}.{len(self.arrivals)}", "$skip": 0}
            )
        return page

    def _page(self, request, items):
        assert 1 <= int(request.query.get("$top", 10)) <= 1000
        skip = int(request.query.get("$skip", 0))
        page = {"value": [_selected(each, request.query) for each in items[skip : skip + PAGE]]}
        if skip + PAGE < len(items):
            page["@odata.nextLink"] = self._link(request, {"$skip": skip + PAGE})
        return page

    def _link(self, request, changes):
        return f"{self.link_base}{request.path}?{urlencode(request.query | changes)}"


def _real_id(folder):
    return _REAL + folder if folder in _WELL_KNOWN else folder


def _selected(item, query):
    wanted = {"id", *query["$select"].split(",")}
    return {name: value for name, value in item.items() if name in wanted or name.startswith("@")}
