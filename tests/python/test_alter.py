"""ALTER TABLE, with its commits looked at directly and its tables read by deltalake."""

import json
from datetime import datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lochan
from definition_support import Table
from lochan.warnings import DeltaWarning

ALTER = "ALTER TABLE {t} "
MAPPED = ALTER + "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
WIDENING = ALTER + "SET TBLPROPERTIES ('delta.enableTypeWidening' = true)"
CANNOT_CHANGE = "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP"


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t")


@pytest.fixture
def nested(t):
    t(
        """CREATE TABLE {t} (id INT, s STRUCT<a: INT, b: STRING>, l ARRAY<STRUCT<x: INT>>, p STRING)
        PARTITIONED BY (p)""",
        "INSERT INTO {t} VALUES (1, (10, 'b'), array(struct(5)), 'p')",
    )
    return t


def test_add_move_and_comment(nested):
    t = nested
    t(ALTER + "ADD COLUMNS (f DATE COMMENT 'c' FIRST, s.m INT AFTER a, l.element.y STRING)")
    operation, parameters = t.operation()
    assert operation == "ADD COLUMNS"
    assert json.loads(parameters["columns"])[1] == {
        "column": {"name": "s.m", "type": "integer", "nullable": True, "metadata": {}},
        "position": "AFTER a",
    }
    t(ALTER + "ALTER COLUMN s.b FIRST", ALTER + "CHANGE COLUMN id id INT COMMENT 'key' AFTER s")
    assert t.operation()[0] == "CHANGE COLUMN" and t.field("id")["metadata"] == {"comment": "key"}
    row = (None, {"b": "b", "a": 10, "m": None}, 1, [{"x": 5, "y": None}], "p")
    assert t.rows() == [row]
    t("COMMENT ON COLUMN {t}.f IS NULL", "COMMENT ON TABLE {t} IS 'about'")
    assert t.field("f")["metadata"] == {} and t.latest("metaData")["description"] == "about"
    t("COMMENT ON TABLE {t} IS NULL")
    assert not t.latest("metaData").get("description") and t.protocol() == (1, 2)


def test_rename_and_drop(nested):
    t = nested
    t.refuses(ALTER + "RENAME COLUMN id TO k", "DELTA_UNSUPPORTED_RENAME_COLUMN", "columnMapping")
    t.refuses(ALTER + "DROP COLUMN id", "DELTA_UNSUPPORTED_DROP_COLUMN")
    t(
        MAPPED,
        ALTER + "SET TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'id, s.a, s.b')",
        ALTER + "RENAME COLUMN s TO `the s`",
        ALTER + "RENAME COLUMN p TO q",
        ALTER + "RENAME COLUMN l.element.x TO z",
        ALTER + "DROP COLUMNS IF EXISTS (id, `the s`.b, nothing)",
        ALTER + "ADD COLUMN id INT",
        "INSERT INTO {t} VALUES (struct(11), NULL, 'q', 2)",
    )
    expected = [({"a": 10}, [{"z": 5}], "p", None), ({"a": 11}, None, "q", 2)]
    assert t.rows() == t.peer_rows() == expected
    assert t.properties()["delta.dataSkippingStatsColumns"] == "`the s`.a"
    assert t("SELECT id FROM {t} VERSION AS OF 1") == [(1,)]
    assert t("SELECT q FROM {t} WHERE id IS NULL AND q = 'p'") == [("p",)]


def test_columns_may_swap_names(t):
    t("CREATE TABLE {t} AS SELECT 1 AS a, 2 AS b", MAPPED)
    t(*(f"{ALTER}RENAME COLUMN {step}" for step in ["a TO c", "b TO a", "c TO b"]))
    assert t("SELECT a, b FROM {t}") == [(2, 1)]


@pytest.mark.parametrize(
    ("action", "error_class"),
    [
        ("ADD COLUMN ID INT", "FIELD_ALREADY_EXISTS"),
        ("ADD COLUMN n INT NOT NULL", "DELTA_OPERATION_NOT_ALLOWED"),
        ("ADD COLUMN n INT GENERATED ALWAYS AS (id)", "DELTA_OPERATION_NOT_ALLOWED"),
        ("ADD COLUMN l.y INT", "DELTA_ADD_COLUMN_PARENT_NOT_STRUCT"),
        ("ADD COLUMN n INT AFTER di", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        ("RENAME COLUMN s.a TO B", "FIELD_ALREADY_EXISTS"),
        ("RENAME COLUMN l.element TO e", CANNOT_CHANGE),
        ("DROP COLUMN p", "DELTA_UNSUPPORTED_DROP_PARTITION_COLUMN"),
        ("DROP COLUMNS s.a, s.b", "DELTA_UNSUPPORTED_DROP_COLUMN"),
        ("ALTER COLUMN id TYPE BIGINT", CANNOT_CHANGE),
        ("ALTER COLUMN id TYPE STRING", CANNOT_CHANGE),
        ("ALTER COLUMN s.b TYPE VARCHAR(9)", CANNOT_CHANGE),
        (
            "SET TBLPROPERTIES ('delta.constraints.c' = 'id < 0')",
            "DELTA_CANNOT_MODIFY_TABLE_PROPERTY",
        ),
        ("SET TBLPROPERTIES ('delta.apendOnly' = true)", "DELTA_UNKNOWN_CONFIGURATION"),
        (
            "SET TBLPROPERTIES ('delta.enableIcebergCompatV2' = true)",
            "DELTA_UNSUPPORTED_FEATURES_IN_CONFIG",
        ),
        (
            "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
            "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
        ),
        ("DROP CONSTRAINT nothing", "DELTA_CONSTRAINT_DOES_NOT_EXIST"),
        ("CLUSTER BY (id)", "DELTA_ALTER_TABLE_CLUSTER_BY_ON_PARTITIONED_TABLE_NOT_ALLOWED"),
        ("DROP FEATURE appendOnly", "DELTA_FEATURE_DROP_NONREMOVABLE_FEATURE"),
        ("DROP FEATURE deletionVectors", "DELTA_FEATURE_DROP_FEATURE_NOT_PRESENT"),
        ("SET SERDE 'x'", "UNSUPPORTED_FEATURE"),
    ],
)
def test_refusals(nested, action, error_class):
    nested(MAPPED)
    nested.refuses(ALTER + action, error_class)


def test_what_expressions_read_stays(t):
    t(
        """CREATE TABLE {t} (s STRUCT<a: INT, b: INT>, n INT, g INT GENERATED ALWAYS AS (n + 1),
        CONSTRAINT c CHECK (s.a > 0))""",
        MAPPED,
        WIDENING,
    )
    for action in ["RENAME COLUMN s TO r", "DROP COLUMN s.a", "ALTER s.a TYPE BIGINT"]:
        t.refuses(ALTER + action, "DELTA_CONSTRAINT_DEPENDENT_COLUMN_CHANGE", "s.a > 0")
    for action in ["RENAME COLUMN n TO m", "DROP COLUMN n", "ALTER n TYPE BIGINT"]:
        t.refuses(ALTER + action, "DELTA_GENERATED_COLUMNS_DEPENDENT_COLUMN_CHANGE")
    t(ALTER + "DROP COLUMN s.b", ALTER + "RENAME COLUMN g TO h", ALTER + "DROP COLUMNS (n, h)")
    t(ALTER + "DROP CONSTRAINT C", ALTER + "RENAME COLUMN s TO r")
    assert [field["name"] for field in t.fields()] == ["r"]


@pytest.mark.parametrize("checkpointed", [False, True])
@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (v)"])
@pytest.mark.parametrize(
    ("before", "value", "after", "expected"),
    [
        ("TINYINT", "7", "BIGINT", 7),
        ("INT", "7", "DOUBLE", 7.0),
        ("INT", "7", "DECIMAL(12,2)", Decimal(7)),
        ("DECIMAL(4,1)", "7.5", "DECIMAL(30,3)", Decimal("7.5")),
        ("FLOAT", "0.1", "DOUBLE", 0.1),
        ("FLOAT", "-0.1", "DOUBLE", -0.1),
        ("DATE", "'2024-02-29'", "TIMESTAMP_NTZ", datetime(2024, 2, 29)),
    ],
)
def test_a_widened_value_is_still_found(t, checkpointed, layout, before, value, after, expected):
    interval = 1 if checkpointed else 10
    t(
        f"""CREATE TABLE {{t}} (v {before}, n INT) {layout}
        TBLPROPERTIES ('delta.checkpointInterval' = {interval})""",
        f"INSERT INTO {{t}} VALUES ({value}, 0)",
        WIDENING,
        f"{ALTER}ALTER COLUMN v TYPE {after}",
    )
    ((found,),) = t("SELECT v FROM {t}")
    assert found == (pytest.approx(expected) if isinstance(expected, float) else expected)
    assert t(f"SELECT n FROM {{t}} WHERE v = CAST('{found}' AS {after})") == [(0,)]
    assert t("SELECT min(v), max(v) FROM {t}") == [(found, found)]
    assert len(t.field("v")["metadata"]["delta.typeChanges"]) == 1


def test_rows_are_checked_before_a_new_rule(t):
    t("CREATE TABLE {t} AS SELECT * FROM VALUES (1, 5), (2, NULL) AS v(id, n)")
    add = ALTER + "ADD CONSTRAINT c CHECK (n > 0)"
    t.refuses(add, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", "id = 2, n = NULL")
    t.refuses(ALTER + "ALTER n SET NOT NULL", "DELTA_NEW_NOT_NULL_VIOLATION", "id = 2")
    t("DELETE FROM {t} WHERE id = 2", ALTER + "ALTER n SET NOT NULL", add)
    assert t.operation() == ("ADD CONSTRAINT", {"name": "c", "expr": "n > 0"})
    t.refuses(add, "DELTA_CONSTRAINT_ALREADY_EXISTS")
    t(ALTER + "DROP CONSTRAINT c")
    t.refuses("INSERT INTO {t} VALUES (3, NULL)", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED")
    t(ALTER + "ALTER n DROP NOT NULL", "INSERT INTO {t} VALUES (3, NULL)")
    assert t.peer_rows() == [(1, 5), (3, None)]


def test_replace_columns(nested):
    t = nested
    replace = ALTER + "REPLACE COLUMNS (p STRING COMMENT 'c', s STRUCT<b: STRING, a: INT, c: INT>, "
    t(replace + "id INT, l ARRAY<STRUCT<x: INT>>, n INT)")
    assert t.peer_rows() == [("p", {"b": "b", "a": 10, "c": None}, 1, [{"x": 5}], None)]
    t.refuses(replace + "id INT)", "DELTA_UNSUPPORTED_DROP_COLUMN")
    t(MAPPED, WIDENING)
    t.refuses(replace + "key INT)", "DELTA_UNSUPPORTED_ALTER_TABLE_REPLACE_COL_OP")
    t(replace + "id BIGINT)")
    assert (
        t.rows() == [("p", {"b": "b", "a": 10, "c": None}, 1)] and t.field("id")["type"] == "long"
    )


def test_cluster_by(t):
    def clustering():
        return json.loads(t.latest("domainMetadata")["configuration"])["clusteringColumns"]

    t("CREATE TABLE {t} (a INT, s STRUCT<x: INT>, b BOOLEAN)", ALTER + "CLUSTER BY NONE")
    assert t.version == 0
    t.refuses(ALTER + "CLUSTER BY (b)", "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED")
    t(ALTER + "CLUSTER BY (S.X, a)", MAPPED, ALTER + "RENAME COLUMN a TO c")
    assert clustering() == [["s", "x"], ["a"]] and "clustering" in t.protocol()
    t.refuses(ALTER + "DROP COLUMN s", "DELTA_UNSUPPORTED_DROP_CLUSTERING_COLUMN")
    t.refuses(
        ALTER + "SET TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = 1)",
        "DELTA_CLUSTERING_COLUMN_MISSING_STATS",
    )
    t(ALTER + "SET TBLPROPERTIES ('delta.columnMapping.mode' = 'none')")
    assert clustering() == [["s", "x"], ["c"]]
    t(ALTER + "CLUSTER BY NONE")
    assert t.operation()[1] == {"oldClusteringColumns": "s.x,c", "newClusteringColumns": ""}


# ---- DROP FEATURE ----


def test_dropping_reader_features_keeps_rows_and_their_ids(t):
    t(
        """CREATE TABLE {t} (id INT, p INT) PARTITIONED BY (p) TBLPROPERTIES (
        'delta.enableDeletionVectors' = true, 'delta.columnMapping.mode' = 'name',
        'delta.enableTypeWidening' = true, 'delta.checkpointPolicy' = 'v2')""",
        "INSERT INTO {t} SELECT id, id % 2 FROM range(6)",
        ALTER + "SET TBLPROPERTIES ('delta.enableRowTracking' = true)",
        "DELETE FROM {t} WHERE id = 2",
        ALTER + "ALTER id TYPE BIGINT",
        ALTER + "RENAME COLUMN p TO q",
    )
    query = "SELECT *, _metadata.row_id, _metadata.row_commit_version FROM {t} ORDER BY id"
    before = t(query)
    for feature in ["deletionVectors", "typeWidening", "columnMapping", "v2Checkpoint"]:
        t(ALTER + "DROP FEATURE " + feature)
        assert t(query) == before and feature not in t.protocol()
    assert t.operation() == ("DROP FEATURE", {"featureName": feature, "truncateHistory": "false"})
    assert t.properties()["delta.requireCheckpointProtectionBeforeVersion"] == str(t.version)
    assert (t.path / "_delta_log" / f"{t.version:020}.checkpoint.parquet").exists()
    assert t.protocol()[:2] == (1, 7) and t.peer_rows() == [row[:2] for row in before]
    for (file,) in t("SELECT DISTINCT _metadata.file_name FROM {t}"):
        (path,) = t.path.rglob(file)
        assert str(pq.read_schema(path).field("id").type) == "int64"
    assert len(t("SELECT * FROM {t} VERSION AS OF 3")) == 5


def test_dropping_writer_features_lowers_the_protocol(t):
    t(
        """CREATE TABLE {t} (id INT CONSTRAINT c CHECK (id > 0)) TBLPROPERTIES (
        'delta.enableRowTracking' = true, 'delta.enableInCommitTimestamps' = true,
        'delta.feature.appendOnly' = 'supported', 'delta.feature.invariants' = 'supported')""",
        "INSERT INTO {t} VALUES (1)",
    )
    drop = ALTER + "DROP FEATURE "
    t.refuses(drop + "checkConstraints", "DELTA_CANNOT_DROP_CHECK_CONSTRAINT_FEATURE")
    t.refuses(drop + "domainMetadata", "DELTA_FEATURE_DROP_DEPENDENT_FEATURE", "rowTracking")
    t(drop + "rowTracking")
    assert "baseRowId" not in t.latest("add")
    t(drop + "domainMetadata", drop + "inCommitTimestamp")
    assert t.protocol() == (1, 3)
    t(ALTER + "DROP CONSTRAINT c", drop + "checkConstraints", "INSERT INTO {t} VALUES (2)")
    assert t.protocol() == (1, 2) and t.peer_rows() == [(1,), (2,)]


def test_truncating_the_history_takes_two_steps(t):
    t("CREATE TABLE {t} AS SELECT id FROM range(3)")
    t(
        ALTER + "SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)",
        "DELETE FROM {t} WHERE id = 1",
    )
    drop = ALTER + "DROP FEATURE deletionVectors TRUNCATE HISTORY"
    for error_class in ["WAIT_FOR_RETENTION_PERIOD", "HISTORICAL_VERSIONS_EXIST"]:
        with pytest.raises(Exception, match="history still has it") as caught:
            t(drop)
        assert caught.value.error_class == "DELTA_FEATURE_DROP_" + error_class
    t(ALTER + "SET TBLPROPERTIES ('delta.dropFeatureTruncateHistory.retentionDuration' = '0 days')")
    t(drop)
    theirs = DeltaTable(t.path)
    assert t.protocol() == (1, 2) and theirs.to_pyarrow_table()["id"].to_pylist() == [0, 2]
    assert not (t.path / "_delta_log" / f"{0:020}.json").exists()


XY = "STRUCT<x: INT, y: INT>"


@pytest.mark.parametrize(
    "rule",
    [
        "DEFAULT named_struct('x', 1, 'y', 2)",
        "GENERATED ALWAYS AS (named_struct('x', id, 'y', 2))",
        "CHECK (s IS DISTINCT FROM named_struct('x', 2, 'y', 1))",
    ],
)
def test_a_struct_that_a_rule_takes_by_position_keeps_its_fields(t, rule):
    t(f"CREATE TABLE {{t}} (id INT, s {XY} {rule})")
    more = "SELECT 1 AS id, named_struct('x', 1, 'y', 2, 'z', 3) AS s"
    for statement in [
        ALTER + "ALTER COLUMN s.y FIRST",
        ALTER + "REPLACE COLUMNS (id INT, s STRUCT<y: INT, x: INT>)",
        ALTER + "ADD COLUMN s.z INT",
        f"INSERT WITH SCHEMA EVOLUTION INTO {{t}} {more}",
        f"MERGE WITH SCHEMA EVOLUTION INTO {{t}} USING ({more}) ON false "
        "WHEN NOT MATCHED THEN INSERT *",
    ]:
        with pytest.raises(lochan.exceptions.DeltaError, match="the change would"):
            t(statement)
    with pytest.raises(lochan.exceptions.DeltaError, match="the change would"):
        more = lochan.schema.StructType([lochan.Field("z", "integer")])
        lochan.DeltaTable(t.path).alter.add_columns(lochan.Field("s", more))
    t(ALTER + "ALTER COLUMN s FIRST", ALTER + "ALTER COLUMN s.x COMMENT 'c'")
    t("INSERT INTO {t} (id) VALUES (1)")
    assert t("SELECT s.x FROM {t}") == [(None if "CHECK" in rule else 1,)] and t.version == 3


def test_fields_move_under_rules_that_name_them(t):
    t(f"CREATE TABLE {{t}} (s {XY} DEFAULT NULL, n INT, CHECK (s IS NULL OR s.x < s.y))")
    t(ALTER + "ALTER COLUMN s.y FIRST", ALTER + "ADD COLUMN s.z INT")
    t.refuses("INSERT INTO {t} VALUES ((1, 2, 3), 0)", "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES")


def test_a_new_column_cannot_take_a_word_of_a_rule(t):
    t("CREATE TABLE {t} (d DATE, CHECK (d <= current_date))")
    t.refuses(ALTER + "ADD COLUMN `current_date` DATE", "DELTA_OPERATION_NOT_ALLOWED", "means")


@pytest.mark.filterwarnings("error")
def test_a_name_for_a_table_warns_of_rules_that_it_lacks(t):
    own = [
        "id BIGINT GENERATED ALWAYS AS IDENTITY",
        "c VARCHAR(3) NOT NULL DEFAULT 'a'",
        "g BIGINT GENERATED ALWAYS AS (length(c))",
        "s STRUCT<x: CHAR(2), y: INT>",
    ]
    columns = ", ".join(own)
    t(f"CREATE TABLE {{t}} ({columns})")
    for old, new in [
        ("ALWAYS AS IDENTITY", "BY DEFAULT AS IDENTITY"),
        ("(3)", "(2)"),
        ("'a'", "'A'"),
        ("length", "ascii"),
        ("x: CHAR", "x: VARCHAR"),
        ("y: INT", "y: INT NOT NULL"),
    ]:
        statement = f"CREATE TABLE named ({columns.replace(old, new)}) LOCATION '{t.path}'"
        with pytest.warns(DeltaWarning, match="keeps its own NOT NULL, lengths"):
            t(statement, "DROP TABLE named")
    plain = "id BIGINT, c STRING, g BIGINT, s STRUCT<x: STRING, y: INT>"
    for name, said in enumerate([columns.replace("length(c)", "LENGTH( c )"), plain]):
        assert t(f"CREATE TABLE t{name} ({said}) LOCATION '{t.path}'", f"TABLE t{name}") == []


def test_by_source_sets_a_column_that_the_merge_adds(t):
    t("CREATE TABLE {t} AS SELECT * FROM VALUES (1), (2) AS v(id)")
    merge = "MERGE WITH SCHEMA EVOLUTION INTO {t} t USING (SELECT 1 AS id, false AS gone) s "
    merge += "ON t.id = s.id %s WHEN NOT MATCHED BY SOURCE THEN UPDATE SET gone = true"
    t.refuses(merge % "", "DELTA_MERGE_UNRESOLVED_EXPRESSION", "gone")
    t(merge % "WHEN MATCHED THEN UPDATE SET *")
    assert t.rows() == t.peer_rows() == [(1, False), (2, True)]


def test_not_null_is_dropped_from_python(t):
    t("CREATE TABLE {t} (id INT NOT NULL)")
    lochan.DeltaTable(t.path).alter.drop_column_not_null("id")
    t("INSERT INTO {t} VALUES (NULL)")
    assert t.peer_rows() == [(None,)]


def test_a_view_finds_the_fields_of_structs_by_name(t):
    pair = "named_struct('x', 1, 'y', 2)"
    t(f"CREATE TABLE {{t}} AS SELECT {pair} s, array({pair}, NULL) l, map('k', {pair}) m", MAPPED)
    t("INSERT INTO {t} VALUES (NULL, NULL, NULL)", "CREATE VIEW v AS SELECT * FROM {t}")
    before = t("SELECT * FROM v ORDER BY s")
    assert before[1] == ({"x": 1, "y": 2}, [{"x": 1, "y": 2}, None], {"k": {"x": 1, "y": 2}})
    for change in ("ALTER COLUMN %s.y FIRST", "ADD COLUMN %s.z INT FIRST"):
        t(*(ALTER + change % path for path in ("s", "l.element", "m.value")))
        assert t("SELECT * FROM v ORDER BY s") == before
        assert t("SELECT s.y, l[0].x FROM v WHERE s.x = 1") == [(2, 1)]
    t(ALTER + "DROP COLUMN s.z", ALTER + "ALTER COLUMN s.x FIRST", ALTER + "RENAME COLUMN s.x TO w")
    assert t("SELECT * FROM v ORDER BY s") == before
    t(ALTER + "DROP COLUMN s.w")
    t.refuses("SELECT * FROM v", "INCOMPATIBLE_VIEW_SCHEMA_CHANGE", 'lacks the field "x"')


def test_tuples_in_arrays_and_maps_go_by_position(t):
    t(f"CREATE TABLE {{t}} (l ARRAY<{XY}>, m MAP<INT, {XY}>)")
    for pair in ("(1, 2)", "named_struct('y', 2, 'x', 1)"):
        t(f"INSERT INTO {{t}} (m, l) VALUES (map(0, {pair}), array({pair}))")
    assert t.rows() == [([{"x": 1, "y": 2}], {0: {"x": 1, "y": 2}})] * 2


@pytest.mark.parametrize("path", ["s", "l.element"])
def test_a_view_tells_a_renamed_field_from_another_in_its_place(t, path, recwarn):
    pair = "named_struct('x', 1, 'y', 2)"
    t(f"CREATE TABLE {{t}} AS SELECT {pair} s, array({pair}) l")
    t("CREATE VIEW early AS SELECT * FROM {t}", MAPPED)
    t(ALTER + f"DROP COLUMN {path}.y", ALTER + f"ADD COLUMN {path}.y INT")
    t("CREATE VIEW v AS SELECT * FROM {t}")
    before = t("SELECT * FROM v")
    t(ALTER + f"RENAME COLUMN {path}.x TO a")
    assert t("SELECT * FROM early") == before
    t(ALTER + f"RENAME COLUMN {path}.y TO b")
    assert t("SELECT * FROM v") == before and not recwarn
    t(ALTER + f"DROP COLUMN {path}.b", ALTER + f"ADD COLUMN {path}.salary INT")
    t.refuses("SELECT * FROM v", "INCOMPATIBLE_VIEW_SCHEMA_CHANGE", '"y" is gone', "salary")
    with pytest.warns(match='shows the field "salary" as "y"'):
        t("SELECT * FROM early")
