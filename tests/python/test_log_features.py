"""deltalake reads tables with each feature of the log. It writes to none but a plain one."""

import json

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from transaction_support import Accounts
from write_support import rows

EVERY_THIRD = {"delta.checkpointInterval": "3"}
FEATURES = {
    "plain": {},
    "inCommitTimestamp": {"delta.enableInCommitTimestamps": "true"},
    "rowTracking": {"delta.enableRowTracking": "true"},
    "domainMetadata": {"delta.feature.domainMetadata": "supported"},
    "v2Checkpoint": {"delta.checkpointPolicy": "v2"},
    "vacuumProtocolCheck": {"delta.feature.vacuumProtocolCheck": "supported"},
    "checkpointProtection": {"delta.feature.checkpointProtection": "supported"},
}
ROW = pa.table({"id": [9], "balance": [9], "region": pa.array([0], pa.int32())})


def aged(path, properties):
    """Version 4, which rests on a checkpoint with a tombstone; the commits before that are gone."""
    t = Accounts(path, {**EVERY_THIRD, **properties}, partitioned=True)
    t.sql("DELETE FROM {t} WHERE region = 0; INSERT INTO {t} VALUES (5, 50, 2)")
    for version in range(3):
        for suffix in ("json", "crc"):
            (path / "_delta_log" / f"{version:020}.{suffix}").unlink()
    return t


@pytest.mark.parametrize("feature", FEATURES)
def test_deltalake_reads_from_our_checkpoint(tmp_path, feature):
    t = aged(tmp_path / "t", FEATURES[feature])
    assert rows(t.path) == [(3, 100, 1), (4, 100, 1), (5, 50, 2)]


def test_checksums_resume_after_a_commit_of_deltalakes(tmp_path):
    t = aged(tmp_path / "t", {})
    deltalake.write_deltalake(t.path, ROW, mode="append")
    t.sql("INSERT INTO {t} VALUES (6, 60, 2)")
    assert {row[0]: row[1] for row in rows(t.path)} == {3: 100, 4: 100, 5: 50, 6: 60, 9: 9}
    assert t.log(t.version, "crc")[0]["numFiles"] == 4


def test_a_v2_checkpoint_keeps_its_files_in_sidecars(tmp_path):
    t = aged(tmp_path / "t", FEATURES["v2Checkpoint"])
    log = t.path / "_delta_log"
    hint = json.loads((log / "_last_checkpoint").read_text())
    lines = (log / hint["v2Checkpoint"]["path"]).read_text().splitlines()
    top = {kind: action for line in lines for kind, action in json.loads(line).items()}
    assert sorted(top) == ["checkpointMetadata", "metaData", "protocol", "sidecar"]
    sidecar = log / "_sidecars" / top["sidecar"]["path"]
    assert sidecar.stat().st_size == top["sidecar"]["sizeInBytes"]
    files = pq.read_table(sidecar)
    assert {name: len(files[name].drop_null()) for name in files.column_names} == {
        "add": 1,
        "remove": 1,
    }
    assert hint["size"] == len(lines) + files.num_rows


def test_checksums_state_each_versions_totals_and_definition(tmp_path):
    t = Accounts(tmp_path / "t", {"delta.enableInCommitTimestamps": "true"})
    t.sql("UPDATE {t} SET balance = 0 WHERE id = 1; INSERT OVERWRITE {t} VALUES (1, 1, 1)")
    first = {kind: action for line in t.log(0) for kind, action in line.items()}
    for version in range(t.version + 1):
        (checksum,) = t.log(version, "crc")
        files = lochan.DeltaTable(t.path, version=version).file_uris()
        assert checksum["numFiles"] == len(files)
        assert checksum["tableSizeBytes"] == sum((t.path / name).stat().st_size for name in files)
        assert (checksum["metadata"], checksum["protocol"]) == (
            first["metaData"],
            first["protocol"],
        )
        assert (
            checksum["inCommitTimestampOpt"] == t.log(version)[0]["commitInfo"]["inCommitTimestamp"]
        )


def test_an_empty_checksum_after_a_power_cut_does_no_harm(tmp_path):
    t = Accounts(tmp_path / "t")
    (t.path / "_delta_log" / f"{t.version:020}.crc").write_bytes(b"")
    assert len(rows(t.path)) == len(t.balances()) == 4
    t.sql("DELETE FROM {t} WHERE id < 3")
    assert t.log(t.version, "crc")[0]["numFiles"] == 1
