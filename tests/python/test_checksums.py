"""Our own checksums, beside other programs. tests/c/test_damage.c damages every byte."""

import json
import struct

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan.exceptions import DeltaError
from upkeep_support import Table, sql

MIB = 1 << 20


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t").create().insert("(1), (2)")


def flip(file, at):
    contents = bytearray(file.read_bytes())
    contents[at] ^= 1
    file.write_bytes(contents)


def count(cli, t, status=0):
    return cli("sql", "--format=csv", f"SELECT count(*) FROM {t}", status=status)


@pytest.mark.parametrize("block", range(3))
def test_each_block_of_a_large_commit_is_checked(cli, tmp_path, block):
    t = Table(tmp_path / "t")
    columns = ", ".join(f"id AS {'c' * 1200}{i}" for i in range(10))
    cli("sql", "-f", "-", input=f"CREATE TABLE {t} PARTITIONED BY (p) AS "
        f"SELECT id AS p, {columns} FROM range(64)")  # fmt: skip
    text = t.commit_file(0).read_bytes()
    assert 2 * MIB < len(text) < 3 * MIB
    assert count(cli, t).stdout.split()[1] == "64"
    flip(t.commit_file(0), text.index(b"ccc", block * MIB + 200_000))
    assert "its checksum does not match" in count(cli, t, status=1).stderr


def test_the_history_checks_what_it_reads(t):
    flip(t.commit_file(1), t.commit_file(1).read_bytes().index(b"WRITE"))
    with pytest.raises(DeltaError, match="its checksum does not match"):
        t.history()


def test_an_edited_commit_is_read_once_its_checksum_is_taken_out(cli, t):
    file = t.commit_file(1)
    file.write_text(file.read_text().replace("WRITE", "EDITED"))
    assert 'take "lochanChecksum" out' in count(cli, t, status=1).stderr
    text = file.read_text()
    file.write_text(text[: text.index('"lochanChecksum"')] + text[text.index('"timestamp"') :])
    assert t.ids() == [1, 2]


def test_a_checksum_that_another_writer_carries_along_is_not_held_against_it(t):
    copied = {"lochanChecksum": deltalake.DeltaTable(t.path).history()[0]["lochanChecksum"]}
    deltalake.write_deltalake(
        t.path,
        pa.table({"id": pa.array([3], pa.int32())}),
        mode="append",
        commit_properties=deltalake.CommitProperties(custom_metadata=copied),
    )
    assert "lochanChecksum" in t.commit_file(2).read_text()
    assert t.ids() == [1, 2, 3]


def test_parquet_that_another_program_rewrote_is_read(cli, tmp_path):
    cli("sql", "SELECT id FROM range(5)", "-o", "a.parquet")
    rows = pq.read_table(tmp_path / "a.parquet")
    assert not rows.schema.metadata
    pq.write_table(rows, tmp_path / "b.parquet")
    # Some tools edit the footer where it is.
    contents = (tmp_path / "a.parquet").read_bytes()
    (size,) = struct.unpack("<I", contents[-8:-4])
    name = pq.read_metadata(tmp_path / "a.parquet").created_by.encode()
    edited = contents[:-8].replace(bytes([len(name)]) + name, b"\x01x")
    (tmp_path / "c.parquet").write_bytes(edited + struct.pack("<I", size + 1 - len(name)) + b"PAR1")
    assert pq.read_metadata(tmp_path / "c.parquet").created_by == "x"
    for file in "abc":
        assert cli.query(f"SELECT * FROM read_files('{file}.parquet')")["id"] == rows["id"]


def test_a_footer_too_large_for_the_first_read_is_checked(cli, tmp_path):
    columns = ", ".join(f"{i} AS c{i}" for i in range(1500))
    cli("sql", f"SELECT {columns}", "-o", "a.parquet")
    assert pq.read_metadata(tmp_path / "a.parquet").serialized_size > 64 << 10
    query = "SELECT c1499 FROM read_files('a.parquet')"
    assert cli.query(query).to_pydict() == {"c1499": [1499]}
    flip(tmp_path / "a.parquet", (tmp_path / "a.parquet").read_bytes().index(b"c1000"))
    assert "its checksum does not match" in cli("sql", query, status=1).stderr


def test_our_member_of_a_commit_cannot_be_given(t):
    properties = lochan.CommitProperties(custom_metadata={"lochanChecksum": "1"})
    with pytest.raises(DeltaError, match="cannot be replaced"):
        lochan.DeltaTable(t.path).delete(commit_properties=properties)
    assert json.loads(t.commit_file(1).read_text().split("\n")[0])["commitInfo"]["lochanChecksum"]
    assert len(sql(f"SELECT * FROM {t}")) == 2
