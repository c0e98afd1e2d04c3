"""Where work runs: local threads, or a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from tabxai.core.errors import InputError, MissingDependencyError, import_extra
from tabxai.core.version import __version__
from tabxai.scoring.chunks import Chunk, Stage, explain_chunk
from tabxai.scoring.status import Problem

K = TypeVar("K")
T = TypeVar("T")

Job = tuple[Stage, str, int, int]  # the arguments of `explain_chunk`

_CONNECT_SECONDS = 10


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


def on_cluster(jobs: Mapping[K, Job], client: Any) -> Iterator[tuple[K, Chunk | Problem]]:
    """As `in_threads`, for chunks. Dask sends a stage to each worker once, and again if a worker is lost."""
    import cloudpickle
    import distributed

    stages = {id(stage): stage for stage, *_ in jobs.values()}
    # A task, not scattered data: the scheduler can repeat a task when its only copy is lost.
    sent = {
        key: client.submit(_receive, cloudpickle.dumps(stage), __version__, pure=False)
        for key, stage in stages.items()
    }
    keys = {
        client.submit(_explain_there, sent[id(stage)], *rest, pure=False): key
        for key, (stage, *rest) in jobs.items()
    }
    try:
        for future in distributed.as_completed(list(keys), loop=client.loop):
            key = keys.pop(future)
            try:
                yield key, future.result()
            except Exception as error:  # a chunk that kills its workers, or workers that lack a package
                yield key, Problem.of(error)
    finally:
        client.cancel([*keys, *sent.values()])


def _receive(pickled: bytes, version: str) -> Stage:
    if version != __version__:
        raise InputError(
            f"A worker has tabxai {__version__}, but the run has {version}. Install the same on all."
        )
    return pickle.loads(pickled)


def _explain_there(stage: Stage, explainer_key: str, start: int, stop: int) -> Chunk | Problem:
    stage.scene.memo.get("one BLAS thread", lambda: threadpool_limits(1, user_api="blas") and None)
    _one_thread_each()
    return explain_chunk(stage, explainer_key, start, stop)
