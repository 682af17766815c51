"""An HTTP server on loopback that a test scripts: a proxy with faults and delays, or a stand-in."""

import contextlib
import http.client
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Trip:
    method: str
    target: str
    start: float
    end: float = float("inf")  # when the reply began


class Exchange(BaseHTTPRequestHandler):
    """One request: `command`, `path`, `fields` and `body` may be changed before it is forwarded."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    upstream = None

    def serve(self):
        self.trip = Trip(self.command, self.path, time.monotonic())
        self.server.trips.append(self.trip)
        self.fields = {key.lower(): value for key, value in self.headers.items()}
        self.body = self.rfile.read(int(self.fields.get("content-length", 0)))
        time.sleep(self.server.delay)
        self.server.script(self)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass

    def finish(self):
        super().finish()
        if self.upstream:
            self.upstream.close()

    def ask_upstream(self):
        """The status, headers and body of the real server's reply."""
        for is_last in (False, True):
            if not self.upstream:
                self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
            try:
                self.upstream.request(self.command, self.path, self.body, self.fields)
                reply = self.upstream.getresponse()
                return reply.status, dict(reply.getheaders()), reply.read()
            except ConnectionError:  # it has closed an idle connection
                self.upstream = None
                if is_last:
                    raise

    def forward(self):
        self.reply(*self.ask_upstream())

    def reply(self, status, headers=None, body=b"", cut_at=None):
        """A body that is a dict goes as JSON. With `cut_at`, the connection breaks within it."""
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        headers = {key.lower(): value for key, value in (headers or {}).items()}
        headers.pop("transfer-encoding", None)
        headers.pop("connection", None)
        if self.command != "HEAD" or "content-length" not in headers:
            headers["content-length"] = len(body)
        self.trip.end = time.monotonic()
        self.send_response_only(status)
        for key, value in headers.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:cut_at])
        if cut_at is not None:
            self.hang_up()

    def hang_up(self):
        self.trip.end = time.monotonic()
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def lose_reply(self):
        self.ask_upstream()
        self.hang_up()

    def throttle(self):
        self.reply(503, body="<Error><Code>SlowDown</Code></Error>")


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        with contextlib.suppress(OSError):  # clients may hang up, and refuse certificates
            raise

    def round_trips(self):
        """The length of the longest chain of requests that each began after the last had ended."""
        count, end = 0, 0.0
        for trip in sorted(self.trips, key=lambda trip: trip.end):
            if trip.start >= end:
                count, end = count + 1, trip.end
        return count


@contextlib.contextmanager
def serving(script=Exchange.forward, upstream=None, delay=0.0, tls=None, port=0):
    """Calls `script` with each exchange. `upstream` is a port, and `delay` is in seconds."""
    with Server(("127.0.0.1", port), Exchange) as server:
        server.script, server.upstream, server.delay, server.trips = script, upstream, delay, []
        server.port = server.server_address[1]
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.port}"
        if tls:
            server.socket = tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
