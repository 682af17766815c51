"""Random DML and ALTER over combinations of table features, against a model of the rows."""

import random

import pytest

import lochan
import write_support
from random_changes import FEATURES, Model, in_order

MODES = ["", "", "SET lochan.batchRows = 3", "SET lochan.forceSpill = true"]


def rows_of(connection, query):
    return connection.sql(query).to_pyarrow_table().to_pylist()


def latest_version(path):
    return max(int(file.name[:20]) for file in path.glob("_delta_log/*.json"))


def changes_of(connection, path, version):
    found = rows_of(connection, f"SELECT * FROM table_changes('{path}', {version}, {version})")
    return [
        (row["_change_type"], {name: value for name, value in row.items() if name[0] != "_"})
        for row in found
    ]


@pytest.mark.parametrize("seed", range(24))
def test_rows_counts_and_change_feed_follow_the_model(tmp_path, seed):
    chooser, path = random.Random(seed), tmp_path / "t"
    features = [name for name in FEATURES if chooser.random() < (0.8 if name == "feed" else 0.45)]
    model = Model(seed, features)
    connection = lochan.connect(threads=1 + seed % 3)
    connection.sql(model.create().on(path))
    if mode := MODES[seed % len(MODES)]:
        connection.sql(mode)

    for _ in range(30):
        step, before = model.next(), latest_version(path)
        print(step.on(path))
        if step.error:
            with write_support.refused(path, step.error):
                connection.sql(step.on(path))
            continue
        result = connection.sql(step.on(path))
        if step.sql.startswith(("DELETE", "UPDATE", "MERGE")):
            assert result.fetchall()[0][0] == sum("preimage" not in c[0] for c in step.changes)
        assert in_order(rows_of(connection, f"TABLE delta.`{path}`")) == in_order(model.rows)
        if "feed" in features and step.changes:
            assert in_order(changes_of(connection, path, before + 1)) == in_order(step.changes)

    if "mapping" not in features:  # deltalake reads nested mapped columns as NULL
        assert in_order(write_support.read(path).to_pylist()) == in_order(model.rows)
