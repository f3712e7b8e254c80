"""The worker processes. This module does not import NumPy, so that they can start before the library loads."""

import atexit
import gc
import sys
from concurrent.futures import Future
from importlib import import_module
from typing import Any, NamedTuple

MAX_JOBS = 256
IDLE_TIMEOUT_SECONDS = 120


class WorkerPool(NamedTuple):
    """A loky executor, and for each worker a future that completes when it has loaded the package."""

    executor: Any
    ready_futures: list[Future[None]]


def start_workers(jobs: int) -> WorkerPool:
    """Start `jobs` − 1 workers. The calling process is the remaining job, and works while they start."""
    from loky import get_reusable_executor

    worker_count = jobs - 1
    executor = get_reusable_executor(worker_count, timeout=IDLE_TIMEOUT_SECONDS, env={"OPENBLAS_NUM_THREADS": "1"})
    return WorkerPool(executor, [executor.submit(_initialize_worker) for _ in range(worker_count)])


def tune_memory_management() -> None:
    """Reduce garbage collection. Only for processes that trendodds owns."""
    gc.set_threshold(100_000)  # imports allocate many objects, and none of them is garbage
    atexit.register(gc.freeze)  # nor is a collection at exit useful


def _initialize_worker() -> None:
    tune_memory_management()
    sys.stdout = sys.stderr  # output of user code must not mix with the results
    import_module("trendodds.comparison.run")
    import_module("trendodds.linalg.batched").load_compiled_kernels()
