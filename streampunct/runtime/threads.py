"""Running tasks on local threads, under dask's threaded scheduler."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import dask.threaded
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)


class _SerialBlas:
    """Holds BLAS to one thread while any run is active, since our tasks already fill the cores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limiter = _controller().limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limiter.restore_original_limits()


serial_blas = _SerialBlas()


def run_in_order(
    pool: ThreadPoolExecutor, task: Callable[[Any], Any], jobs: Sequence[Any], receive: Callable[[Any], None]
) -> None:
    """Run the jobs, and hand over their results in order.

    Each dask task takes the next job in line, whatever its key. Reading is then sequential, sums are the
    same in every run, and few results wait in memory for their turn.
    """
    tickets, turns = itertools.count(), itertools.count()
    turn = next(turns)
    waiting: dict[int, Any] = {}
    lock = threading.Lock()

    def take_next() -> None:
        nonlocal turn
        with lock:
            ticket = next(tickets)
        result = task(jobs[ticket])
        with lock:
            waiting[ticket] = result
            while turn in waiting:
                receive(waiting.pop(turn))
                turn = next(turns)

    graph = {("job", number): (take_next,) for number in range(len(jobs))}
    dask.threaded.get(graph, list(graph), pool=pool)
