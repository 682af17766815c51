"""VACUUM, log clean-up and the folder that DROP TABLE deletes: above all, what must stay."""

import json
import shutil

import deltalake
import pytest

import lochan
import upkeep_support
from upkeep_support import UNCHECKED, Table, age, crash, failure, resume, sql

t, stop, interrupter = upkeep_support.t, upkeep_support.stop, upkeep_support.interrupter


def overwrite(table, *ids):
    sql(f"INSERT OVERWRITE {table} VALUES " + ", ".join(f"({i})" for i in ids))


def test_retention_counts_from_removal(t):
    t.create().insert(1)
    (first,) = t.data_files()
    overwrite(t, 2)
    t.age(30)
    overwrite(t, 3)
    before = t.data_files()

    assert sql(f"VACUUM {t} DRY RUN") == [{"path": str(t.path / first)}]
    assert t.data_files() == before and len(t.history()) == 4
    size = (t.path / first).stat().st_size
    assert sql(f"VACUUM {t}") == [{"path": str(t.path)}]
    assert t.data_files() == before - {first}
    assert (t.ids(), t.ids("VERSION AS OF 2")) == ([3], [2])
    end, start = t.history()[:2]
    assert (start["operation"], end["operation"]) == ("VACUUM START", "VACUUM END")
    assert start["operationMetrics"] == {"numFilesToDelete": "1", "sizeOfDataToDelete": str(size)}
    assert start["operationParameters"]["defaultRetentionMillis"] == "604800000"
    assert end["operationParameters"] == {"status": "COMPLETED"}
    assert end["operationMetrics"]["numDeletedFiles"] == "1"


def test_a_long_retention_outlasts_the_tombstones_of_a_checkpoint(t):
    t.create().insert(1)
    t.age(100)
    overwrite(t, 2)
    t.age(10)
    lochan.DeltaTable(t.path).create_checkpoint()
    assert sql(f"VACUUM {t} RETAIN 480 HOURS DRY RUN") == []
    assert len(sql(f"VACUUM {t} LITE DRY RUN")) == 1


def test_the_guard(t, cli):
    t.create().insert(1)
    overwrite(t, 2)
    said = failure(f"VACUUM {t} RETAIN 167.5 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT")
    assert "168 hours" in said
    failure(f"VACUUM {t} RETAIN -1 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE")
    assert "listFiles" in failure(f"VACUUM {t} OPTIONS (listFile = true)", "INVALID_OPTION")
    failure(f"VACUUM {t} LITE FULL", "DUPLICATE_CLAUSES")
    assert len(t.data_files()) == 2
    unguarded = "spark.databricks.delta.retentionDurationCheck.enabled=false"
    done = cli("sql", f"VACUUM '{t.path}' RETAIN 0 HOURS", "--set", unguarded)
    assert "deleted 1 file of" in done.stderr
    assert t.ids() == [2]


def test_lite_leaves_strays_and_full_leaves_hidden_and_young_files(t):
    t.create("id INT, _p INT", "PARTITIONED BY (_p)").insert("(1, 1), (2, 2)")
    sql(f"DELETE FROM {t} WHERE _p = 1")
    hidden = {"_notes/a.parquet", ".b", "_p=2/_c", "_lochan/x"}
    for name in (*hidden, "stray.parquet", ".stray.parquet.crc", "deep/er/stray"):
        (t.path / name).parent.mkdir(exist_ok=True, parents=True)
        (t.path / name).write_text("x")
    (t.path / "empty").mkdir()
    t.age(8)
    (t.path / "young.parquet").write_text("x")

    (gone,) = sql(f"VACUUM {t} LITE OPTIONS (listFiles = true)")
    assert gone["path"].startswith("_p=1/") and not (t.path / "_p=1").exists()
    sql(f"VACUUM {t} FULL")
    live = {str(path.relative_to(t.path)) for path in t.live()}
    assert t.data_files() == hidden | live | {"young.parquet"}
    assert not (t.path / "empty").exists() and not (t.path / "deep").exists()


def test_deletion_vectors_and_change_files(t):
    t.create(enableDeletionVectors="true", enableChangeDataFeed="true").insert("(1), (2), (3)")
    sql(f"DELETE FROM {t} WHERE id = 1")
    sql(f"UPDATE {t} SET id = 4 WHERE id = 2")
    before = t.data_files()
    sql(f"VACUUM {t}")
    assert t.data_files() == before
    t.age(8)
    sql(f"VACUUM {t} LITE")
    assert sum("deletion_vector" in name for name in t.data_files()) == 1
    assert not (t.path / "_change_data").exists()
    assert t.ids() == [3, 4]


def test_versions_to_keep(t):
    t.create().insert(1)
    overwrite(t, 2)
    overwrite(t, 3)
    options = "RETAIN 0 HOURS OPTIONS (retentionCheck = false, recordEmpty = false, keepVersions ="
    failure(f"VACUUM {t} {options} '1, 9')", "DELTA_VERSION_NOT_FOUND")
    sql(f"VACUUM {t} {options} '1, 2')")
    assert len(t.history()) == 4
    sql(f"VACUUM {t} {options} '1')")
    assert len(t.data_files()) == 2 and t.ids("VERSION AS OF 1") == [1]


def respell(table, version, spell):
    def change(action):
        if "add" in action:
            action["add"]["path"] = spell(action["add"]["path"])

    table.edit(version, change)


def test_a_live_file_stays_however_the_log_spells_it(t, tmp_path):
    t.create().insert(1, 2, 3, 4, 5, 6)
    (tmp_path / "alias").symlink_to(t.path)
    (t.path / "self").symlink_to(".")
    (t.path / "sub").mkdir()
    respell(t, 1, lambda name: f"file://{t.path}/{name}")
    respell(t, 2, lambda name: f"{tmp_path}/alias/{name}")
    respell(t, 3, lambda name: f"./{name}")
    respell(t, 4, lambda name: f"../t/{name}")
    respell(t, 5, lambda name: f"self/{name}")

    def by_link(name):
        (t.path / "link.parquet").symlink_to(name)
        return "link.parquet"

    respell(t, 6, by_link)
    for table in (t, Table(tmp_path / "alias")):
        sql(f"VACUUM {table} {UNCHECKED}")
        assert t.ids("AS t") == [1, 2, 3, 4, 5, 6]


def surround(table, outside):
    """Gives a table every way out of its folder. Returns a check that none was taken."""
    outside.mkdir()
    for name in ("absolute", "relative", "linked", "behind"):
        (outside / f"{name}.parquet").write_text(name)
    (table.path / "file.parquet").symlink_to(outside / "linked.parquet")
    (table.path / "folder").symlink_to(outside)
    nested = Table(table.path / "inner" / "nested").create().insert(7)
    overwrite(nested, 8)
    (theirs, *_) = nested.data_files()
    up = "../" * len(table.path.relative_to(outside.parent).parts)
    paths = [f"file://{outside}/absolute.parquet", f"{up}outside/relative.parquet"]
    paths += ["file.parquet", "folder/behind.parquet", f"inner/nested/{theirs}"]
    removes = [{"remove": {"path": p, "deletionTimestamp": 1, "dataChange": True}} for p in paths]
    version = lochan.DeltaTable(table.path).version() + 1
    table.commit_file(version).write_text("".join(json.dumps(r) + "\n" for r in removes))
    before = nested.files()
    age(30, *outside.iterdir(), *table.path.rglob("*"))

    def check():
        assert len(list(outside.iterdir())) == 4
        assert nested.files() == before and nested.ids() == [8]

    return check


@pytest.mark.parametrize(
    "statement",
    ["VACUUM {} LITE", "VACUUM {} FULL", "ERASE FROM {} WHERE id = 1 TRUNCATE HISTORY"],
)
def test_nothing_outside_the_table_is_deleted(t, tmp_path, statement):
    t.create().insert(1, 2)
    check = surround(t, tmp_path / "outside")
    sql(statement.format(t))
    check()
    assert 2 in t.ids()


@pytest.fixture
def managed(cli, tmp_path):
    cli("sql", "CREATE TABLE m (id INT)")
    return Table(next((tmp_path / "lochan-warehouse").rglob("_delta_log")).parent).insert(1, 2)


def test_drop_deletes_only_the_table(managed, cli, tmp_path):
    check = surround(managed, tmp_path / "outside")
    (managed.path / "notes.txt").write_text("mine")
    done = cli("sql", "DROP TABLE m")
    check()
    assert {path.name for path in managed.path.iterdir()} == {"inner", "notes.txt"}
    assert "nested" in done.stderr and "notes.txt" in done.stderr


def test_drop_leaves_no_folder_and_follows_no_link(managed, cli, tmp_path):
    (managed.path / "empty" / "too").mkdir(parents=True)
    copy = Table(shutil.copytree(managed.path, tmp_path / "copy"))
    cli("sql", "DROP TABLE m")
    assert not managed.path.exists()
    cli("sql", "CREATE TABLE m (id INT)")
    shutil.rmtree(managed.path)
    managed.path.symlink_to(copy.path)
    cli("sql", "DROP TABLE m")
    assert not managed.path.is_symlink() and copy.ids() == [1, 2]


def cut_a_line(table):
    lines = table.commit_file(3).read_text().splitlines(keepends=True)
    table.commit_file(3).write_text("".join(line for line in lines if '"add"' not in line))


def damage_behind_a_checkpoint(table):
    lochan.DeltaTable(table.path).create_checkpoint()
    table.commit_file(1).write_text(table.commit_file(1).read_text()[:-20])


def gap_behind_a_checkpoint(table):
    lochan.DeltaTable(table.path).create_checkpoint()
    table.commit_file(1).unlink()


DAMAGE = {
    "cut": lambda t: t.commit_file(2).write_text(t.commit_file(2).read_text()[:-20]),
    "empty": lambda t: t.commit_file(3).write_text(""),
    "gap": lambda t: t.commit_file(2).unlink(),
    "lost line": cut_a_line,
    "old damage": damage_behind_a_checkpoint,
    "old gap": gap_behind_a_checkpoint,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_nothing_is_deleted_unless_the_log_is_whole(managed, cli, damage):
    overwrite(managed, 3)
    DAMAGE[damage](managed)
    before = managed.files()
    erase = "ERASE FROM m WHERE id = 3 TRUNCATE HISTORY"
    for statement in (f"VACUUM m {UNCHECKED}", erase, "DROP TABLE m"):
        assert "_delta_log/0" in cli("sql", statement, status=1).stderr
        assert managed.files() == before
    assert "_delta_log/0" in cli("verify", "m", status=1).stdout


def test_a_restore_before_the_start_keeps_its_files(t, stop):
    t.create().insert(1)
    overwrite(t, 2)
    t.age(8)
    vacuum = stop(f"VACUUM {t}", on="3.json")
    sql(f"RESTORE {t} TO VERSION AS OF 1")
    assert resume(vacuum)[0] == 0
    assert t.ids() == [1]


def test_a_restore_during_a_vacuum_is_refused(t, stop):
    t.create().insert(1)
    overwrite(t, 2)
    t.age(8)
    overwrite(t, 3)
    overwrite(t, 4)
    vacuum = stop(f"VACUUM {t}", on=".parquet")
    assert "VACUUM" in failure(f"RESTORE {t} TO VERSION AS OF 1", "DELTA_CONCURRENT_WRITE")
    sql(f"RESTORE {t} TO VERSION AS OF 3")
    assert resume(vacuum)[0] == 0
    assert t.ids() == [3]


def test_a_crashed_vacuum_is_finished_by_the_next(t, stop):
    t.create().insert(1, 2, 3)
    overwrite(t, 4)
    crash(stop(f"VACUUM {t} {UNCHECKED}", at=2, on=".parquet"))
    assert len(t.data_files()) == 3 and t.ids() == [4]
    sql(f"VACUUM {t} {UNCHECKED}")
    assert len(t.data_files()) == 1


# ---- The log ----


def versions(table, suffix="json"):
    return sorted(int(file.name[:20]) for file in table.log.glob("?" * 20 + "." + suffix))


def test_a_checkpoint_cleans_the_log(t):
    t.create(checkpointInterval=3).insert(1, 2, 3, 4, 5, 6, 7)
    t.age(32)
    t.insert(8)
    assert versions(t)[0] == 0
    t.insert(9)
    assert versions(t) == [6, 7, 8, 9] and versions(t, "crc")[0] == 6
    assert versions(t, "checkpoint.parquet") == [6, 9]
    assert t.ids() == list(range(1, 10))
    assert deltalake.DeltaTable(t.path, version=6).to_pyarrow_table().num_rows == 6
    assert "versions 6 to 9" in failure(
        f"SELECT * FROM {t} VERSION AS OF 5", "DELTA_VERSION_NOT_FOUND"
    )


def test_cleaning_on_demand(t):
    t.create(checkpointInterval=2, enableExpiredLogCleanup="false").insert(1, 2, 3)
    assert sql(f"VACUUM {t} LOG") == []
    t.age(32)
    t.insert(4)
    doomed = sql(f"VACUUM {t} LOG DRY RUN")
    assert {"path": str(t.commit_file(1))} in doomed and versions(t)[0] == 0
    assert sql(f"VACUUM {t} LOG") == doomed
    assert versions(t) == [2, 3, 4] and t.ids() == [1, 2, 3, 4]


def test_a_damaged_checkpoint_keeps_its_commits(t, cli):
    t.create(checkpointInterval=2).insert(1, 2, 3)
    (t.log / f"{2:020}.checkpoint.parquet").write_text("broken")
    t.age(32)
    assert "checkpoint" in cli("sql", f"VACUUM {t} LOG", status=1).stderr
    assert "not cleaned" in cli("sql", f"INSERT INTO {t} VALUES (4)").stderr
    assert versions(t)[0] == 0


def test_protected_checkpoints_go_all_at_once(t):
    t.create(checkpointInterval=2).insert(1, 2, 3)

    def protect(action):
        if "metaData" in action:
            action["metaData"]["configuration"][key] = "4"

    key = "delta.requireCheckpointProtectionBeforeVersion"
    metadata = next(line for line in t.commit_file(0).read_text().split("\n") if "metaData" in line)
    t.commit_file(4).write_text(metadata + "\n")
    t.edit(4, protect)
    t.age(32)
    assert sql(f"VACUUM {t} LOG") == []
    lochan.DeltaTable(t.path).create_checkpoint()
    sql(f"VACUUM {t} LOG")
    assert versions(t) == [4]


def test_sidecars_go_with_their_checkpoints(t):
    t.create(checkpointInterval=2, checkpointPolicy="v2").insert(1, 2, 3, 4)
    sidecars = t.log / "_sidecars"
    (newest,) = t.log.glob(f"{4:020}.checkpoint.*")
    used = {file.name for file in sidecars.iterdir() if file.name in newest.read_text()}
    t.age(32)
    (sidecars / "young.parquet").write_text("x")
    sql(f"VACUUM {t} LOG")
    assert used and {file.name for file in sidecars.iterdir()} == used | {"young.parquet"}
    assert t.ids("AS t") == [1, 2, 3, 4]
