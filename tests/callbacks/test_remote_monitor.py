import http.server
import json
import threading
import urllib.parse

import numpy as np
import pytest

from layerkit.callbacks import RemoteMonitor


@pytest.fixture
def server(monkeypatch):
    """Gives its address, and the list of the requests that it has had."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            requests.append((self.path, self.headers, body))
            self.send_response(500 if self.path == "/broken" else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}", requests
        listener.shutdown()


def test_the_logs_arrive_as_a_form_or_as_json(server):
    root, requests = server
    logs = {"loss": np.float32(0.5), "f1": np.array([1.0, 0.0])}
    RemoteMonitor(root, field="logs").on_epoch_end(3, logs)
    RemoteMonitor(root, "/x", headers={"X-Run": "7"}, send_as_json=True).on_epoch_end(3, logs)
    (path, _, form), (_, headers, body) = requests
    expected = {"epoch": 3, "loss": 0.5, "f1": [1, 0]}
    assert json.loads(urllib.parse.parse_qs(form)["logs"][0]) == json.loads(body) == expected
    assert path == "/publish/epoch/end/"
    assert (headers["X-Run"], headers["Content-Type"]) == ("7", "application/json")


def test_a_failure_only_warns(server):
    with pytest.warns(UserWarning, match="500"):
        RemoteMonitor(server[0], "/broken").on_epoch_end(0, {})
    with pytest.raises(ValueError, match="http://"):
        RemoteMonitor("localhost:9000")
