"""Upkeep on every object store."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan

UNCHECKED = "RETAIN 0 HOURS OPTIONS (retentionCheck = false, listFiles = true)"


@pytest.fixture
def run(store):
    with lochan.connect(storage_options=store.options) as connection:
        yield lambda statement: connection.sql(statement).fetchall()


def test_a_table_from_its_clone_to_its_erasure(store, name, run, tmp_path):
    data = pa.table({"id": range(80), "p": [f"a b/{i % 40}" for i in range(80)]})
    pq.write_to_dataset(data, tmp_path / "local", partition_cols=["p"])
    local = f"delta.`{tmp_path}/local`"
    t, inner = f"delta.`{store.root}/{name}`", f"delta.`{store.root}/{name}/inner`"
    run(f"CONVERT TO DELTA parquet.`{tmp_path}/local`")
    run(f"CREATE TABLE {t} DEEP CLONE {local} TBLPROPERTIES (delta.enableDeletionVectors = true)")
    run(f"CREATE TABLE {inner} SHALLOW CLONE {t}")
    assert run(f"SELECT * FROM {inner} ORDER BY id") == run(f"SELECT * FROM {local} ORDER BY id")
    run(f"INSERT OVERWRITE {inner} VALUES (7, 'x')")

    run(f"DELETE FROM {t} WHERE id < 50")
    run(f"RESTORE {t} TO VERSION AS OF 0")
    run(f"DELETE FROM {t} WHERE id = 1 OR p = 'a b/2'")
    assert run(f"FSCK REPAIR TABLE {t}") == run(f"VERIFY TABLE {t} DEEP") == []
    deleted = run(f"VACUUM {t} LITE {UNCHECKED}")
    assert sum(path.endswith(".parquet") for (path,) in deleted) == 1

    assert run(f"ERASE FROM {t} WHERE p = 'a b/3' TRUNCATE HISTORY")[0][0] == 2
    run(f"GENERATE symlink_format_manifest FOR TABLE {t}")
    assert run(f"VACUUM {t} {UNCHECKED}") == run(f"VERIFY TABLE {t} DEEP") == []
    assert run(f"SELECT count(*) FROM {t} WHERE id >= 0") == [(75,)]
    assert run(f"SELECT * FROM {inner}") == [(7, "x")]
    with pytest.raises(lochan.exceptions.DeltaError, match="ERASE"):
        run(f"SELECT * FROM {t} VERSION AS OF 0")
