"""The least of Iceberg's REST protocol that lets DuckDB commit a snapshot to one table.

It runs in a thread of the timed process and costs next to nothing, which favours DuckDB.
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

METADATA = Path("t.metadata.json").absolute()


def apply(update, metadata):
    if update["action"] == "add-snapshot":
        snapshot = update["snapshot"]
        metadata["snapshots"].append(snapshot)
        metadata["last-sequence-number"] = snapshot["sequence-number"]
    elif update["action"] == "set-snapshot-ref":
        metadata["current-snapshot-id"] = update["snapshot-id"]
        metadata["refs"]["main"]["snapshot-id"] = update["snapshot-id"]
    else:
        raise ValueError(f"cannot apply {update}")


class Handler(BaseHTTPRequestHandler):
    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer_table(self):
        metadata = json.loads(METADATA.read_text())
        self.answer({"metadata-location": METADATA.as_uri(), "metadata": metadata})

    def do_HEAD(self):
        self.send_response(204)
        self.end_headers()

    def do_GET(self):
        if self.path.startswith("/v1/config"):
            self.answer({"defaults": {}, "overrides": {}})
        else:
            self.answer_table()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        [change] = request.get("table-changes", [request])
        metadata = json.loads(METADATA.read_text())
        for update in change["updates"]:
            apply(update, metadata)
        METADATA.write_text(json.dumps(metadata))
        self.answer_table()


def serve():
    """Starts the catalog, and returns its address."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
