import hashlib
from urllib.parse import urlsplit

import pytest

from layerkit.applications import imagenet_utils, published
from tests.datasets.conftest import server  # noqa: F401


@pytest.fixture(autouse=True)
def host(server, monkeypatch):  # noqa: F811
    """The local server in place of Keras's host. `publish` puts a stand-in for a file on it."""

    def publish(url, contents, real_checksum=None):
        server.files[urlsplit(url).path.lstrip("/")] = contents
        checksum = hashlib.sha256(contents).hexdigest()
        for name, pair in published.CHECKSUMS.items():
            if real_checksum in pair:
                pair = tuple(checksum if x == real_checksum else x for x in pair)
                monkeypatch.setitem(published.CHECKSUMS, name, pair)
        if real_checksum == published.CLASS_INDEX.checksum:
            stand_in = published.CLASS_INDEX._replace(checksum=checksum)
            monkeypatch.setattr(imagenet_utils, "CLASS_INDEX", stand_in)

    monkeypatch.setattr(published, "_HOST", server.url)
    server.publish = publish
    return server
