"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def write_atomically(data: bytes, path: str | os.PathLike[str]) -> None:
    """Write a file beside its place, and move it there once it is whole."""
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)  # a pipe or a device must be written to, not replaced
        return
    target = Path(os.path.realpath(path))  # write through a symbolic link, as `open` does
    # `tempfile` would make the file private; `open` gives it the user's usual permissions.
    draft = target.with_name(f".boostcore-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
