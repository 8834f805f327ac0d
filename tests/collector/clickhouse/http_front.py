"""ClickHouse's HTTP protocol in front of the real embedded engine.

It answers nothing itself. It lets several processes share one engine through the driver's HTTP
transport, as they would share a server.
"""

import base64
import tempfile
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PASSWORD = "open sesame/7"
_TRANSPORT = {"query", "database", "query_id", "wait_end_of_query", "client_protocol_version"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self._body()
        self.server.awake.wait(60)
        credentials = base64.b64decode(self.headers.get("Authorization", " ").split(" ")[1])
        if credentials.decode() != f"tester:{PASSWORD}":
            self._reply(403, b"Code: 516. DB::Exception: Authentication failed.", "516")
            return
        try:
            self._reply(200, self._execute(dict(parse_qsl(urlsplit(self.path).query)), body))
        except Exception as error:
            self._reply(500, str(error).encode(), "1")

    def _execute(self, options, body):
        import chdb

        with closing(chdb.connect(self.server.folder)) as engine:
            if "database" in options:
                engine.query(f"USE `{options['database']}`")
            settings = [f"{k} = '{v}'" for k, v in options.items() if k not in _TRANSPORT]
            if settings:
                engine.query(f"SET {', '.join(settings)}")
            statement = options.get("query")
            if statement is None and body.startswith(b"INSERT") and b"FORMAT Arrow\n" in body:
                head, _, body = body.partition(b"\n")
                statement = head.decode()
            if statement is None or not body:
                return engine.query(statement or body.decode(), "TabSeparated").bytes()
            with tempfile.NamedTemporaryFile() as data:
                data.write(body)
                data.flush()
                engine.query(statement.replace(" FORMAT ", f" FROM INFILE '{data.name}' FORMAT "))
                return b""

    def _body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _reply(self, status, body, code=None):
        self.send_response(status)
        if code:
            self.send_header("X-ClickHouse-Exception-Code", code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def http_front(folder):
    """Yields the server: `url` reaches it, and clearing `awake` stalls it."""
    import chdb

    with (
        closing(chdb.connect(str(folder))),  # keeps the engine up between requests
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server,
    ):
        server.folder, server.awake = str(folder), threading.Event()
        server.handle_error = lambda *_: None  # clients that gave up
        server.awake.set()
        server.url = f"clickhouse://tester:open%20sesame%2F7@127.0.0.1:{server.server_port}/traces"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()
