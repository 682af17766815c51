"""For the tests of the statements that look after a table."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import lochan
from write_support import read

DAY = 86400
UNCHECKED = "RETAIN 0 HOURS OPTIONS (retentionCheck = false)"


class Table:
    def __init__(self, path):
        self.path = path
        self.log = path / "_delta_log"

    def __str__(self):
        return f"delta.`{self.path}`"

    def create(self, columns="id INT", clauses="", **properties):
        pairs = ", ".join(f"'delta.{k.replace('_', '.')}' = '{v}'" for k, v in properties.items())
        sql(f"CREATE TABLE {self} ({columns}) {clauses}" + (pairs and f" TBLPROPERTIES ({pairs})"))
        return self

    def insert(self, *commits):
        """One commit for each text of VALUES, or each id."""
        for values in commits:
            sql(f"INSERT INTO {self} VALUES {values if isinstance(values, str) else f'({values})'}")
        return self

    def ids(self, clause=""):
        """As both lochan and, for the latest version, deltalake read them."""
        found = sorted(row["id"] for row in sql(f"SELECT id FROM {self} {clause}"))
        assert clause or found == sorted(read(self.path)["id"].to_pylist())
        return found

    def files(self):
        """The names of all files and links in the folder."""
        found = (p for p in self.path.rglob("*") if p.is_symlink() or p.is_file())
        return {str(p.relative_to(self.path)) for p in found}

    def data_files(self):
        return {name for name in self.files() if not name.startswith("_delta_log/")}

    def live(self):
        return {Path(uri) for uri in lochan.DeltaTable(self.path).file_uris()}

    def commit_file(self, version):
        return self.log / f"{version:020}.json"

    def history(self):
        """Newest first."""
        rows = sql(f"DESCRIBE HISTORY {self}")
        for row in rows:
            for column in ("operationParameters", "operationMetrics"):
                row[column] = dict(row[column] or ())
        return rows

    def edit(self, version, change):
        """Passes each action of a commit through a function that changes it in place."""
        actions = list(map(json.loads, self.commit_file(version).read_text().splitlines()))
        for action in actions:
            change(action)
        self.commit_file(version).write_text("".join(json.dumps(a) + "\n" for a in actions))

    def age(self, days):
        """As if all that has happened so far had happened so long ago."""

        def backdate(action):
            if "remove" in action:
                action["remove"]["deletionTimestamp"] -= int(days * DAY * 1000)

        for file in self.log.glob("?" * 20 + ".json"):
            modified = file.stat().st_mtime
            self.edit(int(file.stem), backdate)
            os.utime(file, (modified, modified))
        age(days, *self.path.rglob("*"))


def age(days, *paths):
    for path in paths:
        modified = min(path.lstat().st_mtime, time.time()) - days * DAY
        os.utime(path, (modified, modified), follow_symlinks=False)


def sql(text):
    return lochan.sql(text).to_pyarrow_table().to_pylist()


def failure(text, error_class):
    """All that the statement's error says."""
    with pytest.raises(Exception) as caught:
        sql(text)
    error = caught.value
    assert getattr(error, "error_class", None) == error_class, error
    return f"{error}\n{error.detail}\n{error.hint}"


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t")


@pytest.fixture(scope="session")
def interrupter(tmp_path_factory):
    library = tmp_path_factory.mktemp("interrupt") / "interrupt.so"
    source = Path(__file__).with_name("interrupt.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def stop(cli, interrupter):
    """Runs a statement up to its nth change of a name. None if it ends, well, before that."""
    started = []

    def run(statement, at=1, on=""):
        options = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
        more = {"LD_PRELOAD": str(interrupter), "STOP_AT": str(at), "STOP_ON": on}
        env = os.environ | more | {"ASAN_OPTIONS": options}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = cli.start("sql", statement, env=env, **pipes)
        started.append(process)
        state = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if state.si_code == os.CLD_STOPPED:
            return process
        assert process.wait() == 0, process.stderr.read()
        return None

    yield run
    for process in started:
        process.kill()
        process.communicate()


def resume(process):
    """Its exit status and standard error."""
    process.send_signal(signal.SIGCONT)
    errors = process.communicate(timeout=60)[1]
    return process.returncode, errors


def crash(process):
    process.kill()
    process.wait()
