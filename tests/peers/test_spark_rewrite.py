"""Spark reads spliced files, deletion vectors, change data and row ids, and changes them again."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan

ROWS = """SELECT id, CAST(id DIV 5000 AS INT) AS part, CAST(id AS INT) AS n, id / 8 AS score,
                 timestamp_seconds(id) AS at, CAST(id AS DECIMAL(25, 2)) AS amount,
                 named_struct('a', concat('text ', id), 'b', array(id, NULL)) AS s,
                 map(id, 'x') AS m, parse_json(CAST(id AS STRING)) AS v
          FROM range(0, 6000, 1, 1)"""
SHOWN = """SELECT count(*), sum(crc32(CAST(to_json(struct(* EXCEPT (v))) AS BINARY))),
                  sum(CAST(to_json(v) AS BIGINT)), sum(_metadata.row_id * (id % 13)),
                  sum(_metadata.row_commit_version * id) FROM $t"""
IDS = "SELECT sum(_metadata.row_id * (id % 13)) FROM $t WHERE id % 7 = 1 AND id < 4000"
FEED = """SELECT _commit_version, _change_type, count(*), sum(id + n + part)
          FROM table_changes('$name', 2) GROUP BY 1, 2 ORDER BY 1, 2"""


@pytest.mark.parametrize(("vectors", "mapping"), [("true", "name"), ("false", "id")])
def test_both_engines_change_sparks_table_in_turn(spark, tmp_path, vectors, mapping):
    name = f"delta.`{tmp_path}`"

    def theirs(sql):
        return list(map(tuple, spark.sql(sql.replace("$t", name).replace("$name", name)).collect()))

    def ours(sql):
        result = lochan.sql(sql.replace("$t", name).replace("$name", str(tmp_path)))
        return list(zip(*pa.table(result).to_pydict().values()))

    theirs(f"""CREATE TABLE $t USING delta PARTITIONED BY (part) TBLPROPERTIES (
                 delta.enableDeletionVectors = {vectors}, delta.columnMapping.mode = '{mapping}',
                 delta.enableRowTracking = true) AS {ROWS}""")
    ours("ALTER TABLE $t SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    ids = theirs(IDS)
    ours("UPDATE $t SET n = -n WHERE id % 100 = 1")
    if vectors == "false":
        log = (tmp_path / "_delta_log" / f"{2:020}.json").read_text().splitlines()
        path = next(json.loads(line)["add"]["path"] for line in log if line.startswith('{"add"'))
        group = pq.read_metadata(tmp_path / path).row_group(0)
        assert "BIT_PACKED" in group.column(0).encodings, "the ids are not Spark's own chunk"
    ours("DELETE FROM $t WHERE id % 7 = 0 OR id BETWEEN 4100 AND 4900")
    ours("UPDATE $t SET part = 5, s.a = 'moved' WHERE id % 1000 = 8")
    assert theirs(SHOWN) == ours(SHOWN)
    assert theirs("SELECT n FROM $t WHERE id = 4001 AND score > 500") == [(-4001,)]

    theirs("DELETE FROM $t WHERE id % 7 = 3")
    ours("""MERGE INTO $t t USING range(5900, 6100) s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET score = 0 WHEN NOT MATCHED THEN INSERT (id) VALUES (id)""")
    assert theirs(SHOWN) == ours(SHOWN)
    assert theirs(IDS) == ids
    assert theirs(FEED) == ours(FEED)
