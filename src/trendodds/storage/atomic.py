"""File access that respects locks, and writes that take effect completely or not at all."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from trendodds.errors import InputError

TEMPORARY_SUFFIX = ".trendodds-partial"
WINDOWS_LOCK_ERRORS = (32, 33)  # ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION


def read_file(path: Path) -> bytes:
    """Read a file, unless another program has locked it for writing."""
    with _translate_os_errors(path, is_write=False), path.open("rb") as file:
        _acquire_shared_lock(file)
        return file.read()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write files. No file is replaced before the contents of all are on disk."""
    temporary_paths = {path: path.parent / f".{uuid4().hex}{TEMPORARY_SUFFIX}" for path in contents}
    try:
        for path, content in contents.items():
            with _translate_os_errors(path, is_write=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                if path.exists():
                    with path.open("rb") as existing:
                        _acquire_shared_lock(existing)
                with temporary_paths[path].open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
        for path, temporary_path in temporary_paths.items():
            with _translate_os_errors(path, is_write=True):
                temporary_path.replace(path)
    finally:
        for temporary_path in temporary_paths.values():
            with suppress(OSError):
                temporary_path.unlink()


def _acquire_shared_lock(file: BinaryIO) -> None:
    """Raise BlockingIOError if a writer such as HDF5 holds the advisory lock. Windows enforces locks itself."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise
        except OSError:
            pass  # some network file systems have no locks


@contextmanager
def _translate_os_errors(path: Path, *, is_write: bool) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BlockingIOError) or getattr(error, "winerror", None) in WINDOWS_LOCK_ERRORS:
            message = f"{path} is locked by another program. Close it there, and try again."
            raise InputError(message, "file_locked") from None
        cause = error.strerror or error
        if is_write:
            message = f"Cannot write {path}: {cause}. Choose a writable location with enough free space."
            raise InputError(message, "write_failed") from None
        raise InputError(
            f"Cannot read {path}: {cause}. Check the path and its permissions.", "unreadable_file"
        ) from None
