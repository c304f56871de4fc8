"""Writing a file as `open` would, but so that a failure leaves the old one whole.

The bytes go to a draft, which then takes the file's name. That is atomic, but it makes a new file.
Where the new file could not be the same as the old in all but its contents, the old one is
overwritten instead, and restored if that fails.
"""

import errno
import io
import os
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

# A function that passes a file's bytes to its argument, a piece at a time. It may be called twice.
Pieces = Callable[[Callable[[memoryview], object]], None]
Contents = bytes | memoryview | Pieces

SYNC_PAUSE_SECONDS = 0.001
# These lead to a file that is already open, whose holder would never see a new one.
DESCRIPTOR_PATHS = ("/dev/fd/", "/dev/stdout", "/dev/stderr", "/proc/")
# The kernel derives these from the contents, or drops them when the contents change.
CONTENT_ATTRIBUTES = {"security.capability", "security.evm", "security.ima"}
UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
# A step that is not allowed in this place, as opposed to a disk that is full or failing.
REFUSED = UNSUPPORTED | {
    errno.EACCES,
    errno.EBUSY,
    errno.ENAMETOOLONG,
    errno.EPERM,
    errno.EROFS,
    errno.EXDEV,
}


def write_atomically(data: Contents, path: str | os.PathLike[str]) -> None:
    """Write a file, keeping its owner, permissions and links, and keeping it whole on failure."""
    name = os.fspath(path)
    try:
        _write(data, name)
    except OSError as error:
        raise OSError(error.errno, error.strerror, name) from None


def write_all(data: bytes, file: IO[bytes]) -> None:
    """Write to an open file. One without a buffer may take only a part at a time."""
    written = file.write(data)
    while isinstance(file, io.RawIOBase) and (data := data[written or 0 :]):
        if not written:
            raise BlockingIOError(errno.EAGAIN, "the file took no more bytes")
        written = file.write(data)


def _write(data: Contents, name: str) -> None:
    if not os.path.basename(name):
        _write_plainly(_whole(data), name)  # This names a folder, and `open` says so.
        return
    try:
        old = os.stat(name)
    except FileNotFoundError:
        if not _replace(data, name, None):
            _write_plainly(_whole(data), name)
        return
    if not stat.S_ISREG(old.st_mode) or not _is_writable(name):
        # A pipe or a device takes the bytes, and anything else raises.
        _write_plainly(_whole(data), name)
        return
    is_shared = old.st_nlink > 1 or os.path.abspath(name).startswith(DESCRIPTOR_PATHS)
    if is_shared or not _replace(data, name, old):
        _overwrite(_whole(data), name)


def _whole(data: Contents) -> bytes | memoryview:
    """Join the pieces, since without a draft a failure among them would leave half a file."""
    if not callable(data):
        return data
    joined = io.BytesIO()
    data(joined.write)
    return joined.getvalue()


def _write_plainly(data: bytes | memoryview, name: str) -> None:
    with open(name, "wb") as file:
        file.write(data)


def _open_untruncated(name: str) -> io.FileIO:
    return io.FileIO(name, "w", opener=lambda it, flags: os.open(it, flags & ~os.O_TRUNC, 0o666))


def _is_writable(name: str) -> bool:
    """Renaming asks only the folder, so it would replace a file that `open` refuses."""
    try:
        _open_untruncated(name).close()
    except PermissionError:
        return False
    return True


def _replace(data: Contents, name: str, old: os.stat_result | None) -> bool:
    """Move a finished draft into the file's place, and return whether the system allowed it."""
    target = Path(os.path.realpath(name))  # write through a symbolic link, as `open` does
    draft = target.with_name(f".boostcore-{os.urandom(8).hex()}.tmp")
    mode = 0o666 if old is None else old.st_mode & 0o777
    if old and os.name == "posix" and old.st_gid != os.getegid():
        mode &= ~0o070  # Our own group must not be able to open the draft meanwhile.
    try:
        with io.FileIO(draft, "x", opener=lambda it, flags: os.open(it, flags, mode)) as file:
            # On Windows a file that may be written has no mode or owner that Python could copy.
            if old and os.name == "posix" and not _copy_identity(target, old, file.fileno()):
                return False
            if callable(data):
                _write_pieces(file, data)
            else:
                _write_at(file, 0, data)
                _sync(file)
        os.replace(draft, target)
    except OSError as error:
        if error.errno not in REFUSED:
            raise
        return False
    finally:
        with suppress(OSError):
            draft.unlink()
    return True


def _copy_identity(target: Path, old: os.stat_result, draft: int) -> bool:
    """Give the draft the owner, group, access list and mode of the target, and say if it has them.

    Only what differs is set, since some file systems refuse even a change to the same value. Others
    ignore a change in silence.
    """
    new = os.stat(draft)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        os.chown(draft, old.st_uid, old.st_gid)
    wanted, present = _extended_attributes(target), _extended_attributes(draft)
    for key in present.keys() - wanted.keys():
        os.removexattr(draft, key)
    for key, value in wanted.items() - present.items():
        os.setxattr(draft, key, value)
    if os.stat(draft).st_mode != old.st_mode:
        os.chmod(draft, stat.S_IMODE(old.st_mode))
    new = os.stat(draft)
    return (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)


def _extended_attributes(file: Path | int) -> dict[str, bytes]:
    """On Linux these hold a file's access control list and its security label."""
    try:
        keys = os.listxattr(file) if hasattr(os, "listxattr") else []
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        return {}
    return {key: os.getxattr(file, key) for key in keys if key not in CONTENT_ATTRIBUTES}


def _overwrite(data: bytes | memoryview, name: str) -> None:
    """Write into the file itself, and put the old bytes back after an error or Ctrl-C."""
    old = b""
    with suppress(PermissionError):  # A file may be writable and yet not readable.
        old = Path(name).read_bytes()
    with _open_untruncated(name) as file:
        old_size, new = file.seek(0, os.SEEK_END), memoryview(data)
        try:
            # The part that needs new room goes first, so that a full disk harms no old byte.
            _write_at(file, old_size, new[old_size:])
            _write_at(file, 0, new[:old_size])
            file.truncate(len(new))
            _sync(file)
        except BaseException:
            with suppress(OSError):
                file.truncate(old_size)
                _write_at(file, 0, old)
            raise


def _write_pieces(file: io.FileIO, pieces: Pieces) -> None:
    """Write and sync a file. A thread syncs it meanwhile, so the disk works as pieces are made."""
    is_done, errors = threading.Event(), []

    def keep_syncing() -> None:
        try:
            while not is_done.wait(SYNC_PAUSE_SECONDS):
                _sync(file)
        except OSError as error:
            errors.append(error)  # The system reports a lost write to one sync only.

    thread = threading.Thread(target=keep_syncing)
    try:
        with suppress(RuntimeError):  # Python starts no thread while it exits.
            thread.start()
        pieces(lambda piece: _write_at(file, file.tell(), piece))
        is_done.set()
        _sync(file)
    finally:
        is_done.set()
        if thread.is_alive():
            thread.join()
    if errors:
        raise errors[0]


def _write_at(file: io.FileIO, position: int, data: bytes | memoryview) -> None:
    file.seek(position)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def _sync(file: io.FileIO) -> None:
    try:
        os.fsync(file.fileno())
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
