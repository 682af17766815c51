"""Work that is cut into tasks gives the table that one process gives, whatever befalls them."""

import multiprocessing
import os
import pickle
import zlib
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import deltalake
import pyarrow as pa
import pytest

import lochan
from executor_support import OPERATIONS, check_operation, make_table, rows, sql, state, strays
from lochan.exceptions import DeltaError, DeltaWarning, NotSupportedError


class Inline(Executor):
    """Runs each task at once, through `meddle` if there is one, and keeps what it was sent."""

    slots = 3

    def __init__(self, meddle=lambda run, task, attempt: run(task, attempt)):
        self.meddle, self.tasks = meddle, []

    def submit(self, run, task, attempt):
        self.tasks.append(task)
        future = Future()
        try:
            future.set_result(self.meddle(pickle.loads(pickle.dumps(run)), task, attempt))
        except Exception as error:
            future.set_exception(error)
        return future


def dies_after_writing(run, task, attempt):
    outcome = run(task, attempt)
    if attempt == 0:
        raise ConnectionError("the worker is gone")
    return outcome


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation(name, tmp_path):
    executor = Inline()
    path = check_operation(name, tmp_path, executor)
    assert len(executor.tasks) > 1
    ours, theirs = (lochan.DeltaTable(tmp_path / n).history(1)[0] for n in ("shared", "alone"))
    assert ours["operationParameters"] == theirs["operationParameters"]
    for key, value in theirs["operationMetrics"].items():
        if key.endswith("Rows") or key in ("numRemovedFiles", "numDeletionVectorsRemoved"):
            assert ours["operationMetrics"][key] == value
    if "rich" not in name and name != "cluster":
        assert deltalake.DeltaTable(path).to_pyarrow_table().num_rows == len(state(path)["rows"])


@pytest.mark.parametrize("name", ["zorder", "delete rich", "update rich", "load csv", "convert"])
def test_only_the_attempt_that_succeeds_leaves_files(name, tmp_path):
    check_operation(name, tmp_path, Inline(dies_after_writing))


@pytest.mark.parametrize("name", ["zorder", "update rich", "load json", "convert"])
def test_a_failed_job_leaves_the_folder_as_it_was(name, tmp_path):
    def fails_late(run, task, attempt):
        outcome = run(task, attempt)
        if len(executor.tasks) >= len(whole.tasks):
            raise ConnectionError("the worker is gone")
        return outcome

    whole, executor = Inline(), Inline(fails_late)
    check_operation(name, tmp_path, whole)
    prepare, operation = OPERATIONS[name]
    prepare(path := tmp_path / "t")
    before = sorted(path.rglob("*"))
    with pytest.raises(ConnectionError):
        operation(path, executor)
    assert sorted(path.rglob("*")) == before


def test_real_pools(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_operation("zorder rich", tmp_path / "a", pool)
    with ThreadPoolExecutor(3) as pool:
        check_operation("update rich", tmp_path / "b", pool)


def test_one_partition_is_ordered_as_a_whole_by_several_tasks(tmp_path):
    def files_reached(path):
        files = pa.table(lochan.DeltaTable(path).get_add_actions(flatten=True)).to_pylist()
        hits = sum(f["min.x"] <= x <= f["max.x"] for f in files for x in range(50, 10_000, 100))
        return len(files), hits / 100

    executor = Inline()
    files, reached = files_reached(check_operation("zorder", tmp_path, executor))
    assert len(executor.tasks) == 3 * executor.slots
    files_alone, reached_alone = files_reached(tmp_path / "alone")
    assert files == files_alone >= 8
    assert reached <= 1.1 * reached_alone < files / 2


def test_the_parts_of_a_cube_are_one_cube(tmp_path):
    path = check_operation("cluster", tmp_path, Inline())
    commit = max((path / "_delta_log").glob("*.json")).read_text()
    assert len({part[:40] for part in commit.split('"ZCUBE_ID":')[1:]}) == 1


def test_types_that_late_rows_change(tmp_path):
    for i in range(4):
        lines = [f"{n},{n},01/02/2024" for n in range(60_000)] + ["1,x,01/02/2024"] * (i == 3)
        (tmp_path / f"{i}.csv").write_text("\n".join(["a,b,c", "0,0,25/02/2024", *lines]))
    with pytest.warns(DeltaWarning, match='column "b" is read as text') as caught:
        lochan.load(tmp_path / "t", tmp_path / "*.csv", executor=Inline())
    assert len(caught) == 1
    found = sql(
        f"SELECT typeof(b) t, month(c) m, count(*) n FROM delta.`{tmp_path}/t` GROUP BY ALL"
    )
    assert found == [{"t": "string", "m": 2, "n": 240_005}]
    assert strays(tmp_path / "t") == []


@pytest.mark.filterwarnings("ignore:.*has no values for any column")
@pytest.mark.parametrize("exists", [False, True])
def test_a_task_may_get_only_empty_files_or_only_one_format(tmp_path, exists):
    texts = {"0.csv": "", "1.csv": "a;b\n1;x\n", "2.json": '{"a":2}', "3.json": "", "4.csv": "\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    if exists:
        lochan.sql(f"CREATE TABLE delta.`{tmp_path}/t` (a BIGINT, b STRING)")
    files, executor = [tmp_path / name for name in texts], Inline()
    lochan.load(tmp_path / "t", files, options={"sep": ";"}, executor=executor)
    assert len(executor.tasks) == len(texts)
    found = sql(f"SELECT * FROM delta.`{tmp_path}/t` ORDER BY a")
    assert found == [{"a": 1, "b": "x"}, {"a": 2, "b": None}]


def test_tasks_have_the_settings_names_and_values_of_the_statement(tmp_path):
    with lochan.connect(tmp_path) as session:
        session.sql(
            "CREATE SCHEMA s; USE s; CREATE TABLE t (n INT, at TIMESTAMP, b BINARY, c STRING)"
        )
        for n in range(4):
            session.sql(f"INSERT INTO t (n) VALUES ({n})")
        session.sql("SET TIME ZONE 'Asia/Tokyo'; SET spark.sql.ansi.enabled = false")
        session.sql(
            "UPDATE t SET at = current_timestamp(), b = :b,"
            " c = concat(current_schema(), hour(timestamp_seconds(0)), int('x') IS NULL)"
            " WHERE s.t.n >= :n",
            {"b": b"\0\xff", "n": 1},
            executor=Inline(),
        )
        query = "SELECT b, c, count(*) n FROM t WHERE at IS NOT NULL GROUP BY at, b, c"
        assert pa.table(session.sql(query)).to_pylist() == [{"b": b"\0\xff", "c": "s9true", "n": 3}]


def test_files_that_cannot_match_are_not_sent(tmp_path):
    make_table(tmp_path)
    executor = Inline()
    assert lochan.DeltaTable(tmp_path).delete("id = 5", executor=executor)["num_deleted_rows"] == 1
    assert [task.count(b'"add"') for task in executor.tasks] == [1]


def test_an_error_in_the_rows_keeps_its_class_and_is_not_tried_again(tmp_path):
    make_table(tmp_path)
    table = lochan.DeltaTable(tmp_path)
    table.alter.add_constraint({"small": "id < 4800"})
    executor = Inline()
    with pytest.raises(DeltaError, match="small") as caught:
        table.update({"id": "id + 1"}, executor=executor)
    assert caught.value.error_class == "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
    assert len(executor.tasks) == len(set(executor.tasks))
    assert strays(tmp_path) == []


def test_a_conflict_runs_the_job_again(tmp_path):
    def rival_first(run, task, attempt):
        if len(executor.tasks) == 1:
            lochan.write_deltalake(tmp_path, rows(0, 10), mode="append")
        return run(task, attempt)

    make_table(tmp_path)
    executor = Inline(rival_first)
    lochan.sql(f"DELETE FROM delta.`{tmp_path}` WHERE id % 2 = 0", executor=executor)
    assert sql(f"SELECT count(*) n, min(id % 2) m FROM delta.`{tmp_path}`") == [{"n": 2405, "m": 1}]
    assert strays(tmp_path) == []


def test_deep_verification(tmp_path):
    make_table(tmp_path)
    files = sorted(tmp_path.glob("*.parquet"))
    damaged = bytearray(files[0].read_bytes())
    damaged[100] ^= 1
    files[0].write_bytes(damaged)
    os.remove(files[5])
    table, executor = lochan.DeltaTable(tmp_path), Inline()
    found = table.verify(deep=True, executor=executor)
    assert len(found) == 2 and len(executor.tasks) > 1
    assert sorted(found, key=repr) == sorted(table.verify(deep=True), key=repr)


def from_another_release(task):
    body = task[:-4].replace(lochan.__version__.encode(), b"9.9.9", 1)
    return body + zlib.crc32(body).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("meddle", "error_class"),
    [
        (lambda run, task, n: run(from_another_release(task), n), "TASK_VERSION_MISMATCH"),
        (lambda run, task, n: from_another_release(run(task, n)), "TASK_VERSION_MISMATCH"),
        (lambda run, task, n: run(task[:-200], n), "MALFORMED_TASK"),
        (lambda run, task, n: run(task, n).replace(b"add", b"adb"), "MALFORMED_TASK"),
        (lambda run, task, n: task, "MALFORMED_TASK"),
    ],
)
def test_foreign_bytes_are_refused(meddle, error_class, tmp_path):
    make_table(tmp_path, files=2)
    with pytest.raises(DeltaError) as caught:
        lochan.DeltaTable(tmp_path).optimize.compact(executor=Inline(meddle))
    assert caught.value.error_class == error_class
    assert lochan.DeltaTable(tmp_path).version() == 1 and strays(tmp_path) == []


def test_a_task_without_an_outcome_fails_the_job(tmp_path):
    make_table(tmp_path)
    executor = Inline(lambda run, task, attempt: run(executor.tasks[0], attempt))
    with pytest.raises(DeltaError, match="no outcome"):
        lochan.DeltaTable(tmp_path).delete("x > 5", executor=executor)
    assert strays(tmp_path) == []


def test_credentials_are_in_no_task(tmp_path):
    def look(run, task, attempt):
        outcome = run(task, attempt)
        assert b"sesame" not in task + outcome + repr(run).encode()
        return outcome

    make_table(tmp_path, files=2)
    options = {"AWS_ACCESS_KEY_ID": "open", "AWS_SECRET_ACCESS_KEY": "sesame"}
    table = lochan.DeltaTable(tmp_path, storage_options=options)
    assert table.delete("x > 5", executor=Inline(look))["num_deleted_rows"]


def test_what_an_executor_cannot_do_is_refused(tmp_path):
    make_table(tmp_path / "t", files=1)
    name = f"delta.`{tmp_path}/t`"
    for statement in (
        f"SELECT * FROM {name}",
        f"MERGE INTO {name} t USING range(1) s ON t.id = s.id WHEN MATCHED THEN DELETE",
        f"DELETE FROM {name} WHERE id IN (SELECT x FROM {name})",
        f"UPDATE {name} SET x = (SELECT max(x) FROM {name})",
    ):
        with pytest.raises(NotSupportedError, match="executor"):
            lochan.sql(statement, executor=Inline())
    lochan.sql(f"CREATE TABLE delta.`{tmp_path}/i` (n BIGINT GENERATED ALWAYS AS IDENTITY, a INT)")
    (tmp_path / "a.csv").write_text("a\n1\n")
    with pytest.raises(NotSupportedError, match="identity"):
        lochan.load(tmp_path / "i", tmp_path / "a.csv", executor=Inline())
    with pytest.raises(TypeError, match="SparkSession"):
        lochan.DeltaTable(tmp_path / "t").delete(executor="spark")
