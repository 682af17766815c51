"""lochan inspect: its figures, its advice and its page."""

import json
import os

import pytest

from browser import open_page

T = "delta.`./t`"


def findings(cli):
    lines = cli("inspect", "./t", "--format", "jsonl").stdout.splitlines()
    return {(row["section"], row["item"]): row.get("value") for row in map(json.loads, lines)}


def test_the_advice_cures_what_it_names(cli):
    inserts = "".join(
        f"INSERT INTO {T} SELECT id, hash(id), int(id % 100 = 0) FROM range({i}00, {i + 1}00);"
        for i in range(10)
    )
    cli(
        "sql",
        f"""CREATE TABLE {T} (id BIGINT, noise INT, p INT) PARTITIONED BY (p)
        TBLPROPERTIES (delta.enableDeletionVectors = true); {inserts}
        DELETE FROM {T} WHERE id % 10 = 1""",
    )
    stray = cli.folder / "t" / "stray.parquet"
    stray.write_bytes(b"x" * 1234)
    os.utime(stray, (0, 0))
    found = findings(cli)
    assert found["table", "rows"] == 900 and found["table", "deleted share"] == 0.1
    assert found["table", "files"] == found["file sizes", "under 64 KB"] == 20
    assert found["largest partitions", "p = 0"] > found["largest partitions", "p = 1"]
    assert found["overlap of files", "id"] == pytest.approx(1 / 20)
    assert found["overlap of files", "noise"] > 0.6
    assert found["storage", "reclaimable"] == 1234
    assert found["storage", "commits after the checkpoint"] <= 12

    advice = [item for section, item in found if section == "advice"]
    assert [statement.split()[0] for statement in advice] == ["REORG", "OPTIMIZE", "VACUUM"]
    assert all(statement in cli("inspect", "./t").stdout for statement in advice)
    cli("sql", ";".join(advice))
    assert "No maintenance is needed" in cli("inspect", "./t").stdout
    assert findings(cli)["storage", "kept for time travel"] > 10000


def test_an_empty_and_a_missing_table(cli):
    cli("sql", "CREATE TABLE t (id INT, p INT) PARTITIONED BY (p)")
    assert "No maintenance is needed" in cli("inspect", "t", "--html", "t.html").stdout
    assert "TABLE_OR_VIEW_NOT_FOUND" in cli("inspect", "u", status=1).stderr
    assert "no/t.html" in cli("inspect", "t", "--html", "no/t.html", status=1).stderr
    cli("inspect", "t", "--html", "t.html", "--format", "csv", status=2)


def test_the_page_shows_names_and_values_as_text(cli):
    column, value = "<i>x</i>", "</td><img src=x>&amp;"
    cli(
        "sql",
        f"""CREATE TABLE {T} (`{column}` INT, p STRING) PARTITIONED BY (p);
        INSERT INTO {T} VALUES (1, '{value}'), (2, '\\u001b[31m'); DELETE FROM {T} WHERE p = ''""",
    )
    commit = {"commitInfo": {"operation": "</text><script>1</script>"}}
    (cli.folder / "t" / "_delta_log" / f"{2:020}.json").write_text(json.dumps(commit))
    assert "\x1b" not in cli("inspect", "./t", "--html", "page.html").stdout
    page = open_page(cli.folder / "page.html")
    assert page.tags.count("circle") == 3 and not {"i", "img", "script"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    for text in (column, value, commit["commitInfo"]["operation"]):
        assert any(text in shown for shown in page.texts)
