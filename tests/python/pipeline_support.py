"""What the tests of pipelines share: a pipeline in a folder, and runners that are killed."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

from deltalake import DeltaTable

import lochan

KILLS = int(os.environ.get("LOCHAN_KILLS", "12"))


def bag(rows):
    return Counter(map(repr, rows))


class Lake:
    """A warehouse and a pipeline file, in the command's folder."""

    def __init__(self, cli):
        self.cli, self.folder = cli, cli.folder
        self.warehouse = self.folder / "lochan-warehouse"
        self.connection = lochan.connect(warehouse=self.warehouse, threads=2)
        self.path = self.folder / "p.sql"
        self.landed = 0

    def define(self, sql):
        self.path.write_text(sql.replace("$IN", str(self.folder / "in")))
        return self

    def pipeline(self, **options):
        return lochan.Pipeline(self.path, self.connection, **options)

    def run(self, **options):
        """The events of a run."""
        events = []
        self.pipeline().run(on_event=events.append, **options)
        return events

    def strategies(self, table, **options):
        return [e["strategy"] for e in self.run(**options) if is_batch_of(e, table)]

    def plan(self):
        return {row["name"]: row for row in self.pipeline().plan().to_pyarrow_table().to_pylist()}

    def sql(self, sql):
        return self.connection.sql(sql).fetchall()

    def rows(self, table):
        """As deltalake reads them."""
        rows = DeltaTable(self.warehouse / table).to_pyarrow_table().to_pylist()
        return [tuple(row.values()) for row in rows]

    def land(self, records):
        (self.folder / "in").mkdir(exist_ok=True)
        self.landed += 1
        lines = [r if isinstance(r, str) else json.dumps(r) for r in records]
        (self.folder / "part").write_text("".join(f"{line}\n" for line in lines))
        (self.folder / "part").rename(self.folder / "in" / f"{self.landed:06}.json")

    def assert_equals_query(self, table, query):
        assert bag(self.sql(f"SELECT * FROM {table}")) == bag(self.sql(query))

    def start(self, *flags):
        return self.cli.start("pipeline", "run", self.path, "-q", *flags, stderr=subprocess.PIPE)


def is_batch_of(event, table):
    return event["event"] == "batch" and event["table_name"] == table


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.02)


MEDALLION = """
CREATE OR REFRESH STREAMING TABLE bronze AS SELECT id, k, v FROM {source};
CREATE OR REFRESH STREAMING TABLE silver (
    CONSTRAINT positive EXPECT (v >= 0) ON VIOLATION QUARANTINE,
    CONSTRAINT not_seven EXPECT (k != 7) ON VIOLATION DROP ROW
) AS SELECT * FROM STREAM bronze;
CREATE OR REFRESH MATERIALIZED VIEW gold AS
    SELECT k, count(*) AS n, sum(v) AS total, max(v) AS most FROM silver GROUP BY k;
CREATE OR REFRESH STREAMING TABLE counts AS SELECT k, count(*) AS n FROM STREAM bronze GROUP BY k;
CREATE OR REFRESH MATERIALIZED VIEW kinds AS SELECT count(DISTINCT v) AS n FROM silver;
CREATE OR REFRESH STREAMING TABLE latest;
CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM bronze KEYS (k) SEQUENCE BY id;
CREATE OR REFRESH STREAMING TABLE seeded (CONSTRAINT c EXPECT (id > 0) ON VIOLATION QUARANTINE);
CREATE FLOW seed AS INSERT INTO ONCE seeded BY NAME SELECT * FROM range(3);
"""


# These have enough groups for the old ones to be left alone.
RISING = "SELECT id DIV 4 four, e, sum(v) v FROM {} LATERAL VIEW explode(sequence(1, 900)) AS e"
RISING += " GROUP BY ALL"
LARGE = f"""
CREATE OR REFRESH STREAMING TABLE rising AS {RISING.format("STREAM bronze")};
CREATE OR REFRESH MATERIALIZED VIEW rising_view AS {RISING.format("bronze")};
"""


def check_medallion(lake, records):
    rows = [(r["id"], r["k"], r["v"]) for r in records]
    good = [row for row in rows if row[2] >= 0 and row[1] != 7]
    broken = [(*r, ["positive"] + ["not_seven"] * (r[1] == 7)) for r in rows if r[2] < 0]
    groups = {k: [v for _, key, v in good if key == k] for _, k, _ in good}
    assert bag(lake.rows("bronze")) == bag(rows)
    assert bag(lake.rows("silver")) == bag(good)
    assert bag(lake.rows("silver_quarantine")) == bag(broken)
    assert bag(lake.rows("gold")) == bag((k, len(v), sum(v), max(v)) for k, v in groups.items())
    assert bag(lake.rows("counts")) == bag(Counter(k for _, k, _ in rows).items())
    assert sorted(lake.rows("seeded")) == [(1,), (2,)]
    assert lake.rows("seeded_quarantine") == [(0, ["c"])]
    assert lake.rows("kinds") == [(len({v for _, _, v in good}),)]
    assert bag(lake.rows("latest")) == bag({row[1]: row for row in rows}.values())


def survive_kills(lake, source, produce, runners):
    """Feeds a pipeline by `produce`, kills KILLS of its runners, and checks its tables."""
    chance, records = random.Random(runners), []
    lake.define(MEDALLION.format(source=source) + LARGE)

    def feed():
        first = len(records)
        for number in range(first, first + chance.randint(1, 30)):
            records.append({"id": number, "k": chance.randrange(9), "v": chance.randint(-20, 99)})
        produce(records[first:])

    def finish(processes):
        for process in processes:
            complaint = process.communicate(timeout=280)[1].decode()
            assert process.returncode in (0, -signal.SIGKILL), complaint
        return sum(process.returncode != 0 for process in processes)

    # The pause follows how long a run takes, so that kills fall all over one on any machine.
    killed, longest = 0, 0.2
    feed()
    while killed < KILLS:
        processes = [lake.start() for _ in range(runners)]
        for process in processes:
            time.sleep(chance.uniform(0, longest) / runners)
            process.kill()
        hits = finish(processes)
        killed += hits
        longest *= 1.15 if hits == runners else 0.6
        feed()
    assert finish([lake.start() for _ in range(runners)]) == 0
    check_medallion(lake, records)
    for table in ("rising", "rising_view"):
        lake.assert_equals_query(table, RISING.format("bronze"))
