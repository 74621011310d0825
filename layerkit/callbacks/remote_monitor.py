"""Sending each epoch's logs to a server."""

import http.client
import json
import urllib.parse
import urllib.request
from collections.abc import Mapping

import numpy as np

from layerkit.callbacks.callback import Callback, Logs
from layerkit.core.errors import ArgumentError, warn
from layerkit.distribution.group import is_chief

_TIMEOUT_SECONDS = 10


class RemoteMonitor(Callback):
    """Posts each epoch's number and logs to a server. If that fails, it warns and training goes on.

    Args:
        root: The server's address, which starts with "http://" or "https://".
        path: What follows that in the URL.
        field: The name of the form's field, which holds the logs as JSON.
        headers: More HTTP headers, by name.
        send_as_json: Whether the JSON is the request's whole body, in place of a form.
    """

    def __init__(
        self,
        root: str = "http://localhost:9000",
        path: str = "/publish/epoch/end/",
        field: str = "data",
        headers: Mapping[str, str] | None = None,
        send_as_json: bool = False,
    ) -> None:
        if not str(root).startswith(("http://", "https://")):
            raise ArgumentError(f'root must start with "http://" or "https://", got {root!r:.80}')
        self.root, self.path, self.field = root, path, field
        self.headers, self.send_as_json = headers, send_as_json

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if not is_chief():
            return
        body = json.dumps(
            {"epoch": epoch, **(logs or {})}, default=lambda x: np.asarray(x).tolist()
        )
        kind = "application/json"
        if not self.send_as_json:
            body, kind = (
                urllib.parse.urlencode({self.field: body}),
                "application/x-www-form-urlencoded",
            )
        request = urllib.request.Request(
            self.root + self.path, body.encode(), {"Content-Type": kind}
        )
        for name, value in (self.headers or {}).items():
            request.add_unredirected_header(name, value)  # a token is for this server alone
        try:
            urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS).close()
        except (OSError, http.client.HTTPException) as error:
            warn(f"RemoteMonitor could not post to {self.root}: {error}")
