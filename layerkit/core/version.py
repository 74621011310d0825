"""The release's number."""

__version__ = "0.1.0"


def version() -> str:
    """The same as `__version__`."""
    return __version__
