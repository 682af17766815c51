"""Hands the library's tasks to Spark or to a `concurrent.futures.Executor`, and runs them there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from lochan import _checks, _native
from lochan._engine import default_engine
from lochan.exceptions import DeltaError, NotSupportedError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_MOST_ATTEMPTS = 3
_USUAL_SLOTS = 32
_PASSING_STATES = ("08", "53", "58")  # of SQLSTATE: the network, resources, the system


@cache
def _engine_of(process: int, cores: int) -> _native.Engine:
    """Other workers share the machine, so this one takes its cores' part of the memory."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2
    memory = memory * cores // max(os.cpu_count() or 1, cores)
    return _native.engine_open(
        0 if os.environ.get("LOCHAN_THREADS") else cores,
        0 if os.environ.get("LOCHAN_MEMORY_LIMIT") else memory,
    )


def worker_engine(cores: int = 1) -> _native.Engine:
    return _engine_of(os.getpid(), cores)


class Runner:
    """What is sent along with the tasks. It holds the credentials, and never shows them."""

    def __init__(self, storage: _native.Pairs) -> None:
        self._storage = storage
        self._is_copy = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _is_copy=True)

    def __call__(self, task: bytes, attempt: int, cores: int = 1) -> bytes | DeltaError:
        """An error that another attempt would only repeat is returned, and not raised."""
        engine = worker_engine(cores) if self._is_copy else default_engine()
        try:
            connection = _native.connection_open(engine, None, self._storage, True)
            return _native.result_outcome(_native.task_run(connection, task, attempt))
        except DeltaError as error:
            if error.sqlstate.startswith(_PASSING_STATES):
                raise
            return error.with_traceback(None)

    def in_spark(self, task: bytes) -> bytes | DeltaError:
        from pyspark import TaskContext

        context = TaskContext.get()
        assert context is not None
        return self(task, context.attemptNumber(), context.cpus())


def _outcome(result: bytes | DeltaError) -> bytes:
    if isinstance(result, DeltaError):
        raise result
    return result


def _on_spark(context: Any, runner: Runner, tasks: list[bytes]) -> Iterator[bytes]:
    return map(_outcome, context.parallelize(tasks, len(tasks)).map(runner.in_spark).collect())


def _on_futures(executor: Executor, runner: Runner, tasks: list[bytes]) -> Iterator[bytes]:
    from concurrent.futures import FIRST_COMPLETED, wait

    running: dict[Future[bytes | DeltaError], tuple[bytes, int]] = {}
    try:
        for task in tasks:
            running[executor.submit(runner, task, 0)] = task, 1
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, attempts = running.pop(future)
                if isinstance(future.exception(), Exception) and attempts < _MOST_ATTEMPTS:
                    running[executor.submit(runner, task, attempts)] = task, attempts + 1
                else:
                    yield _outcome(future.result())
    finally:
        # What they write is deleted only if they have ended.
        wait([future for future in running if not future.cancel()])


def options(executor: object, storage: _native.Pairs) -> _native.Write:
    """The write options that have work done by `executor`, which may be None."""
    if executor is None:
        return {}
    from concurrent.futures import Executor

    runner = Runner(storage)
    if isinstance(executor, Executor):
        slots = getattr(executor, "slots", None) or getattr(executor, "_max_workers", _USUAL_SLOTS)
        return {
            "executor": (
                partial(_on_futures, executor, runner),
                _checks.integer("executor.slots", slots, 1),
            )
        }
    if not any(kind.__name__ == "SparkSession" for kind in type(executor).__mro__):
        raise _checks.wrong_type(
            "executor", "a SparkSession or a concurrent.futures.Executor", executor
        )
    try:
        context = executor.sparkContext  # type: ignore[attr-defined]
    except (AttributeError, NotImplementedError):
        raise NotSupportedError("a Spark Connect session cannot be an executor") from None
    slots = context.defaultParallelism // int(context.getConf().get("spark.task.cpus", "1"))
    return {"executor": (partial(_on_spark, context, runner), max(slots, 1))}
