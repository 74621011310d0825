import http.server
import threading

import pytest

from layerkit.datasets import download, fashion_mnist


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].partition("?")[0]
        self.server.asked.append(name)
        if name not in self.server.files:
            return self.send_error(404)
        self.send_response(self.server.status)
        for header in self.server.extra_headers.items():
            self.send_header(*header)
        self.send_header("Content-Length", len(self.server.files[name]) + self.server.withheld)
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Serves `files` on loopback in place of the datasets' host, with an empty cache."""
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = {}, [], 0
        server.status, server.extra_headers = 200, {}
        server.url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("LAYERKIT_HOME", str(tmp_path / "home"))
        monkeypatch.setattr(download, "_KERAS_BUCKET", server.url)
        monkeypatch.setattr(fashion_mnist, "_DEBIAN_FOLDER", str(tmp_path / "debian"))
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "datasets"
