"""A pipeline whose folder and warehouse are both in a store."""

import json
import runpy
from pathlib import Path

import lochan

support = runpy.run_path(str(Path(__file__).parents[1] / "python" / "pipeline_support.py"))


class RemoteLake(support["Lake"]):
    def __init__(self, cli, store, name):
        super().__init__(cli)
        self.root, self.flags = f"{store.root}/{name}", store.flags()
        self.connection = lochan.connect(f"{self.root}/lake", storage_options=store.options)

    def rows(self, table):
        return self.sql(f"SELECT * FROM {table}")

    def land(self, records):
        self.landed += 1
        (self.folder / "part.json").write_text("\n".join(map(json.dumps, records)))
        target = f"{self.root}/in/day={self.landed % 2}/{self.landed} a+b.jsonl"
        query = "SELECT * FROM read_files('part.json')"
        self.cli("sql", query, "--output", target, *self.flags)

    def start(self, *flags):
        return super().start("--warehouse", f"{self.root}/lake", *self.flags, *flags)

    def source(self):
        return f"STREAM read_files('{self.root}/in', maxFilesPerTrigger => 2)"


def test_files_that_arrive_in_a_continuous_run(cli, store, name):
    def has(count):
        assert runner.poll() is None, runner.stderr.read()
        try:
            return lake.sql("SELECT max(id) FROM latest") == [(count - 1,)]
        except lochan.exceptions.DeltaError:
            return False

    lake = RemoteLake(cli, store, name)
    records = [{"id": n, "k": n % 9, "v": n - 5} for n in range(60)]
    lake.define(support["MEDALLION"].format(source=lake.source())).land(records[:30])
    with lake.start("--trigger", "continuous") as runner:
        try:
            support["wait_until"](lambda: has(30))
            lake.land(records[30:])
            support["wait_until"](lambda: has(60))
        finally:
            runner.terminate()
    assert runner.returncode == 130
    assert lake.start().wait(120) == 0
    support["check_medallion"](lake, records)


def test_s3_survives_kills(cli, s3, name):
    lake = RemoteLake(cli, s3, name)
    support["survive_kills"](lake, lake.source(), lake.land, 2)
