"""Replacing some or all of a table: REPLACE WHERE, partitions, TRUNCATE and REPLACE TABLE."""

import json

import pytest

from definition_support import Table

FEED = "'delta.enableChangeDataFeed' = true"
ROWS = [(1, "a"), (2, "a"), (3, "b"), (4, None)]


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t")


def fill(t, layout="PARTITIONED BY (p)", properties=FEED):
    t(
        f"CREATE TABLE {{t}} (id INT, p STRING) {layout} TBLPROPERTIES ({properties})",
        "INSERT INTO {t} VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, NULL)",
    )


@pytest.mark.parametrize("vectors", ["false", "true"])
@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)"])
def test_replace_where_on_any_column(t, layout, vectors):
    fill(t, layout, f"{FEED}, 'delta.enableDeletionVectors' = {vectors}")
    t("INSERT INTO {t} REPLACE WHERE id BETWEEN 2 AND 3 VALUES (3, 'c')")
    assert t.rows() == t.peer_rows() == [(1, "a"), (3, "c"), (4, None)]
    assert t.changes() == [(2, "a", "delete"), (3, "b", "delete"), (3, "c", "insert")]
    assert t.metrics("numDeletedRows") == [2] and t.operation()[1]["mode"] == "Overwrite"
    t.refuses(
        "INSERT INTO {t} REPLACE WHERE p = 'a' VALUES (5, 'a'), (6, NULL)",
        "DELTA_REPLACE_WHERE_MISMATCH",
        "id = 6, p = NULL",
    )


def test_replacing_whole_partitions_touches_only_the_log(t):
    fill(t)
    t("INSERT INTO {t} REPLACE WHERE p = 'a' VALUES (9, 'a')")
    assert not t.actions("cdc") and len(t.actions("add")) == len(t.actions("remove")) == 1
    assert t.changes() == [(1, "a", "delete"), (2, "a", "delete"), (9, "a", "insert")]


def test_replace_where_stays_in_the_named_partition(t):
    fill(t)
    t("SET spark.sql.sources.partitionOverwriteMode = dynamic")
    t("INSERT INTO {t} PARTITION (p = 'a') REPLACE WHERE id > 1 VALUES (9)")
    assert t.rows() == [(1, "a"), (3, "b"), (4, None), (9, "a")]
    t("INSERT INTO {t} PARTITION (p = NULL) REPLACE WHERE id > 1 VALUES (8)")
    assert t.rows() == [(1, "a"), (3, "b"), (8, None), (9, "a")]


def test_a_copied_definition_has_no_erased_past(t, tmp_path):
    fill(t)
    t("ERASE FROM {t} WHERE id = 1 TRUNCATE HISTORY")
    assert "erased" not in t("SHOW CREATE TABLE {t}")[0][0]
    twin = Table(tmp_path / "twin")
    twin(f"CREATE TABLE {{t}} LIKE delta.`{t.path}`", "INSERT INTO {t} VALUES (1, 'a')")
    twin("RESTORE {t} TO VERSION AS OF 0")
    assert twin.rows() == []


def test_replace_where_sees_generated_values(t):
    t(
        """CREATE TABLE {t} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT,
        odd INT GENERATED ALWAYS AS (n % 2))""",
        "INSERT INTO {t} (n) VALUES (1), (2)",
        "INSERT INTO {t} (n) REPLACE WHERE odd = 1 VALUES (3)",
        "INSERT INTO {t} (n) VALUES (4)",
    )
    assert t.rows() == [(2, 2, 0), (3, 3, 1), (4, 4, 0)]


def test_static_partitions(t):
    fill(t)
    t(
        "INSERT OVERWRITE {t} PARTITION (p = 'a') VALUES (7)",
        "INSERT OVERWRITE {t} PARTITION (p = '') VALUES (8)",
        "INSERT OVERWRITE {t} PARTITION (p = 'b') SELECT 1 WHERE false",
    )
    assert t.peer_rows() == [(7, "a"), (8, None)]


def test_a_static_partition_of_padded_strings(t):
    t("CREATE TABLE {t} (id INT, p CHAR(2)) PARTITIONED BY (p)")
    t(*(f"INSERT OVERWRITE {{t}} PARTITION (p = 'a') VALUES ({n})" for n in (1, 2)))
    assert t.rows() == [(2, "a ")]


def test_dynamic_partitions(t):
    fill(t)
    t(
        "SET spark.sql.sources.partitionOverwriteMode = DYNAMIC",
        "INSERT OVERWRITE {t} SELECT * FROM {t} WHERE false",
    )
    assert t.rows() == ROWS
    t("INSERT OVERWRITE {t} VALUES (5, 'a'), (6, ''), (7, 'new')")
    assert t.peer_rows() == [(3, "b"), (5, "a"), (6, None), (7, "new")]
    t(*["INSERT OVERWRITE {t} SELECT id, string(id) FROM range(300)"] * 2)
    assert len(t.rows()) == 304 and t.metrics("numRemovedFiles") == [300]


def test_truncate(t):
    fill(t)
    t("TRUNCATE TABLE {t}")
    assert t.peer_rows() == [] and t.operation()[0] == "TRUNCATE"
    assert t.metrics("numRemovedFiles") == [3] and len(t.changes()) == 4
    t(
        "INSERT INTO {t} VALUES (1, 'a')",
        "ALTER TABLE {t} SET TBLPROPERTIES (delta.appendOnly = true)",
    )
    t.refuses("TRUNCATE TABLE {t}", "DELTA_CANNOT_MODIFY_APPEND_ONLY")


def test_replace_table(t):
    t.refuses("REPLACE TABLE {t} (a INT)", "TABLE_OR_VIEW_NOT_FOUND")
    t(
        "CREATE TABLE {t} (a INT CHECK (a > 0), b INT) CLUSTER BY (b)",
        "INSERT INTO {t} VALUES (1, 1)",
    )
    t("REPLACE TABLE {t} AS SELECT -1 AS a")
    assert t.rows() == [(-1,)] and t.operation()[0] == "REPLACE TABLE AS SELECT"
    assert json.loads(t.latest("domainMetadata")["configuration"])["clusteringColumns"] == []


def test_like_copies_the_definition_alone(t, tmp_path):
    t(
        """CREATE TABLE {t} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT CHECK (n > 0))
        CLUSTER BY (n) COMMENT 'c' TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
        'delta.enableRowTracking' = true)""",
        "INSERT INTO {t} (n) VALUES (1), (2)",
    )
    twin = Table(tmp_path / "twin")
    twin(f"CREATE TABLE {{t}} LIKE delta.`{t.path}`", "INSERT INTO {t} (n) VALUES (5)")
    assert twin.rows() == [(1, 5)] and twin.protocol() == t.protocol()
    assert twin.properties().keys() == t.properties().keys()
    assert twin.latest("metaData")["description"] == "c"
    assert twin("DESCRIBE {t}")[-1][0] == "n"


def test_insert_with_schema_evolution(t):
    t(
        """CREATE TABLE {t} (id INT, s STRUCT<a: INT>, m MAP<STRING, FLOAT>) TBLPROPERTIES
        ('delta.enableTypeWidening' = true, 'delta.columnMapping.mode' = 'id')""",
        "INSERT INTO {t} VALUES (1, struct(1), map('k', 0.5))",
        """INSERT WITH SCHEMA EVOLUTION INTO {t}
        SELECT 5000000000, named_struct('x', 2, 'b', 'new'), map('k', 1D), true AS more""",
    )
    assert t("SELECT id, s.a, s.b, m['k'], more FROM {t} ORDER BY id") == [
        (1, 1, None, 0.5, None),
        (5000000000, 2, "new", 1.0, True),
    ]
    assert t.field("m")["metadata"]["delta.typeChanges"] == [
        {"fromType": "float", "toType": "double", "fieldPath": "value"}
    ]
    assert t.properties()["delta.columnMapping.maxColumnId"] == "6"
