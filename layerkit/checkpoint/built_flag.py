"""A layer's `built`, between the end of its `build` and the arrival of its saved weights."""

import threading


class BuiltForThisThread:
    """True in the thread that builds. Others find the layer unbuilt, and so wait for its lock."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def __bool__(self) -> bool:
        return self._thread == threading.get_ident()
