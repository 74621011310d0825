"""All that differs between Linux, macOS and Windows.

Windows has no fork, and refuses to replace or delete a file that another program has open.
"""

import contextlib
import ctypes
import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from typing import Any

IS_WINDOWS = sys.platform == "win32"
SECONDS_OF_PATIENCE = 60.0
MOST_WORKER_PROCESSES = 61 if IS_WINDOWS else sys.maxsize  # in a ProcessPoolExecutor


def lock(descriptor: int, wait: bool) -> bool:
    """Locks a file until it is closed. False if another has it, or if its disk has no locks."""
    import portalocker  # slow to import

    try:
        portalocker.lock(descriptor, portalocker.LOCK_EX | (0 if wait else portalocker.LOCK_NB))
    except portalocker.LockException:
        return False
    return True


def remove(path: str) -> None:
    """Deletes a file, if it is there."""
    with contextlib.suppress(FileNotFoundError):
        _when_free(lambda: os.unlink(path), SECONDS_OF_PATIENCE)


def discard(path: str) -> None:
    """Deletes a file that does no harm if it stays, as one that is in use does on Windows."""
    with contextlib.suppress(FileNotFoundError, *[PermissionError] * IS_WINDOWS):
        os.unlink(path)


def _when_free(action: Callable[[], Any], seconds: float) -> Any:
    """On Windows, waits for the readers, indexers and virus scanners that hold a file."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return action()
        except PermissionError:
            if not IS_WINDOWS or time.monotonic() > deadline:
                raise
        time.sleep(0.005)


if sys.platform == "win32":
    import msvcrt
    import pathlib
    import struct
    import threading
    from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID

    _READ, _WRITE, _DELETE, _SYNCHRONIZE = 0x80000000, 0x40000000, 0x10000, 0x100000
    _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 7, 3, 0x02000000
    _RENAME_INFO_EX, _REPLACE_AS_POSIX_DOES = 22, 3
    _NO_SUCH_PROCESS, _STILL_RUNNING, _RELATION_CORE = 87, 258, 0

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _kernel.CreateFileW.restype = _kernel.OpenProcess.restype = ctypes.c_ssize_t
    _kernel.SetFileInformationByHandle.argtypes = HANDLE, ctypes.c_int, LPVOID, DWORD
    _kernel.SetFileInformationByHandle.restype = BOOL
    _position_lock = threading.Lock()

    def _open(path: str, access: int) -> int:
        handle = _kernel.CreateFileW(
            path, access, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None
        )
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def open_existing(path: str, writable: bool = False) -> int:
        """Unlike with `os.open`, the file may be replaced or deleted while it is open."""
        if "\0" in path:
            raise ValueError("embedded null character")
        # A file that is being replaced is refused for a moment.
        return _when_free(lambda: _open(path, _READ | _WRITE * writable), seconds=1)

    def create(path: str, like: str) -> int:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY)

    def read_at(descriptor: int, offset: int, view: memoryview) -> int:
        with _position_lock, open(descriptor, "rb", buffering=0, closefd=False) as file:
            file.seek(offset)
            return file.readinto(view)

    def _replace_while_read(source: str, target: str) -> bool:
        """NTFS can do this, if the readers allow it as `open_existing` does."""
        name = os.path.abspath(target).encode("utf-16-le", "surrogatepass")
        request = struct.pack("IPI", _REPLACE_AS_POSIX_DOES, 0, len(name)) + name + bytes(4)
        descriptor = _open(source, _DELETE)
        try:
            handle = msvcrt.get_osfhandle(descriptor)
            return _kernel.SetFileInformationByHandle(
                handle, _RENAME_INFO_EX, request, len(request)
            )
        finally:
            os.close(descriptor)

    def replace(source: str, target: str) -> None:
        def attempt() -> None:
            try:
                os.replace(source, target)
            except PermissionError as error:
                if not _replace_while_read(source, target):
                    error.strerror = "it is read-only, or another program has it open"
                    raise

        is_read_only = os.path.exists(target) and not os.access(target, os.W_OK)
        _when_free(attempt, 0 if is_read_only else SECONDS_OF_PATIENCE)

    def sync(descriptor: int) -> None:
        os.fsync(descriptor)

    def sync_folder(folder: str) -> None:
        with contextlib.suppress(OSError):  # only some disks can, and the error does not say
            descriptor = _open(folder, _WRITE)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def is_plain_name(name: str) -> bool:
        """Not a drive, a stream or a device such as NUL, nor a name that Windows would shorten."""
        if sys.version_info >= (3, 13):
            return not os.path.isreserved(name) and ":" not in name
        return not (":" in name or name.endswith((".", " ")) or pathlib.Path(name).is_reserved())

    def is_running(process: int) -> bool:
        if not (handle := HANDLE(_kernel.OpenProcess(_SYNCHRONIZE, False, process))):
            return ctypes.get_last_error() != _NO_SUCH_PROCESS
        state = _kernel.WaitForSingleObject(handle, 0)
        _kernel.CloseHandle(handle)
        return state == _STILL_RUNNING

    def at_fork(**hooks: Callable[[], object]) -> None:
        """Windows has no fork."""

    def yield_core() -> None:
        time.sleep(0)

    def physical_cores() -> int:
        """Those that this process may run on."""
        allowed, everything, size = ctypes.c_size_t(), ctypes.c_size_t(), DWORD()
        _kernel.GetProcessAffinityMask(HANDLE(-1), ctypes.byref(allowed), ctypes.byref(everything))
        _kernel.GetLogicalProcessorInformation(None, ctypes.byref(size))
        table = ctypes.create_string_buffer(size.value)
        _kernel.GetLogicalProcessorInformation(table, ctypes.byref(size))
        rows = struct.iter_unpack("Qi20x", table.raw)
        mask = allowed.value or -1  # a process that spans groups of processors has none
        return sum(kind == _RELATION_CORE and bool(cpus & mask) for cpus, kind in rows)

else:
    import fcntl

    at_fork, yield_core = os.register_at_fork, os.sched_yield

    def open_existing(path: str, writable: bool = False) -> int:
        """A pipe does not make it wait."""
        return os.open(path, (os.O_RDWR if writable else os.O_RDONLY) | os.O_NONBLOCK)

    def create(path: str, like: str) -> int:
        """Opens a new file to write, with the permissions of `like` if that exists."""
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        with contextlib.suppress(OSError):  # there is no such file, or no modes on this disk
            os.fchmod(descriptor, stat.S_IMODE(os.stat(like).st_mode))
        return descriptor

    def read_at(descriptor: int, offset: int, view: memoryview) -> int:
        """Reads into `view`, and gives the count. Threads may share the descriptor."""
        return os.preadv(descriptor, [view], offset)

    def replace(source: str, target: str) -> None:
        """Moves a file over another in one step."""
        os.replace(source, target)

    def sync(descriptor: int) -> None:
        """Returns once the file is on the disk."""
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where that leaves it in the drive's own cache
            with contextlib.suppress(OSError):  # which a network disk does not have
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)

    def sync_folder(folder: str) -> None:
        """Returns once the folder's names are on the disk, if it is of a kind that can say."""
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                sync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
                raise

    def is_plain_name(name: str) -> bool:
        """Whether one part of a path names an ordinary file within its folder."""
        return True

    def is_running(process: int) -> bool:
        try:
            os.kill(process, 0)  # sends nothing
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
        return True

    def physical_cores() -> int:
        """On macOS, the performance cores: a team waits for its slowest thread. Elsewhere 0."""
        count, size = ctypes.c_int(), ctypes.c_size_t(ctypes.sizeof(ctypes.c_int))
        if sys.platform == "darwin":
            ask, no_bytes = ctypes.CDLL(None).sysctlbyname, ctypes.c_size_t()
            for name in (b"hw.perflevel0.physicalcpu", b"hw.physicalcpu"):
                if not ask(name, ctypes.byref(count), ctypes.byref(size), None, no_bytes):
                    break
        return count.value
