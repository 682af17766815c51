"""`executor=` on two executor processes of Spark, which lose tasks and are killed."""

import os
import signal
import sys
from pathlib import Path

import pytest
from pyspark import TaskContext

import lochan
from lochan import _executors
from lochan.exceptions import DeltaError

sys.path.append(str(Path(__file__).parents[1] / "python"))

from executor_support import OPERATIONS, check_operation, make_table, strays  # noqa: E402

ONE_OF_EACH = ["compact", "zorder rich", "cluster", "delete rich", "update", "load csv", "convert"]


@pytest.fixture
def meddle(monkeypatch, tmp_path):
    """Has the first task of each wave do its work, and then `fault`. Gives what they all noted."""
    notes = tmp_path / "notes"
    notes.mkdir()

    def install(fault):
        class Meddler(_executors.Runner):
            def in_spark(self, task):
                outcome, context = super().in_spark(task), TaskContext.get()
                daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
                jvm = int(daemon.rpartition(")")[2].split()[1])
                (notes / f"{jvm}-{context.taskAttemptId()}-{context.attemptNumber()}").touch()
                if context.partitionId() == 0:
                    fault(context.attemptNumber(), jvm)
                return outcome

        monkeypatch.setattr(_executors, "Runner", Meddler)
        return lambda: [tuple(map(int, note.name.split("-"))) for note in notes.iterdir()]

    return install


@pytest.fixture(autouse=True, scope="module")
def faults_travel_by_value():
    from pyspark import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])


def fails_once(attempt, jvm):
    if attempt == 0:
        raise OSError("the disk hiccupped")


def fails_always(attempt, jvm):
    raise OSError("the disk is gone")


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation(name, cluster, tmp_path):
    check_operation(name, tmp_path, cluster)


def test_one_partition_is_ordered_by_both_executors(cluster, tmp_path, meddle):
    attempts = meddle(lambda attempt, jvm: None)
    check_operation("zorder", tmp_path, cluster)
    assert len(attempts()) == 6 and len({jvm for jvm, _, _ in attempts()}) == 2


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_task_fails_once(name, cluster, tmp_path, meddle):
    attempts = meddle(fails_once)
    check_operation(name, tmp_path, cluster)
    assert max(attempt for _, _, attempt in attempts()) == 1


def kills_one_executor(flag):
    def fault(attempt, jvm):
        if not flag.exists():
            flag.touch()
            assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{jvm}/cmdline").read_bytes()
            os.kill(jvm, signal.SIGKILL)
            os._exit(1)

    return fault


def test_deep_verification(cluster, tmp_path, meddle):
    make_table(path := tmp_path / "t")
    file = next(path.glob("*.parquet"))
    file.write_bytes(file.read_bytes().replace(b"\0", b"\1", 40))
    table = lochan.DeltaTable(path)
    expected = table.verify(deep=True)
    assert table.verify(deep=True, executor=cluster) == expected != []
    for fault in (fails_once, kills_one_executor(tmp_path / "killed")):
        meddle(fault)
        assert table.verify(deep=True, executor=cluster) == expected
    assert (tmp_path / "killed").exists()


def test_a_failed_job_commits_nothing(cluster, tmp_path, meddle):
    make_table(path := tmp_path / "t", files=1)
    table = lochan.DeltaTable(path)
    with pytest.raises(DeltaError) as caught:
        table.update({"x": "1 / (id - 5)"}, executor=cluster)
    assert caught.value.error_class == "DIVIDE_BY_ZERO"
    meddle(fails_always)
    with pytest.raises(Exception, match="the disk is gone"):
        table.delete("x > 5", executor=cluster)
    assert lochan.DeltaTable(path).version() == 0 and strays(path) == []


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_an_executor_is_killed(name, cluster, tmp_path, meddle):
    attempts = meddle(kills_one_executor(tmp_path / "killed"))
    check_operation(name, tmp_path, cluster)
    assert max(attempt for _, _, attempt in attempts()) >= 1
