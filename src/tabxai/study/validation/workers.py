"""Where work runs: local threads, or a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError, MissingDependencyError, import_extra
from tabxai.core.version import __version__
from tabxai.scoring.status import FAILED, Problem

K = TypeVar("K")
T = TypeVar("T")


_CONNECT_SECONDS = 10
_MOST_FRUITLESS_ROUNDS = 3


def _one_thread_each() -> None:
    """OpenMP counts its threads per calling thread, so each worker has to ask for itself."""
    threadpool_limits(1, user_api="openmp")


def in_threads(calls: Mapping[K, Callable[[], T]], n_jobs: int) -> Iterator[tuple[K, T]]:
    """Start the calls in their order and give each result when it is ready."""
    pool = ThreadPoolExecutor(n_jobs, initializer=_one_thread_each)
    try:
        keys = {pool.submit(call): key for key, call in calls.items()}
        for future in as_completed(list(keys)):
            yield keys.pop(future), future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def dask_client(scheduler: Any) -> Iterator[Any]:
    """A client for an address, the user's own client as it is, or None."""
    if not isinstance(scheduler, str):
        if scheduler is not None and not hasattr(scheduler, "submit"):
            raise InputError(f"scheduler must be an address or a Dask client; got {scheduler!r}.")
        yield scheduler
        return
    try:
        distributed = import_extra("distributed", extra="dask", purpose="--scheduler")
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except MissingDependencyError:
        raise
    except Exception as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that `dask scheduler` printed."
        ) from error
    with client:
        yield client


def on_cluster(
    function: Callable[..., T], jobs: Mapping[K, tuple[Any, ...]], client: Any
) -> Iterator[tuple[K, T | Problem]]:
    """Like `in_threads`, on Dask. A job's first argument, its workload, is sent once, and again if a worker is lost."""
    left, fruitless = dict(jobs), 0
    while left and fruitless < _MOST_FRUITLESS_ROUNDS:
        fruitless += 1
        for key, result in _one_round(function, dict(left), client):
            del left[key]
            fruitless = 0
            yield key, result
    lost = Problem(
        FAILED, "The Dask workers that held its model were lost again and again. Look at their logs."
    )
    yield from ((key, lost) for key in left)


def _one_round(
    function: Callable[..., T], jobs: Mapping[K, tuple[Any, ...]], client: Any
) -> Iterator[tuple[K, T | Problem]]:
    import cloudpickle
    import distributed

    client.wait_for_workers(1)
    sent, keys = {}, {}
    try:
        for key, (workload, *rest) in jobs.items():
            if id(workload) not in sent:
                # Scattered, since a model in the task graph would burden the scheduler.
                pickled = client.scatter(cloudpickle.dumps(workload), hash=False)
                sent[id(workload)] = pickled, client.submit(_receive, pickled, __version__, pure=False)
            keys[client.submit(_run_there, function, sent[id(workload)][1], *rest, pure=False)] = key
        for future in distributed.as_completed(list(keys), loop=client.loop):
            key = keys.pop(future)
            try:
                result = future.result()
            except CancelledError:
                continue
            except Exception as error:  # a chunk that kills its workers, or workers that lack a package
                result = Problem.of(error)
            yield key, result
    finally:
        client.cancel([*keys, *(future for pair in sent.values() for future in pair)])


def _receive(pickled: bytes, version: str) -> Any:
    if version != __version__:
        raise InputError(
            f"A worker has tabxai {__version__}, but the run has {version}. Install the same on all."
        )
    return pickle.loads(pickled)


def _run_there(function: Callable[..., T], *arguments: Any) -> T:
    _one_blas_thread()
    _one_thread_each()
    return function(*arguments)


@cache
def _one_blas_thread() -> None:
    threadpool_limits(1, user_api="blas")
