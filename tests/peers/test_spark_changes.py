"""The same random DML and ALTER in lochan and in Delta-Spark, on two copies of one table."""

import runpy
import shutil
from pathlib import Path

import pytest

import lochan

helpers = runpy.run_path(str(Path(__file__).parents[1] / "python" / "random_changes.py"))
Model, in_order = helpers["Model"], helpers["in_order"]

STEPS = 8
# By seed: these have most kinds of statement among their few steps. Spark creates the odd ones.
COMBINATIONS = {
    170: "feed vectors mapping row_ids partitions timestamps",
    179: "feed vectors",
    154: "feed generated partitions checkpoints",
    225: "feed mapping row_ids",
}


@pytest.fixture(scope="module")
def spark(spark):
    """The tables are tiny, so most of Spark's time would go to compiling and to extra jobs."""
    settings = {
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.databricks.delta.merge.materializeSource": "none",
    }
    for key, value in settings.items():
        spark.conf.set(key, value)
    yield spark
    for key in settings:
        spark.conf.unset(key)


def latest_version(path):
    return max(int(file.name[:20]) for file in path.glob("_delta_log/*.json"))


class Copy:
    """A table that one of the engines changes."""

    def __init__(self, path, sql):
        self.path, self.sql = path, sql
        self.steps = {}  # the step that made each version, since the feed was last compared

    def run(self, step, number):
        """The counts of a DML statement, or whether it failed."""
        before = latest_version(self.path)
        try:
            result = self.sql(step.on(self.path))
        except Exception as error:  # Spark raises several kinds
            assert step.error and step.error in f"{getattr(error, 'error_class', '')} {error}"
            return "failed"
        self.steps |= dict.fromkeys(range(before + 1, latest_version(self.path) + 1), number)
        return result if step.sql.startswith(("DELETE", "UPDATE", "MERGE")) else None

    def feed(self, sql):
        if not self.steps:
            return []
        rows = sql(f"SELECT * FROM table_changes_by_path('{self.path}', {min(self.steps)})")
        for row in rows:
            row |= {
                "_commit_version": self.steps[row["_commit_version"]],
                "_commit_timestamp": None,
            }
        return in_order(rows)


@pytest.mark.parametrize(("seed", "features"), COMBINATIONS.items())
def test_same_rows_counts_and_change_feed(spark, tmp_path, seed, features):
    def in_spark(sql):
        return [row.asDict(recursive=True) for row in spark.sql(sql).collect()]

    def in_lochan(sql):
        result = lochan.sql(sql)
        return (
            []
            if sql.startswith(("CREATE", "INSERT", "ALTER"))
            else result.to_pyarrow_table().to_pylist()
        )

    def compare_feeds():
        expected = theirs.feed(in_spark)
        assert ours.feed(in_lochan) == expected
        assert ours.feed(in_spark) == expected

    model = Model(seed, features.split(), subqueries=False)
    ours, theirs = Copy(tmp_path / "ours", in_lochan), Copy(tmp_path / "theirs", in_spark)
    first, second = (theirs, ours) if seed % 2 else (ours, theirs)
    for step in model.create(), model.insert(), model.insert():
        first.sql(step.on(first.path))
    shutil.copytree(first.path, second.path)

    for number in range(STEPS):
        step = model.next()
        print(step.sql)
        if step.renames:
            compare_feeds()
        assert ours.run(step, number) == theirs.run(step, number)
        if step.renames:
            ours.steps, theirs.steps = {}, {}
    compare_feeds()
    for sql, table in (in_spark, theirs), (in_spark, ours), (in_lochan, theirs):
        assert in_order(sql(f"SELECT * FROM delta.`{table.path}`")) == in_order(model.rows)

    while (step := model.merge()).error:
        pass
    in_spark(step.on(ours.path))
    assert in_order(in_lochan(f"SELECT * FROM delta.`{ours.path}`")) == in_order(model.rows)
    if "row_ids" in features:
        ids = in_spark(f"SELECT DISTINCT _metadata.row_id FROM delta.`{ours.path}`")
        assert len(ids) == len(model.rows)
