"""Marks for the tests of what Windows lacks, and stand-ins for the rest."""

import os
import signal
import tempfile
import threading

import pytest


def _can_make_links():
    with tempfile.TemporaryDirectory() as folder:
        try:
            os.symlink(folder, link := os.path.join(folder, "link"))
        except OSError:
            return False
        return os.path.islink(link)


needs_fork = pytest.mark.skipif(os.name == "nt", reason="Windows has no fork")
needs_mpich = pytest.mark.skipif(os.name == "nt", reason="Windows has no MPICH")
needs_links = pytest.mark.skipif(not _can_make_links(), reason="symbolic links cannot be made")

# Characters that need escaping in a list of files, where a name may have them.
QUOTE, BACKSLASH = ("'", "'") if os.name == "nt" else ('"', "\\")


def press_ctrl_c_after(seconds):
    if os.name == "nt":
        threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]).start()
    else:  # which, unlike a thread, does not wait for the interpreter's lock
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, seconds)


def die():
    """Ends this process as a kill does, with no cleaning up."""
    os.kill(os.getpid(), 9)
