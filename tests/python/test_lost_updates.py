"""Changes that are computed from one read, and writes that a rival's upkeep overtakes."""

import contextlib
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan import DeltaTable
from lochan.exceptions import CommitFailedError, ConcurrentDeleteReadException
from transaction_support import Accounts
from upkeep_support import UNCHECKED


def accounts(*ids, balance=100):
    regions = pa.array([9] * len(ids), pa.int32())
    return pa.table({"id": ids, "balance": [balance] * len(ids), "region": regions})


def upsert(table, key, balance, **options):
    merge = table.merge(accounts(key, balance=balance), "target.id = source.id", **options)
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def read(t):
    table = DeltaTable(t.path)
    table.to_pyarrow_table()
    return table


MOVES = {
    "append": lambda t: lochan.write_deltalake(t, accounts(7), mode="append"),
    "optimize": lambda t: t.optimize.compact(),
    "other rows": lambda t: t.update({"balance": "0"}, predicate="id = 3"),
    "vacuum": lambda t: t.vacuum(dry_run=False),
    "erase": lambda t: t.erase("id = 4"),
}
CHANGES = {
    "update": lambda t: t.update({"balance": "110"}, predicate="id = 1"),
    "delete": lambda t: t.delete("id = 1"),
    "merge": lambda t: upsert(t, 1, 110),
    "limited merge": lambda t: upsert(t, 1, 110, max_spill_size=1),
    "overwrite": lambda t: lochan.write_deltalake(t, accounts(1), mode="overwrite"),
    "sql": lambda t: lochan.sql("UPDATE t SET balance = 110 WHERE id = 1", tables={"t": t}),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("move", MOVES)
def test_a_later_change_is_checked_from_the_read(tmp_path, move, change):
    t = Accounts(tmp_path / "t")
    table = read(t)
    t.rival("UPDATE {t} SET balance = 150 WHERE id = 1")
    MOVES[move](table)
    assert table.version() == t.version
    for stale in (table, pickle.loads(pickle.dumps(table))):
        with pytest.raises(CommitFailedError):
            CHANGES[change](stale)
    assert t.balances()[1] == 150 and not (move != "erase" and t.stray_files())
    table.count() if change == "merge" else table.update_incremental()
    CHANGES[change](table)
    assert t.balances().get(1) != 150


@pytest.mark.parametrize("vectors", ["false", "true"])
def test_rows_that_a_rival_removed_are_followed_through_other_commits(tmp_path, vectors):
    t = Accounts(tmp_path / "t", {"delta.enableDeletionVectors": vectors}, files=((1,), (3,), (5,)))
    table = DeltaTable(t.path, version=t.version)
    t.rival("DELETE FROM {t} WHERE id = 5")
    MOVES["append"](table)
    table.alter.add_columns(lochan.Field("note", "string"))
    table.update({"balance": "1"}, predicate="id = 1 AND note IS NULL")
    t.rival("DELETE FROM {t} WHERE id = 1")
    table.update({"balance": "3"}, predicate="id = 3")
    for key in (1, 5):
        with pytest.raises(ConcurrentDeleteReadException):
            upsert(table, key, 101)
    upsert(table, 7, 7)
    assert t.balances() == {3: 3, 7: 7}


def test_changes_that_no_rival_touches_go_through(tmp_path):
    t = Accounts(tmp_path / "t")
    table = read(t)
    for balance in range(3):
        t.rival(f"UPDATE {{t}} SET balance = {balance} WHERE id = 3")
        t.rival(f"INSERT INTO {{t}} VALUES ({50 + balance}, 0, 0)")
        upsert(table, 1, balance)
    table.alter.add_constraint({"known": "id > 0"})
    table.restore(2)
    for move in MOVES.values():
        t.rival("OPTIMIZE {t}")
        table.optimize.compact()
        move(table)
        table.update({"balance": "balance + 1"})
    assert t.balances() == {1: 105, 2: 105, 3: 3, 7: 105}


@pytest.mark.parametrize("source", [lambda t: t, lambda t: (pa.table(t) for _ in range(1))])
def test_an_overwrite_whose_input_does_the_reading(tmp_path, source):
    t = Accounts(tmp_path / "t")
    table = DeltaTable(t.path)
    t.rival("UPDATE {t} SET balance = 150 WHERE id = 1")
    with pytest.raises(CommitFailedError):
        lochan.write_deltalake(table, source(table), mode="overwrite")
    assert t.balances()[1] == 150
    table.update_incremental()
    lochan.write_deltalake(table, source(table), mode="overwrite")
    assert t.balances()[1] == 150 and table.version() == t.version == 4


def test_a_restore_excuses_only_the_commits_that_it_undoes(tmp_path):
    t = Accounts(tmp_path / "t")
    table = read(t)
    t.rival("UPDATE {t} SET balance = 150 WHERE id = 1")
    t.rival("UPDATE {t} SET balance = 150 WHERE id = 3")
    table.restore(t.version - 1)
    with pytest.raises(CommitFailedError):
        CHANGES["update"](table)
    table.update({"balance": "110"}, predicate="id = 3")
    assert t.balances() == {1: 150, 2: 100, 3: 110, 4: 100}


@pytest.mark.parametrize("change", CHANGES)
def test_threads_that_share_a_table_are_rivals(tmp_path, change):
    t = Accounts(tmp_path / "t")
    table = read(t)
    with ThreadPoolExecutor(1) as other:
        other.submit(upsert, table, 1, 140).result()
        other.submit(upsert, table, 1, 150).result()
        other.submit(table.update_incremental).result()
        other.submit(table.count).result()
    with pytest.raises(CommitFailedError):
        CHANGES[change](table)
    assert t.balances()[1] == 150
    table.count()
    CHANGES[change](table)
    assert t.balances().get(1) != 150


def test_no_thread_loses_an_increment(tmp_path):
    t = Accounts(tmp_path / "t")
    table = DeltaTable(t.path)

    def increment(_):
        while True:
            table.update_incremental()
            (old,) = table.to_pyarrow_table(filters=[("id", "=", 1)])["balance"].to_pylist()
            with contextlib.suppress(CommitFailedError):
                return table.update(new_values={"balance": old + 1}, predicate="id = 1")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(increment, range(12)))
    assert t.balances()[1] == 112


def test_a_table_that_was_never_read_follows_its_rivals(tmp_path):
    t = Accounts(tmp_path / "t")
    table = DeltaTable(t.path)
    for _ in range(3):
        t.rival("UPDATE {t} SET balance = balance + 1")
        MOVES["append"](table)
        table.update({"balance": "balance + 1"})
    assert t.balances()[1] == 106


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT OVERWRITE {t} SELECT * FROM s",
        "INSERT INTO {t} SELECT * FROM s WHERE id > (SELECT max(id) FROM {t})",
        "CREATE OR REPLACE TABLE {t} AS SELECT a.* FROM s a JOIN s b USING (id)",
    ],
)
def test_a_statement_with_a_table_in_memory_runs_again(tmp_path, statement):
    t = Accounts(tmp_path / "t")
    rivals = ["INSERT INTO {t} VALUES (5, 50, 0)"]

    def before_commit(done, total):
        if (done, total) == (0, 0) and rivals:
            t.rival(rivals.pop())

    rows = pa.concat_tables([accounts(8), accounts(9)])
    with lochan.options(progress=before_commit):
        t.connection.sql(statement.replace("{t}", t.name), tables={"s": rows})
    assert not rivals and t.version == 4 and {8, 9} <= set(t.balances())
    assert t.log(4)[0]["commitInfo"]["readVersion"] == 3


@pytest.mark.parametrize("logged", ["true", "false"])
@pytest.mark.parametrize("vectors", ["false", "true"])
def test_a_forced_vacuum_fails_an_open_transaction(tmp_path, vectors, logged):
    t = Accounts(tmp_path / "t", {"delta.enableDeletionVectors": vectors})
    t.sql("BEGIN; DELETE FROM {t} WHERE id = 1")
    logging = f"SET spark.databricks.delta.vacuum.logging.enabled = {logged}"
    t.rival(f"{logging}; VACUUM {{t}} {UNCHECKED}")
    with pytest.raises(CommitFailedError, match="VACUUM"):
        t.sql("COMMIT")
    assert t.balances() == dict.fromkeys((1, 2, 3, 4), 100)


def test_vacuum_spares_the_files_of_a_commit_that_was_erased_meanwhile(tmp_path):
    t = Accounts(tmp_path / "t")
    t.sql("BEGIN; INSERT INTO {t} VALUES (5, 50, 0)")
    rivals = ["COMMIT; ERASE FROM {t} WHERE id = 4 TRUNCATE HISTORY"]

    def before_commit(done, total):
        if (done, total) == (0, 0) and rivals:
            t.sql(rivals.pop())

    with lochan.options(progress=before_commit):
        t.rival(f"VACUUM {{t}} {UNCHECKED}")
    assert not rivals and t.balances() == {1: 100, 2: 100, 3: 100, 5: 50}


def test_row_tracking_counts_files_that_the_log_does_not(tmp_path):
    pq.write_table(pa.table({"n": [1, 2, 3]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"n": [4, 5]}), tmp_path / "b.parquet")
    name = f"delta.`{tmp_path}`"
    lochan.sql(f"CONVERT TO DELTA parquet.`{tmp_path}` NO STATISTICS")
    lochan.sql(f"ALTER TABLE {name} SET TBLPROPERTIES (delta.enableRowTracking = true)")
    ids = f"SELECT _metadata.row_id FROM {name} ORDER BY n"
    assert sorted(before := lochan.sql(ids).fetchall()) == [(n,) for n in range(5)]
    lochan.sql(f"UPDATE {name} SET n = 6 WHERE n = 5")
    assert lochan.sql(ids).fetchall() == before
    lines = (tmp_path / "_delta_log" / f"{1:020}.json").read_text().splitlines()
    adds = [action["add"] for action in map(json.loads, lines) if "add" in action]
    assert sorted(json.loads(add["stats"])["numRecords"] for add in adds) == [2, 3]


@pytest.mark.parametrize(
    "statement",
    [
        "WITH c AS ({rows}) INSERT OVERWRITE {t} SELECT * FROM c",
        "CREATE OR REPLACE TABLE {t} AS WITH c AS ({rows}) SELECT * FROM c",
    ],
)
def test_a_second_run_computes_its_with_again(tmp_path, statement):
    t = Accounts(tmp_path / "t")
    rivals = ["UPDATE {t} SET balance = 150 WHERE id = 1"]

    def before_commit(done, total):
        if (done, total) == (0, 0) and rivals:
            t.rival(rivals.pop())

    rows = "SELECT id, balance + 1 AS balance, region FROM {t} ORDER BY id LIMIT 2"
    with lochan.options(progress=before_commit):
        t.sql(statement.replace("{rows}", rows))
    assert not rivals and t.balances() == {1: 151, 2: 101}


@pytest.mark.parametrize(("versions", "total"), [("1", 500), ("1, 9", 500), ("1, 2", 400)])
def test_an_insert_from_its_own_changes_is_no_blind_append(tmp_path, versions, total):
    t = Accounts(tmp_path / "t", {"delta.enableChangeDataFeed": "true"})
    rivals = ["INSERT INTO {t} SELECT 5, 100, 0 FROM {t} WHERE id = 1"]

    def before_commit(done, total):
        if (done, total) == (0, 0) and rivals:
            t.rival(rivals.pop())

    changes = f"table_changes('{t.path}', {versions})"
    with lochan.options(progress=before_commit):
        t.sql(f"INSERT INTO {{t}} SELECT 9, sum(balance), 0 FROM {changes}")
    assert not rivals and t.balances()[9] == total
