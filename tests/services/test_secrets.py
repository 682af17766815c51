"""Secrets that a statement or a flag holds are neither shown nor committed."""

import pytest

import proxy

OPTION = "SET lochan.storage.aws_secret_access_key"


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        (f"{OPTION} = 'hush'; SELECT nope", "= ******; SELECT nope"),
        (f"{OPTION} = hush/+=; SELEC 1", "= *******; SELEC 1"),
        (f"{OPTION} = 'a\\'; hush'; SELECT nope", "SELECT nope"),
        (f"{OPTION} = '{'hush' * 50}'; SELECT nope", "SELECT nope"),
        (f"{OPTION} = 'hush", "never closed"),
        (f"{OPTION} 'hush'", "expected the end"),
        ("SET `lochan.storage.token` = 'hush'; SELECT nope", "SELECT nope"),
        ("SET lochan.storage.connection_string = AccountName=a;hushKey=hush", "syntax error"),
        ("SELECT * FROM delta.`s3://id:a/hush@lake/t`", "s3://*********@lake/t"),
        (f"SELECT 'https://127.0.0.1/a?{'b' * 99}&sig=hush', nope", "*', nope"),
    ],
)
def test_an_error_quotes_its_line_without_them(cli, script, shown):
    error = cli("sql", script, status=1).stderr
    assert shown in error and "hush" not in error


def test_a_mistyped_flag(cli):
    error = cli("sql", "SELECT 1", "--storage-option", "token:hush", status=2).stderr
    assert "NAME=VALUE" in error and "hush" not in error


def test_an_endpoint_with_a_password(cli):
    flag = "--storage-option=endpoint=http://me:hush@127.0.0.1"
    assert "http://*@127.0.0.1" in cli("sql", "SET lochan.storage.endpoint", flag).stdout


@pytest.mark.parametrize("key", ['{"private_key": "hush"}', "eyJ0/hush" * 200], ids=len)
def test_a_key_in_place_of_the_name_of_its_file(cli, key):
    options = {"google_application_credentials": key, "google_base_url": "http://127.0.0.1:1"}
    flags = [f"--storage-option={name}={value}" for name, value in options.items()]
    error = cli("sql", "SELECT * FROM delta.`gs://lake/t`", *flags, status=1).stderr
    assert "should name a file" in error and "hush" not in error


@pytest.mark.parametrize("body", ["id\n1\nx\n", "%PDF-1.7\0"], ids=["a value", "a file"])
def test_what_is_rescued_from_a_signed_url(cli, body):
    cli("sql", "CREATE TABLE delta.`./t` (id INT, rescued STRING)")
    with proxy.serving(lambda exchange: exchange.reply(200, body=body)) as server:
        copy = (
            f"COPY INTO delta.`./t` FROM '{server.url}/a.csv?sig=hush' FILEFORMAT = CSV "
            "FORMAT_OPTIONS ('header' = 'true', 'rescuedDataColumn' = 'rescued')"
        )
        cli("sql", copy, "--storage-option=allow_http=true")
    (note,) = cli.query("SELECT rescued FROM delta.`./t`")["rescued"].drop_null().to_pylist()
    assert "/a.csv?*" in note and "hush" not in note


def test_a_condition_that_reads_a_signed_url(cli):
    table, flag = "delta.`./t`", "--storage-option=allow_http=true"
    cli("sql", f"CREATE TABLE {table} AS SELECT id, 'a' AS link FROM range(4)")
    with proxy.serving(lambda exchange: exchange.reply(200, body="id\n1\n")) as server:
        url = f"{server.url}/a.csv?sig=hush"
        for change in (
            f"UPDATE {table} SET id = 9 WHERE string(id - 1) IN (SELECT * FROM csv.`{url}`)",
            f"DELETE FROM {table} WHERE id IN (SELECT id FROM read_files('{url}'))",
            f"DELETE FROM {table} WHERE id = 0 OR link = 'https://a.test/?page=2'",
        ):
            assert "hush" not in cli("sql", f"EXPLAIN {change}; {change}", flag).stdout
    assert sorted(cli.query(f"SELECT id FROM {table}")["id"].to_pylist()) == [3, 9]
    log = "".join(path.read_text() for path in cli.folder.glob("t/_delta_log/*.json"))
    assert "a.csv?*'))" in log and "?page=2" in log and "hush" not in log


def test_the_metadata_of_a_signed_url(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 AS id")
    body = next(cli.folder.glob("lochan-warehouse/t/*.parquet")).read_bytes()
    columns, flag = (
        "_metadata.file_path p, _metadata.file_name n",
        "--storage-option=allow_http=true",
    )
    with proxy.serving(lambda exchange: exchange.reply(200, body=body)) as server:
        url = f"{server.url}/a.parquet?sig=hush/hush"
        copy = f"""COPY INTO u FROM (SELECT {columns} FROM '{url}') FILEFORMAT = PARQUET
            COPY_OPTIONS ('mergeSchema' = 'true'); SELECT * FROM u"""
        for sql in f"SELECT {columns} FROM parquet.`{url}`", copy:
            expected = {"p": f"{server.url}/a.parquet?*", "n": "a.parquet"}
            assert cli.query(sql, flag).to_pylist() == [expected]
