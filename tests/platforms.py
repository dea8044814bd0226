"""Local servers that speak Jetstream and Mastodon, and misbehave on request."""

import json
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve


class _Server:
    """`faults` has a step for each of the first connections: a status to refuse with, or a count
    of events and what to do after them.
    """

    def __init__(self, events, faults=()):
        self.events, self.faults, self.asked = events, list(faults), []
        self.sent, self.over, self.connections = 0, threading.Event(), []

    def note(self, address):
        parts = urlsplit(address)
        self.asked.append((parts.path, query := parse_qs(parts.query)))
        return parts.path, query

    def __enter__(self):
        self.host = f"127.0.0.1:{self.server.socket.getsockname()[1]}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.over.set()
        for connection in self.connections:
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)
        self.server.shutdown()


class Jetstream(_Server):
    def __init__(self, events, faults=(), views=()):
        super().__init__(events, faults)
        self.views = views
        self.server = serve(
            self._stream, "127.0.0.1", 0, process_request=self._answer, compression=None
        )

    def _answer(self, connection, request):
        path, connection.query = self.note(request.path)
        if path.endswith("getPosts"):
            found = [view for view in self.views if view["uri"] in connection.query["uris"]]
            return connection.respond(200, json.dumps({"posts": found}))
        if connection.query.keys() & {
            "collections" if path == "/subscribe" else "wantedCollections"
        }:
            return connection.respond(400, "the other format's parameter")
        connection.fault = self.faults.pop(0) if self.faults else (None, "silence")
        if isinstance(connection.fault, int):
            return connection.respond(connection.fault, '{"error": "CursorTooOld"}')
        return None

    def _stream(self, connection):
        cursor, (count, then) = int(connection.query.get("cursor", [0])[0]), connection.fault
        self.connections.append(connection)
        cursor = 0 if cursor == 10**15 else cursor
        due = [e for e in self.events if (e.get("time_us") or e["payload"]["seq"]) >= cursor]
        with suppress(ConnectionClosed):
            for event in due[:count]:
                connection.send(json.dumps(event))
                self.sent += 1
            if then == "silence":
                connection.recv()
            elif then == "cut":
                connection.close_socket()
            else:
                connection.send(then)


class Mastodon(_Server):
    """A connection hears only the `events` after those of earlier ones, and `missed` more."""

    def __init__(self, events, faults=(), missed=0, contexts=None):
        super().__init__(events, faults)
        self.missed, self.contexts, self.limited = missed, contexts or {}, False
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(OSError):
                    outer._answer(self)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def _answer(self, request):
        def reply(code, body=None, **headers):
            request.send_response(code)
            for name, value in headers.items():
                request.send_header(name.replace("_", "-"), value)
            request.end_headers()
            request.wfile.write(b"" if body is None else json.dumps(body).encode())

        path, query = self.note(request.path)
        if request.headers["authorization"] != "Bearer token":
            return reply(401)
        if path == "/api/v2/instance":
            return reply(200, {"configuration": {"urls": {"streaming": f"ws://{self.host}"}}})
        if path.endswith("/context"):
            if not self.limited:
                self.limited = True
                return reply(429, Retry_After="1")
            return reply(200, {"ancestors": self.contexts.get(path.split("/")[-2], [])})
        if path == "/api/v1/timelines/public":
            past = [body for name, body in self.events[: self.sent] if name == "update"]
            after = float(query.get("min_id", ["inf"])[0])
            newer = [each for each in past if int(each["id"]) > after]
            return reply(200, newer[: int(query["limit"][0])][::-1])
        fault = self.faults.pop(0) if self.faults else (len(self.events), "heartbeats")
        if isinstance(fault, int):
            return reply(fault)
        reply(200, Content_Type="text/event-stream")
        for name, body in self.events[self.sent :][: fault[0]]:
            data = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
            request.wfile.write(f":thump\nevent: {name}\r\ndata: {data}\n\n".encode())
            self.sent += 1
        if fault[1] == "cut":
            request.wfile.write(b'event: update\ndata: {"id"')
            self.sent += self.missed
        while fault[1] != "cut" and not self.over.wait(0.1):
            request.wfile.write(b":thump\n" if fault[1] == "heartbeats" else b"")
        return None
