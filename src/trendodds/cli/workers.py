"""The processes or the Dask cluster on which a command runs."""

import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from trendodds._worker_pool import start_workers, tune_memory_management
from trendodds.cli.options import FitArguments
from trendodds.errors import InputError

MAX_DEFAULT_JOBS = 4  # each process holds its own copy of the libraries


@contextmanager
def start_jobs(fitting: FitArguments) -> Iterator[int | Executor]:
    """Yield the argument `jobs`. Enter this before importing the library, so that the workers start meanwhile."""
    if fitting.study:
        sys.path.append(str(fitting.study.resolve().parent))  # a study may import modules from its directory
    if fitting.scheduler:
        with _connect_to_dask(fitting.scheduler) as client:
            yield client.get_executor(pure=False)
        return
    from loky import cpu_count

    tune_memory_management()
    jobs = min(cpu_count(), MAX_DEFAULT_JOBS) if fitting.jobs is None else fitting.jobs
    pool = None if jobs == 1 else start_workers(jobs)
    try:
        yield jobs
    finally:
        if pool:
            pool.executor.shutdown(kill_workers=True)


def _connect_to_dask(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install the extra: pip install ".[dask]" in the checkout.') from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None
