"""Control of the BLAS thread count."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = Lock()
_user_count = 0
_process_wide_counts: dict[Any, int] = {}  # by library, as they were before the first of the overlapping uses


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on one thread.

    More threads slow small matrices down, compete with worker processes, and make results depend on the core count.
    Where a library's thread count is process-wide, the last of several overlapping uses restores it.
    """
    global _user_count
    with _lock:
        thread_local_counts = {}
        for library in _list_libraries():
            if library.internal_api == "mkl" or getattr(library, "threading_layer", None) == "openmp":
                thread_local_counts[library] = library.num_threads
            elif _user_count == 0:
                _process_wide_counts[library] = library.num_threads
        _user_count += 1
        _set_thread_counts(dict.fromkeys(_list_libraries(), 1))
    try:
        yield
    finally:
        with _lock:
            _user_count -= 1
            _set_thread_counts(thread_local_counts if _user_count else thread_local_counts | _process_wide_counts)


@cache
def _list_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_thread_counts(thread_counts: dict[Any, int]) -> None:
    for library, thread_count in thread_counts.items():
        library.set_num_threads(thread_count)
    # threadpoolctl would otherwise ignore the restoring call if it came from another thread.
    OpenBLASController.clear_controlling_thread()
