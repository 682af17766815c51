"""A local log of thousands of commits is searched by name, and must give what a listing would."""

import os
import shutil
import time

import pytest

from conftest import Command
from delta_logs import Log, metadata, protocol

CHECKPOINT = 2500
DAY = 86400


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Has the ids 0 to 3, and three commits after its one checkpoint."""
    log = Log(tmp_path_factory.mktemp("long") / "t")
    log.commit(protocol(), metadata(enableExpiredLogCleanup="false"))
    for version in range(1, CHECKPOINT):
        log.file(version).write_text('{"commitInfo":{}}\n')
    Command(log.root)("sql", ";".join(f"INSERT INTO {log.name} VALUES ({i})" for i in range(4)))
    assert log.file(CHECKPOINT, "checkpoint.parquet").exists()
    return log


@pytest.fixture
def log(model, tmp_path):
    shutil.copytree(model.root, tmp_path / "t", copy_function=os.link)
    return Log(tmp_path / "t")


def test_reading_and_writing(cli, log):
    cli("sql", ";".join(f"INSERT INTO {log.name} VALUES ({i})" for i in range(4, 14)))
    assert log.ids(cli) == list(range(14))
    assert log.ids(cli, f"VERSION AS OF {CHECKPOINT + 11}") == list(range(12))
    assert log.ids(cli, f"VERSION AS OF {CHECKPOINT + 1}") == [0, 1]
    assert str(CHECKPOINT + 13) in log.error(cli, f"VERSION AS OF {CHECKPOINT + 14}")


def test_the_folder_is_not_listed(cli, log):
    (log.folder / "x").symlink_to("x")  # which a listing fails on
    assert log.ids(cli) == [0, 1, 2, 3]
    assert "could not list" in log.error(cli, "VERSION AS OF 1")


@pytest.mark.parametrize("missing", [1, 127])
def test_a_gap_is_noticed(cli, log, missing):
    log.file(CHECKPOINT + 4 + missing).write_text('{"commitInfo":{}}\n')
    assert str(CHECKPOINT + 4) in log.error(cli)
    cli("sql", f"INSERT INTO {log.name} VALUES (9)", status=1)


def test_an_empty_commit_is_noticed(cli, log):
    log.file(CHECKPOINT + 4).touch()
    assert log.file(CHECKPOINT + 4).name in log.error(cli)


def test_a_stale_hint_whose_commits_were_cleaned_away(cli, log):
    hint = log.folder / "_last_checkpoint"
    stale = hint.read_text()
    for version in range(CHECKPOINT + 4, CHECKPOINT + 300):
        log.file(version).write_text('{"commitInfo":{}}\n')
    cli("sql", f"INSERT INTO {log.name} VALUES (4)")
    for version in range(CHECKPOINT + 300):
        log.file(version).unlink()
    hint.unlink()
    hint.write_text(stale)
    assert log.ids(cli) == [0, 1, 2, 3, 4]


def test_expired_commits_are_still_cleaned(cli, tmp_path):
    log = Log(tmp_path / "t")
    log.commit(protocol(), metadata())

    def checkpoint_at(version):
        for filler in range(log.version + 1, version):
            log.file(filler).write_text('{"commitInfo":{}}\n')
        cli("sql", f"INSERT INTO {log.name} VALUES ({version})")
        log.version = version

    def age(last):
        for version in range(last + 1):
            if log.file(version).exists():
                os.utime(log.file(version), (0, time.time() - 40 * DAY + version))

    for version in 10, 20, CHECKPOINT:
        checkpoint_at(version)
    for old, kept in (15, 10), (19, 10), (20, 20):
        age(old)
        checkpoint_at(log.version + 10)
        assert log.file(kept).exists() and not log.file(kept - 1).exists()
