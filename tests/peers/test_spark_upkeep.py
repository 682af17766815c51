"""Delta-Spark reads what upkeep leaves, and upkeep works on what Delta-Spark wrote."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan

UNCHECKED = "RETAIN 0 HOURS OPTIONS (retentionCheck = false)"
FEATURES = "delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true"
ROWS = "VALUES (1, 'a b'), (2, 'a b'), (3, 'secret'), (4, '50%'), (5, NULL), (6, 'secret')"


def run(*statements):
    for statement in statements:
        result = lochan.sql(statement).fetchall()
    return result


def same(spark, table, ids):
    query = f"SELECT id, p FROM {table} ORDER BY id"
    found = [tuple(row) for row in spark.sql(query).collect()]
    assert found == run(query) and [row[0] for row in found] == ids


def operations(spark, table):
    return [row.operation for row in spark.sql(f"DESCRIBE HISTORY {table}").collect()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


@pytest.fixture
def t(path):
    return f"delta.`{path}`"


def create(t, properties):
    columns = "(id INT, p STRING) USING DELTA PARTITIONED BY (p)"
    return f"CREATE TABLE {t} {columns} TBLPROPERTIES ({properties})"


def test_restore_vacuum_clean_up_and_fsck(spark, t, path):
    short = "delta.checkpointInterval = 4, delta.logRetentionDuration = 'interval 0 days'"
    short += ", delta.deletedFileRetentionDuration = 'interval 0 days'"
    run(create(t, f"{FEATURES}, {short}"), f"INSERT INTO {t} {ROWS}")
    run(f"DELETE FROM {t} WHERE id = 1", f"DELETE FROM {t} WHERE id < 5")
    run(f"RESTORE {t} TO VERSION AS OF 2")
    same(spark, t, [2, 3, 4, 5, 6])
    run(f"VACUUM {t}")
    assert run(f"VACUUM {t} LOG")
    next(path.glob("p=secret/part-*")).unlink()
    run(f"FSCK REPAIR TABLE {t}")
    same(spark, t, [2, 4, 5])
    assert operations(spark, t) == ["FSCK", "VACUUM END", "VACUUM START", "RESTORE"]


@pytest.mark.parametrize("depth", ["SHALLOW", "DEEP"])
def test_clones(spark, t, tmp_path, depth):
    source = f"delta.`{tmp_path}/the source (a,b)`"
    features = f"{FEATURES}, delta.enableRowTracking = true, delta.columnMapping.mode = 'name'"
    run(create(source, features), f"INSERT INTO {source} {ROWS}")
    run(f"DELETE FROM {source} WHERE id = 1", f"CREATE TABLE {t} {depth} CLONE {source}")
    same(spark, t, [2, 3, 4, 5, 6])
    spark.sql(f"DELETE FROM {t} WHERE id IN (2, 3)")
    run(f"VACUUM {t} {UNCHECKED}")
    same(spark, t, [4, 5, 6])
    assert len(run(f"SELECT * FROM {source}")) == 5


def test_convert(spark, t, path):
    data = pa.table({"id": [1, 2, 3], "p": ["a b", "x/y", None]})
    pq.write_to_dataset(data, path, partition_cols=["p"])
    run(f"CONVERT TO DELTA parquet.`{path}`")
    same(spark, t, [1, 2, 3])
    assert spark.sql(f"SELECT p FROM {t} WHERE id = 2").first().p == "x/y"


def test_erase_from_a_table_of_sparks(spark, t, path):
    spark.sql(create(t, f"{FEATURES}, delta.checkpointInterval = 2"))
    spark.sql(f"INSERT INTO {t} {ROWS}")
    spark.sql(f"DELETE FROM {t} WHERE id IN (1, 3) AND p IN ('secret', 'a b')")
    assert run(f"VERIFY TABLE {t} DEEP") == []

    run(f"ERASE FROM {t} WHERE p = 'secret' TRUNCATE HISTORY")
    for file in path.rglob("*"):
        assert "secret" not in file.name
        assert file.is_dir() or b"secret" not in file.read_bytes(), file
    same(spark, t, [2, 4, 5])
    assert operations(spark, t)[0] == "ERASE"
    for old in (f"{t} VERSION AS OF 1", f"table_changes('{t}', 1)"):
        with pytest.raises(Exception, match=r"DELTA_|lochanErasedVersion"):
            spark.sql(f"SELECT * FROM {old}").collect()
    spark.sql(f"INSERT INTO {t} VALUES (7, 'c')")
    spark.conf.set("spark.sql.sources.parallelPartitionDiscovery.parallelism", 1)  # not 10,000
    spark.sql(f"VACUUM {t}")
    same(spark, t, [2, 4, 5, 7])


def resolve(spark, folder):
    """The files that Hive reads for the manifests in a folder."""
    hadoop = spark._jvm.org.apache.hadoop
    job = hadoop.mapred.JobConf(spark._jsc.hadoopConfiguration())
    job.set("mapreduce.input.fileinputformat.inputdir", hadoop.fs.Path(str(folder)).toString())
    splits = hadoop.hive.ql.io.SymlinkTextInputFormat().getSplits(job, 1)
    return {split.getTargetSplit().getPath().toUri().getPath() for split in splits}


def test_hive_resolves_the_manifests_to_the_live_files(spark, t, path):
    def manifests():
        found = (path / "_symlink_format_manifest").rglob("manifest")
        return {file.parent: sorted(file.read_text().splitlines()) for file in found}

    def check():
        resolved = set().union(*(resolve(spark, folder) for folder in manifests()))
        named = spark.sql(f"SELECT _metadata.file_path FROM {t}").collect()
        assert resolved == {spark._jvm.java.net.URI(uri).getPath() for (uri,) in named}

    run(create(t, "delta.compatibility.symlinkFormatManifest.enabled = true"))
    run(f"INSERT INTO {t} {ROWS}", f"INSERT INTO {t} VALUES (7, 'a b')")
    check()
    ours = manifests()
    spark.sql(f"GENERATE symlink_format_manifest FOR TABLE {t}")
    assert manifests() == ours
    run(f"DELETE FROM {t} WHERE id IN (1, 4)")
    assert len(manifests()) == 3
    check()
