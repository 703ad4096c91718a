"""Running independent tasks on one core, on local cores or on a Dask cluster."""

import math
import multiprocessing
import pickle
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from suite.errors import InputError
from suite.numerics.threads import one_blas_thread
from suite.progress import progress

Advance = Callable[[int], None]

STARTUP_SECONDS = 1.5  # for a worker process to start and import the numerical libraries
CONNECT_SECONDS = 5.0
_BATCHES_PER_WORKER = 8  # enough to even out slow tasks, and to lose little with a worker


@dataclass(frozen=True)
class Workers:
    """Where independent tasks run.

    `jobs` is the number of local processes; by default every core is used once the work proves
    long enough. `scheduler`, the address of a Dask scheduler or a Dask client, takes precedence.
    """

    jobs: int | None = None
    scheduler: Any = None

    def __post_init__(self) -> None:
        if self.jobs is not None and (not hasattr(self.jobs, "__index__") or self.jobs < 1):
            raise InputError(
                f"jobs must be a whole number, 1 or more, not {self.jobs!r}. "
                "Leave it out to use every core."
            )
        if not isinstance(self.scheduler, str | None) and not hasattr(self.scheduler, "gather"):
            raise InputError(
                "scheduler must be an address such as tcp://host:8786 or a Dask client, "
                f"not a {type(self.scheduler).__name__}."
            )

    def map[Shared, Task, Result](
        self, function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]
    ) -> list[Result]:
        """`function(shared, task)` for each task, in order. It must leave `shared` unchanged."""
        run, todo = partial(function, shared), list(tasks)
        # Sums in BLAS depend on its number of threads, so every route uses one.
        with one_blas_thread(), progress(len(todo)) as advance:
            if self.scheduler is not None:
                return _on_cluster(self.scheduler, run, todo, advance)
            # A worker of multiprocessing.Pool is a daemon, which may not start processes.
            if self.jobs == 1 or len(todo) < 2 or multiprocessing.current_process().daemon:
                return _joined(([run(task)] for task in todo), advance)
            if self.jobs is None:
                return _here_then_on_cores(run, todo, advance)
            return _on_cores(self.jobs, run, todo, advance)


def _joined(batches: Iterable[list], advance: Advance) -> list:
    results = []
    for batch in batches:
        results += batch
        advance(len(batch))
    return results


def _here_then_on_cores(run: Callable, tasks: list, advance: Advance) -> list:
    results, began = [], time.perf_counter()
    for done, task in enumerate(tasks, 1):
        results.append(run(task))
        advance(1)
        spent, left = time.perf_counter() - began, len(tasks) - done
        if done == 1 and spent < 2 * STARTUP_SECONDS:
            began += spent  # the first task also pays for imports and caches, so it says little
        elif spent > STARTUP_SECONDS / 10 and left > 1:
            serial = spent / max(1, done - 1) * left
            if serial > STARTUP_SECONDS:
                jobs = min(_cores(), left)
                if serial - serial / jobs > STARTUP_SECONDS:
                    return results + _on_cores(jobs, run, tasks[done:], advance)
    return results


@cache
def _cores() -> int:
    import joblib

    return joblib.cpu_count()


def _on_cores(jobs: int, run: Callable, tasks: list, advance: Advance) -> list:
    import joblib

    jobs = min(jobs, len(tasks))
    # Workers ignore Ctrl-C: this process takes it, and joblib then ends them without a traceback.
    # Large shared arrays reach them once, as memory maps.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    # The user's choice of joblib's backend stands, if it can hand over results as they come.
    chosen, _ = joblib.parallel.get_active_backend()
    backend = None if chosen.supports_return_generator else "loky"
    pool = joblib.Parallel(jobs, backend, batch_size=1, return_as="generator", **deaf)
    with _ignoring_interrupts():
        batches = pool(joblib.delayed(_run_batch)(run, batch) for batch in _batches(tasks, jobs))
    try:
        return _joined(batches, advance)
    except BaseException as error:
        batches.throw(error)  # wherever it arose, joblib must hear of it to end the workers
        raise


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore Ctrl-C, so that processes started meanwhile ignore it even while they import."""
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if is_main else None
    with ExitStack() as stack:
        if handler is not None:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _batches(tasks: list, workers: int) -> list[list]:
    size = math.ceil(len(tasks) / (workers * _BATCHES_PER_WORKER)) or 1
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]


def _run_batch(run: Callable, batch: list) -> list:
    with one_blas_thread():
        return [run(task) for task in batch]


def _on_cluster(scheduler: Any, run: Callable, tasks: list, advance: Advance) -> list:
    with _connected(scheduler) as client, _published(client, run) as name:
        import cloudpickle

        # As bytes, because Dask would search lists and tuples for tasks of its own.
        batches = _batches(tasks, sum(client.nthreads().values()) or 1)
        futures = client.map(_run_published, list(map(cloudpickle.dumps, batches)), name=name)
        try:
            return _joined(map(client.gather, futures), advance)
        finally:
            with suppress(OSError):
                client.cancel(futures)


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    """A client with at least one worker. The user's own client is left open."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "a scheduler needs Dask. Install it with: pip install 'likelihood-suite[dask]'"
        ) from None
    with ExitStack() as stack:
        client = scheduler
        try:
            if isinstance(scheduler, str):
                client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
                stack.enter_context(closing(client))
        except OSError, ValueError:
            raise InputError(
                f"no Dask scheduler answers at {scheduler!r}. Check that it is running, and that "
                "the address looks like tcp://host:8786."
            ) from None
        try:
            client.wait_for_workers(1, timeout=2 * CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(
                "the Dask scheduler has no workers. Start some with: dask worker ADDRESS"
            ) from None
        try:
            yield client
        except (KilledWorker, CancelledError) as error:
            raise InputError(
                f"the Dask cluster gave up the work ({type(error).__name__}). Check that the "
                "scheduler is running and that its workers have enough memory."
            ) from error


@contextmanager
def _published(client: Any, payload: object) -> Iterator[str]:
    """Give each worker the payload once, under the name yielded.

    Unlike scattered data, a plugin stays with the scheduler, which also hands it to workers that
    join later or replace a dead one.
    """
    import cloudpickle
    from distributed import WorkerPlugin

    class Published(WorkerPlugin):
        def __init__(self, packed: bytes) -> None:
            self.packed = packed

        def setup(self, worker: object) -> None:
            self.payload = pickle.loads(self.packed)
            del self.packed

    name = f"suite-{uuid.uuid4().hex}"
    try:
        try:
            client.register_plugin(Published(cloudpickle.dumps(payload)), name=name)
        except ImportError as error:
            raise InputError(
                f"a Dask worker cannot run this ({error}). Install the same packages on each."
            ) from None
        except OSError:  # a worker died as it was served; the scheduler has served the others
            pass
        yield name
    finally:
        with suppress(OSError, ValueError):
            client.unregister_worker_plugin(name)


def _run_published(batch: bytes, name: str) -> list:
    from distributed import get_worker

    plugin: Any = get_worker().plugins[name]
    return _run_batch(plugin.payload, pickle.loads(batch))
