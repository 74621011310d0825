"""Standard output, which may be a terminal, a notebook or a file."""

import sys
from typing import Literal

from layerkit.distribution.group import is_chief

_is_interactive = True


def enable_interactive_logging() -> None:
    """Sends progress and callbacks' messages to standard output, as is the default."""
    global _is_interactive
    _is_interactive = True


def disable_interactive_logging() -> None:
    """Sends progress and callbacks' messages to the logger "layerkit", at the level INFO."""
    global _is_interactive
    _is_interactive = False


def is_interactive_logging_enabled() -> bool:
    """Whether progress and callbacks' messages go to standard output."""
    return _is_interactive


def output_kind() -> Literal["terminal", "notebook", "log"]:
    """A line can be drawn over on a terminal and in a notebook. A log keeps all that it gets."""
    if not _is_interactive:
        return "log"
    if type(sys.stdout).__module__.startswith(("ipykernel", "google.colab")):
        return "notebook"
    # A stream of the user's may have only `write` and `flush`.
    return "terminal" if getattr(sys.stdout, "isatty", bool)() else "log"


def encodable(text: str) -> str:
    """The text, with escapes for the characters that standard output's encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def printable(text: str) -> str:
    """One line that cannot drive the terminal, for names that come from files."""
    shown = (x if x.isprintable() else x.encode("unicode_escape").decode() for x in text)
    return encodable("".join(shown))


def say(text: str) -> None:
    """Prints a line on rank 0, above the progress bar if there is one."""
    if not is_chief():
        return
    if not _is_interactive:
        import logging

        logging.getLogger("layerkit").info(text)
    elif "tqdm" in sys.modules:
        with sys.modules["tqdm"].tqdm.external_write_mode():
            print(encodable(text), flush=True)
    else:
        print(encodable(text), flush=True)
