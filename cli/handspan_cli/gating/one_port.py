"""One address for both OTLP transports, since a program's code may fix which one it uses."""

from __future__ import annotations

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LOOPBACK = "127.0.0.1"
_HTTP2 = b"PRI "  # how gRPC opens a connection, and no HTTP/1 request does


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


@contextmanager
def one_port(http_port: int, grpc_port: int) -> Iterator[str]:
    """Yield a loopback URL that hands each connection to the port that speaks its protocol."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):
                opening = self.request.recv(len(_HTTP2), socket.MSG_WAITALL)
                port = grpc_port if opening == _HTTP2 else http_port
                with socket.create_connection((_LOOPBACK, port)) as upstream:
                    for end in (self.request, upstream):
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    upstream.sendall(opening)
                    threading.Thread(
                        target=_copy, args=(self.request, upstream), daemon=True
                    ).start()
                    _copy(upstream, self.request)

    with _Server((_LOOPBACK, 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
