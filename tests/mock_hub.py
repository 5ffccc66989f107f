"""A small Hugging Face hub on this machine, with requests that fail on demand."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_ROUTES = {
    "info": r"/api/models/(?P<name>[^/]+/[^/]+)(?:/revision/(?P<revision>.+))?",
    "tree": r"/api/models/(?P<name>[^/]+/[^/]+)/tree/(?P<revision>[^/]+)/?",
    "file": r"/(?P<name>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
}


def _sha(data):
    return hashlib.sha1(data).hexdigest()


class MockHub(ThreadingHTTPServer):
    """`models` has the files of each revision of each model.

    `faults` says, by model and by file or "api", what becomes of a request: a status, "gated", "drop" (no answer),
    "stall" (none in time) or "cut" (half of the content).
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.models, self.faults, self.closing = {}, {}, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        matches = {kind: re.fullmatch(route, urlsplit(self.path).path) for kind, route in _ROUTES.items()}
        kind, asked = next(((kind, match.groupdict()) for kind, match in matches.items() if match), (None, {}))
        name, revision = asked.get("name"), unquote(asked.get("revision") or "main")
        path = unquote(asked.get("path", "api"))
        if name not in self.server.models:
            return self._answer(401, error="RepoNotFound")
        commits = {_sha(each.encode()): files for each, files in self.server.models[name].items()}
        commit = revision if revision in commits else _sha(revision.encode())
        if commit not in commits:
            return self._answer(404, error="RevisionNotFound")

        files, fault = commits[commit], self.server.faults.get(name, {}).get(path)
        if fault == "gated":
            return self._answer(401, error="GatedRepo")
        if fault == "drop":
            return None
        if fault == "stall" and self.command == "GET":
            return self.server.closing.wait()
        if isinstance(fault, int):
            return self._answer(fault)
        if kind == "info":
            about = {"id": name, "sha": commit, "siblings": [{"rfilename": file} for file in files]}
            return self._answer(200, json.dumps(about).encode())
        if kind == "tree":
            tree = [
                {"type": "file", "path": file, "size": len(data), "oid": _sha(data)} for file, data in files.items()
            ]
            return self._answer(200, json.dumps(tree).encode())
        if path not in files:
            return self._answer(404, error="EntryNotFound", commit=commit)
        return self._answer(200, files[path], commit=commit, cut=fault == "cut")

    def _answer(self, status, content=b"", *, error=None, commit=None, cut=False):
        self.send_response(status)
        headers = {"Content-Length": len(content), "ETag": f'"{_sha(content)}"'}
        for key, value in (headers | {"X-Error-Code": error, "X-Repo-Commit": commit}).items():
            if value is not None:
                self.send_header(key, value)
        self.end_headers()
        if self.command == "GET" and not (cut and "Range" in self.headers):
            self.wfile.write(content[: len(content) // 2] if cut else content)
