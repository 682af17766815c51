"""BEGIN, COMMIT and ROLLBACK; the conflicts that they make repeatable; idempotent writes."""

import os

import deltalake
import pyarrow as pa
import pytest

import lochan
from transaction_support import Accounts
from write_support import actions, rows

FEATURES = {
    "plain": {},
    "deletion vectors": {"delta.enableDeletionVectors": "true"},
    "change feed": {"delta.enableChangeDataFeed": "true"},
    "all": {
        "delta.enableDeletionVectors": "true",
        "delta.enableChangeDataFeed": "true",
        "delta.enableRowTracking": "true",
        "delta.enableInCommitTimestamps": "true",
        "delta.columnMapping.mode": "name",
    },
}
START = {1: 100, 2: 100, 3: 100, 4: 100}
WORK = """
    INSERT INTO {t} VALUES (5, 50, 0), (6, 60, 1), (7, 70, 1);
    UPDATE {t} SET balance = balance + 1 WHERE id IN (1, 5);
    UPDATE {t} SET balance = balance * 2 WHERE id IN (2, 5);
    DELETE FROM {t} WHERE id IN (3, 6);
    MERGE INTO {t} t USING (VALUES (7, 7), (8, 8)) s (id, balance) ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET balance = s.balance
    WHEN NOT MATCHED THEN INSERT (id, balance, region) VALUES (s.id, s.balance, 0)
"""
END = {1: 101, 2: 200, 4: 100, 5: 102, 7: 7, 8: 8}
APP = "SET spark.databricks.delta.write.txnAppId = loader;"
VERSION = "SET spark.databricks.delta.write.txnVersion = "


@pytest.fixture
def t(tmp_path):
    return Accounts(tmp_path / "t")


def error_of(t, statements):
    with pytest.raises(lochan.exceptions.DeltaError) as caught:
        t.sql(statements)
    return caught.value.error_class


@pytest.mark.parametrize("partitioned", [False, True])
@pytest.mark.parametrize("features", FEATURES)
def test_statements_see_each_other_and_commit_once(tmp_path, features, partitioned):
    t = Accounts(tmp_path / "t", FEATURES[features], partitioned)
    t.sql("BEGIN;" + WORK)
    assert dict(t.sql("SELECT id, balance FROM {t}")) == END
    assert t.balances() == START
    t.sql("COMMIT")
    assert t.version == 3
    assert t.balances() == END
    assert {row[0]: row[1] for row in rows(t.path)} == END
    assert not t.stray_files()
    for kind in ("add", "remove"):
        paths = [action["path"] for action in actions(t.path, 3, kind)]
        assert len(paths) == len(set(paths))
    assert t.log(3, "crc")[0]["numFiles"] == len(lochan.DeltaTable(t.path).file_uris())


@pytest.mark.parametrize("features", FEATURES)
def test_rollback_leaves_nothing(tmp_path, features):
    t = Accounts(tmp_path / "t", FEATURES[features], partitioned=True)
    before = sorted(t.path.rglob("*"))
    t.sql("START TRANSACTION;" + WORK + "; INSERT INTO {t} VALUES (9, 9, 9); ROLLBACK")
    assert dict(t.sql("SELECT id, balance FROM {t}")) == START
    assert sorted(t.path.rglob("*")) == before
    t.sql("BEGIN;" + WORK)
    t.connection.close()
    assert sorted(t.path.rglob("*")) == before


@pytest.mark.parametrize("partitioned", [False, True])
def test_the_change_feed_has_every_statement(tmp_path, partitioned):
    t = Accounts(tmp_path / "t", FEATURES["change feed"], partitioned)
    t.sql("""BEGIN;
        INSERT INTO {t} VALUES (5, 50, 0);
        UPDATE {t} SET balance = 51 WHERE id = 5;
        DELETE FROM {t} WHERE region = 1;
        COMMIT""")
    feed = pa.table(deltalake.DeltaTable(t.path).load_cdf(starting_version=3).read_all())
    assert sorted(
        (r["id"], r["balance"], r["region"], r["_change_type"]) for r in feed.to_pylist()
    ) == [
        (3, 100, 1, "delete"),
        (4, 100, 1, "delete"),
        (5, 50, 0, "insert"),
        (5, 50, 0, "update_preimage"),
        (5, 51, 0, "update_postimage"),
    ]


def test_a_failed_statement_undoes_only_itself(t):
    t.sql("BEGIN; INSERT INTO {t} VALUES (5, 50, 0)")
    assert error_of(t, "UPDATE {t} SET balance = 1 DIV (id - 4)") == "DIVIDE_BY_ZERO"
    t.sql("COMMIT")
    assert t.balances() == {**START, 5: 50}
    assert not t.stray_files()


def test_a_failed_script_rolls_back_the_transaction_that_it_began(t):
    error_of(t, "BEGIN; INSERT INTO {t} VALUES (5, 50, 0); SELECT nothing; COMMIT")
    t.sql("INSERT INTO {t} VALUES (6, 60, 0)")
    assert t.balances() == {**START, 6: 60}
    assert not t.stray_files()


def test_one_table_is_changed_and_others_stand_still(t, tmp_path):
    other = Accounts(tmp_path / "other", files=[(10,)])
    t.sql(f"BEGIN; INSERT INTO {{t}} SELECT * FROM {other.name}")
    other.sql("INSERT INTO {t} VALUES (11, 0, 0)")
    assert t.sql(f"SELECT id FROM {other.name}") == [(10,)]
    assert error_of(t, f"DELETE FROM {other.name}") == "TRANSACTION_NOT_SUPPORTED"
    t.sql("COMMIT")
    assert t.balances() == {**START, 10: 100}
    assert other.balances() == {10: 100, 11: 0}


def test_what_cannot_be_undone_is_refused(t, tmp_path):
    assert error_of(t, "COMMIT") == "TRANSACTION_NOT_OPEN"
    (tmp_path / "link").symlink_to(t.path)
    t.sql("BEGIN; INSERT INTO {t} VALUES (5, 50, 0)")
    assert error_of(t, "BEGIN") == "TRANSACTION_ALREADY_OPEN"
    for statement in (
        f"CREATE TABLE delta.`{tmp_path}/new` AS SELECT 1 AS id",
        "CREATE OR REPLACE TABLE {t} AS SELECT 1 AS id",
        "ALTER TABLE {t} ADD COLUMN note STRING",
        "VACUUM {t}",
        f"SELECT * FROM delta.`{tmp_path}/link`",
    ):
        assert error_of(t, statement) == "TRANSACTION_NOT_SUPPORTED", statement
    t.sql("ROLLBACK")
    assert t.version == 2


def test_the_command_fails_if_its_input_ends_inside_a_transaction(t, cli):
    done = cli("sql", f"BEGIN; INSERT INTO {t.name} VALUES (5, 50, 0)", status=1)
    assert "TRANSACTION_NOT_COMMITTED" in done.stderr
    assert t.balances() == START
    assert not t.stray_files()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_leaves_the_parents_files_alone(t):
    t.sql("BEGIN; INSERT INTO {t} VALUES (5, 50, 0)")
    child = os.fork()
    if child == 0:
        try:
            os._exit(error_of(t, "COMMIT") != "TRANSACTION_FAILED")
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    t.sql("COMMIT")
    assert t.balances() == {**START, 5: 50}


RAISE = "UPDATE {t} SET balance = balance + 1 WHERE id = "
UPSERT = """MERGE INTO {t} t USING (SELECT %d AS id, 0 AS balance, 0 AS region) s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""


@pytest.mark.parametrize(
    ("ours", "rival", "conflict"),
    [
        (RAISE + "1", RAISE + "3", None),
        (RAISE + "1", "INSERT INTO {t} VALUES (9, 9, 0)", None),
        (UPSERT % 8, UPSERT % 9, None),
        ("INSERT INTO {t} VALUES (9, 9, 0)", "DELETE FROM {t} WHERE id = 1", None),
        (RAISE + "1", RAISE + "1", "ConcurrentAppendException"),
        (UPSERT % 9, UPSERT % 9, "ConcurrentAppendException"),
        (RAISE + "1", "DELETE FROM {t} WHERE id < 3", "ConcurrentDeleteReadException"),
        # What a query has shown may be in the next statement's text.
        ("SELECT * FROM {t};" + RAISE + "1", RAISE + "3", "ConcurrentAppendException"),
        (
            RAISE + "9; INSERT INTO {t} VALUES (9, 1, 0)",
            "INSERT INTO {t} VALUES (9, 2, 0)",
            "ConcurrentAppendException",
        ),
        (RAISE + "1", "ALTER TABLE {t} ADD COLUMN note STRING", "MetadataChangedException"),
        (
            APP + VERSION + "2; INSERT INTO {t} VALUES (9, 1, 0)",
            APP + VERSION + "1; INSERT INTO {t} VALUES (8, 1, 0)",
            "ConcurrentTransactionException",
        ),
    ],
)
def test_commit_fails_only_on_a_real_conflict(t, ours, rival, conflict):
    t.sql("BEGIN;" + ours)
    t.rival(rival)
    if conflict:
        with pytest.raises(getattr(lochan.exceptions, conflict)):
            t.sql("COMMIT")
        assert error_of(t, "COMMIT") == "TRANSACTION_NOT_OPEN"
    else:
        t.sql("COMMIT")
    assert t.version == (3 if conflict else 4)
    assert not t.stray_files()


def test_a_predicate_still_holds_after_its_statement_is_gone(tmp_path):
    t = Accounts(tmp_path, {"delta.isolationLevel": "Serializable"}, partitioned=True)
    t.sql("BEGIN")
    t.sql("DELETE FROM {t} WHERE to_char(region, '00') = '01'")
    for _ in range(5):
        t.sql("SELECT " + ", ".join(f"id + {i} AS c{i}" for i in range(200)) + " FROM range(3)")
    t.rival("INSERT INTO {t} VALUES (9, 9, 1)")
    with pytest.raises(lochan.exceptions.ConcurrentAppendException):
        t.sql("COMMIT")


def test_write_serializable_lets_a_blind_append_come_after(tmp_path):
    t = Accounts(tmp_path / "t", {"delta.isolationLevel": "WriteSerializable"})
    t.sql("BEGIN; UPDATE {t} SET balance = 0")
    t.rival("INSERT INTO {t} VALUES (5, 50, 0)")
    t.sql("COMMIT")
    assert t.balances() == {1: 0, 2: 0, 3: 0, 4: 0, 5: 50}


def test_provisional_row_ids_are_never_shared_with_a_rival(tmp_path):
    t = Accounts(tmp_path / "t", {"delta.enableRowTracking": "true"})
    t.sql("BEGIN; INSERT INTO {t} VALUES (5, 50, 0), (6, 60, 0);" + RAISE + "5")
    t.rival("INSERT INTO {t} VALUES (9, 9, 0)")
    assert error_of(t, "COMMIT") == "DELTA_CONCURRENT_WRITE"


# Idempotent writes


def test_the_sessions_app_version_skips_a_repeated_statement(t):
    for version in (1, 1, 0, 2):
        t.sql(f"{APP} {VERSION}{version}; {RAISE}1")
    assert t.balances()[1] == 102
    assert deltalake.DeltaTable(t.path).transaction_version("loader") == 2


def test_a_statement_that_changes_nothing_still_records_its_version(t):
    t.sql(f"{APP} {VERSION}1; {RAISE}9")
    t.rival("INSERT INTO {t} VALUES (9, 9, 0)")
    t.sql(RAISE + "9")
    assert t.balances()[9] == 9


def test_a_load_follows_the_settings_too(t, cli, tmp_path):
    (tmp_path / "in.csv").write_text("id,balance,region\n9,9,0\n")
    prefix = "spark.databricks.delta.write"
    for _ in range(2):
        cli(
            "load",
            t.path,
            "in.csv",
            "--set",
            f"{prefix}.txnAppId=a",
            "--set",
            f"{prefix}.txnVersion=1",
        )
    assert t.version == 3


def test_the_version_can_reset_itself(t):
    t.sql("SET spark.databricks.delta.write.txnVersion.autoReset.enabled = true")
    t.sql(f"{APP} {VERSION}1; {RAISE}1")
    assert error_of(t, RAISE + "1") == "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS"


def test_a_transaction_is_idempotent_as_a_whole_and_in_a_race(t):
    work = f"{APP} {VERSION}1; BEGIN; {RAISE}1; {RAISE}3;"
    t.sql(work)
    t.rival(work + "COMMIT")
    t.sql("COMMIT")
    t.sql(work + "COMMIT")
    assert t.balances() == {**START, 1: 101, 3: 101}
    assert t.version == 3
    assert not t.stray_files()


def test_a_twin_does_not_stand_for_statements_without_a_version(t):
    prefix = "RESET spark.databricks.delta.write"
    t.sql(f"{APP} {VERSION}1; BEGIN; {RAISE}1; {prefix}.txnAppId; {prefix}.txnVersion; {RAISE}3")
    t.rival(f"{APP} {VERSION}1; {RAISE}1")
    assert error_of(t, "COMMIT") == "DELTA_CONCURRENT_TRANSACTION"
    assert t.balances() == {**START, 1: 101}


def test_a_transaction_records_its_highest_version(t):
    t.sql(f"{APP} BEGIN; {VERSION}5; {RAISE}1; {VERSION}4; {RAISE}3; COMMIT")
    t.sql(f"{VERSION}5; {RAISE}1")
    assert t.balances() == {**START, 1: 101, 3: 101}
