"""Execution of independent tasks in this process, in worker processes or on any executor, with equal results."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

import cloudpickle

from trendodds._arguments import check_integer, check_type
from trendodds._worker_pool import MAX_JOBS, start_workers

type Jobs = int | Executor
type ProgressCallback = Callable[[int, int], None]  # receives the finished and the total task count


def iterate_tasks[Result](tasks: Sequence[Callable[[], Result]], jobs: Jobs) -> Iterator[tuple[int, Result]]:
    """Run tasks, and yield the index and result of each as it finishes."""
    if isinstance(jobs, Executor):
        return _iterate_on_executor(tasks, jobs)
    if check_integer("jobs", jobs, 1, MAX_JOBS) == 1 or len(tasks) < 2:
        return ((index, task()) for index, task in enumerate(tasks))
    return _iterate_with_workers(tasks, jobs)


def run_tasks[Result](
    tasks: Sequence[Callable[[], Result]], jobs: Jobs, progress: ProgressCallback | None = None
) -> list[Result]:
    """Run tasks, and return the results in the order of the tasks."""
    if progress is not None:
        check_type("progress", progress, Callable, "a function")  # type: ignore[arg-type]
    results = {}
    for index, result in iterate_tasks(tasks, jobs):
        results[index] = result
        if progress:
            progress(len(results), len(tasks))
    return [results[index] for index in range(len(tasks))]


def _run_serialized(task: bytes) -> bytes:
    """Use cloudpickle in both directions, so that lambdas and notebook functions work on any executor."""
    return cloudpickle.dumps(pickle.loads(task)())


def _iterate_on_executor[Result](
    tasks: Sequence[Callable[[], Result]], executor: Executor
) -> Iterator[tuple[int, Result]]:
    indices = {executor.submit(_run_serialized, cloudpickle.dumps(task)): index for index, task in enumerate(tasks)}
    try:
        for future in as_completed(indices):
            yield indices[future], pickle.loads(future.result())
    finally:
        for future in indices:
            future.cancel()


def _iterate_with_workers[Result](tasks: Sequence[Callable[[], Result]], jobs: int) -> Iterator[tuple[int, Result]]:
    """Share one task queue between this process and the workers, each of which joins once it has started."""
    pending = deque(enumerate(tasks))
    finished: SimpleQueue[tuple[int, Result] | BaseException] = SimpleQueue()
    executor, ready_futures = start_workers(jobs)

    def pop_task() -> tuple[int, Callable[[], Result]] | None:
        with suppress(IndexError):
            return pending.popleft()
        return None

    def feed_worker(ready_future: Future[None]) -> None:
        try:
            ready_future.result()
            for index, task in iter(pop_task, None):
                serialized_result = executor.submit(_run_serialized, cloudpickle.dumps(task)).result()
                finished.put((index, pickle.loads(serialized_result)))
        except BaseException as error:
            finished.put(error)

    for ready_future in ready_futures:
        Thread(target=feed_worker, args=[ready_future], daemon=True).start()
    try:
        for _ in tasks:
            if finished.empty() and (indexed_task := pop_task()):
                index, task = indexed_task
                yield index, task()
                continue
            outcome = finished.get()
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    except BaseException:
        pending.clear()
        executor.shutdown(wait=False, kill_workers=True)
        raise
