"""A local server that answers as Slack, Discord, Mastodon, a Bluesky PDS and a webhook do."""

import json
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

TOOT = "https://remote.example/users/ann/statuses/7"
SKEET = "at://did:plc:ann/app.bsky.feed.post/3k"
LABELER = "did:plc:labeler"


class Request(NamedTuple):
    query: dict
    headers: dict
    body: bytes
    at: float
    status: int = 0

    @property
    def json(self):
        return json.loads(self.body)


def _slack(request):
    limits = {"header": 150, "section": 3_000}
    blocks = [block for block in request.json["blocks"] if block["type"] in limits]
    fit = all(0 < len(block["text"]["text"]) <= limits[block["type"]] for block in blocks)
    return (200, "ok") if fit and len(blocks) <= 50 else (400, "invalid_payload")


def _discord(request):
    if len(request.json["content"].encode("utf-16-le")) > 2 * 2_000:
        return (400, {"code": 50035}) if request.query.get("wait") == ["true"] else (204, "")
    return 200, {"id": "1"}


def _mastodon(path, request):
    if request.headers.get("authorization") != "Bearer good":
        return 401, {"error": "The access token is invalid"}
    if path == "/api/v2/search":
        mention = {"id": "1", "uri": "https://remote.example/other", "account": {"id": "2"}}
        toot = {"id": "70", "uri": TOOT, "account": {"id": "90"}}
        return 200, {"statuses": [mention, toot] if request.query["q"] == [TOOT] else [mention]}
    form = parse_qs(request.body.decode())
    if (form["account_id"], form["status_ids[]"]) != (["90"], ["70"]):
        return 404, {"error": "Record not found"}
    return 200, {"id": "48914"}


class Outside(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = defaultdict(list)
        # Answers to give first, by path: a status, a body and headers.
        self.script = defaultdict(list)
        self.released, self.session = threading.Event(), 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def url(self, path=""):
        return f"http://127.0.0.1:{self.server_port}{path}"

    def taken(self, path):
        return [request for request in self.requests[path] if request.status < 300]

    def answer(self, path, request):
        if self.script[path]:
            return self.script[path].pop(0)
        if path == "/hangs":
            self.released.wait(60)
        if path.startswith("/api/"):
            return _mastodon(path, request)
        if path.startswith("/xrpc/"):
            return self._pds(path.removeprefix("/xrpc/"), request)
        return {"/slack": _slack, "/discord": _discord}.get(path, lambda _: (204, ""))(request)

    def _pds(self, method, request):
        if method == "com.atproto.server.createSession":
            if request.json != {"identifier": "team.example", "password": "good"}:
                return 401, {"error": "AuthenticationRequired"}
            self.session += 1
            return 200, {"accessJwt": f"jwt{self.session}"}
        if request.headers.get("authorization") != f"Bearer jwt{self.session}":
            return 400, {"error": "ExpiredToken"}
        if method == "app.bsky.feed.getPosts":
            return 200, {
                "posts": [{"uri": SKEET, "cid": "bafy"}][: request.query["uris"] == [SKEET]]
            }
        subject = {"$type": "com.atproto.repo.strongRef", "uri": SKEET, "cid": "bafy"}
        to_labeler = request.headers.get("atproto-proxy") == f"{LABELER}#atproto_labeler"
        if not to_labeler or request.json["subject"] != subject:
            return 400, {"error": "InvalidRequest"}
        return 200, {"id": 31}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        parts, headers = urlsplit(self.path), {k.lower(): v for k, v in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(parse_qs(parts.query), headers, body, time.monotonic())
        status, answer, *extra = self.server.answer(parts.path, request)
        self.server.requests[parts.path].append(request._replace(status=status))
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        for name, value in {"content-length": len(content), **dict(*extra)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *_):
        pass
