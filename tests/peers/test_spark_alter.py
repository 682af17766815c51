"""The same alterations in Delta-Spark and lochan, and each writing to the other's tables."""

import json
import re

import pytest
from delta.tables import DeltaTable, IdentityGenerator

import lochan

ALTER = "ALTER TABLE {t} "
SCRIPTS = {
    "columns": [
        """CREATE TABLE {t} (id INT, s STRUCT<a: INT, b: VARCHAR(3)>, l ARRAY<STRUCT<x: INT>>,
        p STRING) USING DELTA PARTITIONED BY (p) COMMENT 'c'""",
        "INSERT INTO {t} VALUES (1, struct(10, 'b'), array(struct(5)), 'p')",
        ALTER + "ADD COLUMNS (f DATE COMMENT 'c' FIRST, l.element.y STRING)",
        ALTER + "ALTER COLUMN id AFTER s",
        ALTER + "ADD CONSTRAINT Positive CHECK (id > 0)",
        ALTER
        + """SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
        'delta.enableTypeWidening' = 'true', 'delta.dataSkippingStatsColumns' = 'id,f')""",
        ALTER + "RENAME COLUMN p TO q",
        ALTER + "DROP COLUMN f",
        ALTER + "ALTER COLUMN l.element.x TYPE BIGINT",
        ALTER + "UNSET TBLPROPERTIES IF EXISTS ('nothing')",
        "INSERT INTO {t} (id, q) VALUES (2, 'q')",
    ],
    "overwrites": [
        """CREATE TABLE {t} (id INT, p STRING, d STRING DEFAULT 'x') USING DELTA PARTITIONED BY (p)
        TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported',
        'delta.enableChangeDataFeed' = 'true')""",
        "INSERT INTO {t} VALUES (1, 'a', DEFAULT), (2, 'a', 'y'), (3, 'b', NULL)",
        "INSERT INTO {t} REPLACE WHERE id = 2 VALUES (2, 'c', 'z')",
        "INSERT OVERWRITE {t} PARTITION (p = 'b') VALUES (4, 'w')",
        "INSERT INTO {t} (id, p) VALUES (5, 'a')",
    ],
    "features": [
        """CREATE TABLE {t} (id INT, n INT) USING DELTA CLUSTER BY (id)
        TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')""",
        "INSERT INTO {t} VALUES (0, 0), (1, 1), (2, 2), (3, 3)",
        "DELETE FROM {t} WHERE id = 1",
        ALTER + "CLUSTER BY (n, id)",
        ALTER + "DROP FEATURE deletionVectors",
        "INSERT INTO {t} VALUES (7, 7)",
    ],
    "removals": [
        """CREATE TABLE {t} (id INT, p INT) USING DELTA PARTITIONED BY (p) TBLPROPERTIES (
        'delta.columnMapping.mode' = 'name', 'delta.enableTypeWidening' = 'true',
        'delta.enableRowTracking' = 'true')""",
        "INSERT INTO {t} VALUES (1, 1)",
        ALTER + "ALTER COLUMN id TYPE BIGINT",
        ALTER + "RENAME COLUMN p TO q",
        ALTER + "DROP FEATURE typeWidening",
        ALTER + "UNSET TBLPROPERTIES ('delta.columnMapping.mode')",
        ALTER + "DROP FEATURE rowTracking",
        "INSERT INTO {t} VALUES (2, 2)",
    ],
}
# The history's entries whose parameters we give exactly as Spark does.
EXACT = {"ADD COLUMNS", "RENAME COLUMN", "DROP COLUMNS", "CLUSTER BY"}
# Spark lists these in every protocol that lists features, and counts its own commits.
INCIDENTAL = {"appendOnly", "invariants", "delta.requireCheckpointProtectionBeforeVersion"}


def logged(path, kind):
    commits = sorted(path.glob("_delta_log/" + "?" * 20 + ".json"))
    lines = (json.loads(line) for commit in commits for line in commit.read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def definition(path):
    metadata, protocol = logged(path, "metaData")[-1], logged(path, "protocol")[-1]
    schema = re.sub(r"col-[0-9a-f-]{36}", "col", metadata["schemaString"])
    return {
        "schema": json.loads(schema),
        "partitions": metadata["partitionColumns"],
        "description": metadata.get("description"),
        "properties": {k: v for k, v in metadata["configuration"].items() if k not in INCIDENTAL},
        "reader": protocol["minReaderVersion"],
        "features": set(protocol.get("writerFeatures", [])) - INCIDENTAL,
        "clustering": [
            json.loads(domain["configuration"])
            for domain in logged(path, "domainMetadata")
            if domain["domain"] == "delta.clustering"
        ],
        "history": [
            (info["operation"], {k: str(v).lower() for k, v in info["operationParameters"].items()})
            for info in logged(path, "commitInfo")
            if info["operation"] in EXACT or "featureName" in info["operationParameters"]
        ],
    }


def rows(spark, path):
    """As both engines read them."""
    query = f"SELECT to_json(struct(*)) FROM delta.`{path}`"
    theirs = sorted(row[0] for row in spark.sql(query).collect())
    assert sorted(row[0] for row in lochan.sql(query).fetchall()) == theirs
    return theirs


def run(engine, path, *statements):
    for statement in statements:
        engine.sql(statement.replace("{t}", f"delta.`{path}`"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_same_statements_make_the_same_table(spark, tmp_path, name):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    run(lochan, ours, *SCRIPTS[name])
    run(spark, theirs, *SCRIPTS[name])
    assert definition(ours) == definition(theirs)
    run(spark, ours, SCRIPTS[name][-1], ALTER + "ADD COLUMN last INT")
    run(lochan, theirs, SCRIPTS[name][-1], ALTER + "ADD COLUMN last INT")
    assert rows(spark, ours) == rows(spark, theirs)


def test_both_engines_keep_the_rules_of_either(spark, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    lochan.sql(
        f"""CREATE TABLE delta.`{ours}` (
        id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 5 INCREMENT BY 3),
        n INT, twice INT GENERATED ALWAYS AS (n * 2))"""
    )
    builder = DeltaTable.create(spark).location(str(theirs))
    builder.addColumn("id", "BIGINT", generatedAlwaysAs=IdentityGenerator(5, 3))
    builder.addColumn("n", "INT").addColumn("twice", "INT", generatedAlwaysAs="n * 2").execute()
    assert definition(ours)["schema"] == definition(theirs)["schema"]
    for path, maker, other in [(ours, lochan, spark), (theirs, spark, lochan)]:
        run(maker, path, ALTER + "ADD CONSTRAINT small CHECK (n < 9)")
        for n, engine in enumerate([maker, other, maker]):
            run(engine, path, f"INSERT INTO {{t}} (n) VALUES ({n})")
        with pytest.raises(Exception, match="small"):
            run(other, path, "INSERT INTO {t} (n) VALUES (9)")
        found = [json.loads(row) for row in rows(spark, path)]
        assert sorted(row["twice"] for row in found) == [0, 2, 4]
        assert len({row["id"] for row in found if row["id"] % 3 == 2}) == 3


def test_chars_that_spark_stores_short_are_read_as_it_reads_them(spark, tmp_path):
    path = tmp_path / "t"
    create = """CREATE TABLE {t} (id INT, c CHAR(4), s STRUCT<a: CHAR(3)>, l ARRAY<CHAR(2)>,
        m MAP<CHAR(2), CHAR(2)>, p CHAR(3)) USING DELTA PARTITIONED BY (p)"""
    insert = "INSERT INTO {t} VALUES (%d, 'é', struct('b'), array('c'), map('k', 'v'), 'p')"
    run(spark, path, create, insert % 1)
    run(lochan, path, insert % 2)
    assert len(rows(spark, path)) == 2
    run(lochan, path, "UPDATE {t} SET id = id + 10 WHERE c = 'é' AND p = 'p'")
    assert [json.loads(row)["id"] for row in rows(spark, path)] == [11, 12]
