"""Serves a folder on loopback, with ranges, and counts requests or misbehaves as told."""

import collections
import contextlib
import math
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        with self.server.counting(self.path) as number:
            time.sleep(self.server.delay)
            self.server.flowing.wait()
        self.answer(self.server.fault_of(number, (self.path, self.headers["Range"])))

    do_HEAD = do_GET

    def answer(self, fault):
        url = urlsplit(self.path)
        path = self.server.folder / unquote(url.path).lstrip("/")
        if fault == "drop":
            self.close_connection = True
        elif fault == "stall":
            time.sleep(1)
            self.close_connection = True
        elif fault == "busy":
            self.reply(503)
        elif isinstance(fault, tuple):  # a status and headers
            self.reply(*fault)
        elif self.server.key not in (None, url.query, self.headers["Authorization"]):
            self.reply(403)
        elif path.is_dir() and not url.path.endswith("/"):
            self.reply(301, {"Location": url.path + "/"})
        elif path.is_dir():
            names = ["../", "?C=N", *(each.name + "/" * each.is_dir() for each in path.iterdir())]
            page = "".join(f'<a href="{name}">{name}</a>\n' for name in names)
            self.reply(200, {"Content-Type": "text/html"}, page.encode())
        elif path.exists():
            self.send_file(path, fault)
        else:
            self.reply(404)

    def send_file(self, path, fault):
        status = path.stat()
        headers = {"ETag": f'"{status.st_mtime_ns}"'} if self.server.has_versions else {}
        if self.server.encoding:
            headers["Content-Encoding"] = self.server.encoding
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        if not asked or fault == "ignore range":
            return self.reply(200, headers, path.read_bytes())
        start, end = int(asked[1]), min(int(asked[2]) + 1, status.st_size)
        if start >= end:
            return self.reply(416, {"Content-Range": f"bytes */{status.st_size}", **headers})
        if fault == "other range":
            start, end = (start - 1, end - 1) if start else (1, min(end + 1, status.st_size))
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{status.st_size}"
        with path.open("rb") as file:
            file.seek(start)
            body = file.read(end - start)
        if fault == "cut":
            self.close_connection = True
            headers["Content-Length"] = len(body)
        return self.reply(206, headers, body[:-1] if fault in ("cut", "short") else body)

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        framing = (
            {"Content-Length": len(body)} if self.server.has_lengths else {"Connection": "close"}
        )
        for name, value in (framing | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.server.sent.append(len(body))
            self.wfile.write(body)


class WebServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, folder, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.delay = 0  # seconds before each answer
        self.flowing = threading.Event()  # answers wait for it
        self.flowing.set()
        self.fault = lambda number: None  # what goes wrong with that request
        self.most_faults_in_a_row = math.inf  # of the requests for the same bytes
        self._faults_in_a_row = collections.Counter()
        self.key = None  # a query or an Authorization header that requests need
        self.has_versions = True
        self.has_lengths = True
        self.encoding = None  # the Content-Encoding that the files are said to have
        self._lock = threading.Lock()
        self.reset()

    def reset(self):
        self.requests = []  # their paths
        self.sent = []  # the sizes of bodies
        self.rounds = 0  # the longest chain of requests that each came after the last was answered

    @contextlib.contextmanager
    def counting(self, path):
        with self._lock:
            number = len(self.requests)
            self.requests.append(path)
            own_round = self.rounds + 1
        yield number
        with self._lock:
            self.rounds = max(self.rounds, own_round)

    def fault_of(self, number, wanted):
        streak = self._faults_in_a_row[wanted]
        fault = self.fault(number) if streak < self.most_faults_in_a_row else None
        self._faults_in_a_row[wanted] = streak + 1 if fault else 0
        return fault

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.flowing.set()
        self.shutdown()
        self.server_close()
