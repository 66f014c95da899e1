"""The live view's server. It draws only when a page asks, and ends when its input closes."""

import os
import secrets
import socket
import sys
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FINAL = "final"
"""The version after which a page stops asking."""
_REST = 4
"""Times the processor time that the last page took."""
_LONGEST_REST = 30.0
_PAGE_ASKS_WITHIN = 2.5


class Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, folder: Path, token: str) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.folder, self.token = listener, folder, token
        port = listener.getsockname()[1]
        self.hosts = f"127.0.0.1:{port}", f"localhost:{port}"
        self.ended, self.told_of_end = threading.Event(), threading.Event()
        self.watched = False
        self._drawing = threading.Lock()
        self._page: tuple[str, str] | None = None
        self._rested_at = 0.0

    def page(self) -> tuple[str, str]:
        """A version and its content."""
        from emulator.coordinator.folder import REPORT
        from emulator.report.page.unfinished import LivePages

        if self.ended.is_set() and (report := self.folder / REPORT).exists():
            return FINAL, report.read_text(encoding="utf-8")
        with self._drawing:
            if self._page is None:
                self._pages = LivePages(self.folder)
            version = self._pages.version()
            if not self._page or (version != self._page[0] and time.monotonic() > self._rested_at):
                began = time.thread_time()
                self._page = version, self._pages.current()
                rest = min(_REST * (time.thread_time() - began), _LONGEST_REST)
                self._rested_at = time.monotonic() + rest
            return self._page

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The terminal belongs to the run. The page asks again."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        path, _, seen = self.path.partition("?after=")
        # A web site can point a name of its own at this machine, but cannot fake the header.
        if self.headers.get("Host") not in self.server.hosts:
            return self.send_error(HTTPStatus.FORBIDDEN, "use the address that the command printed")
        if not secrets.compare_digest(path.rstrip("/").encode(), f"/{self.server.token}".encode()):
            return self.send_error(HTTPStatus.NOT_FOUND)
        self.server.watched = True
        version, page = self.server.page()
        content = b"" if version == seen else page.encode(errors="replace")
        self.send_response(HTTPStatus.OK if content else HTTPStatus.NO_CONTENT)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Version", version)
        self.end_headers()
        self.wfile.write(content)
        if version == FINAL:
            self.server.told_of_end.set()
        return None

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main(descriptor: str, folder: str) -> None:
    listener = socket.socket(fileno=int(descriptor))
    server = Server(listener, Path(folder), os.environ["GOSSIP_EMU_WATCH"])
    threading.Thread(target=server.serve_forever, args=[None], daemon=True).start()
    sys.stdin.read()
    server.ended.set()
    if server.watched:
        server.told_of_end.wait(_PAGE_ASKS_WITHIN)
    os._exit(0)  # A page that is being drawn is not worth waiting for.


if __name__ == "__main__":
    main(*sys.argv[1:])
