"""Streams from signed URLs: no secret is kept or shown, and a renewed one is the same file."""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import stand_in

FORMATS = Path(__file__).resolve().parents[1] / "formats"
HTTP = "--storage-option=allow_http=true"
TABLE = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('${url}'%s);"
SIGNED = {
    "azure": "{host}/a.csv?sp=r&se=202{n}-01-01T00:00:00Z&sv=2022-11-02&sr=b&sig=hush{n}/%2B",
    "s3": "{host}/a.csv?X-Amz-Date={n}&versionId=7&X-Amz-Security-Token={long}&X-Amz-Signature={n}",
    "google": "{host}/a.csv?X-Goog-Expires={n}&X-Goog-Signature=hush{n}",
    "cloudfront": "{host}/a.csv?Expires={n}&Signature=hush{n}&Key-Pair-Id={n}",
    "password": "me:hush{n}@{host}/a.csv",
}


@pytest.fixture
def files():
    return {"/a.csv": "id\n1\n2\n"}


@pytest.fixture
def host(files):
    with stand_in.web(files) as server:
        yield f"127.0.0.1:{server.port}"


def pipeline(cli, url, verb="run", path="p.sql", status=0):
    done = cli("pipeline", verb, path, "--param", f"url={url}", HTTP, status=status)
    assert "hush" not in done.stdout + done.stderr
    return done.stdout + done.stderr


def define(cli, options=""):
    (cli.folder / "p.sql").write_text(TABLE % options)


def copy(cli, url, table="t"):
    sql = f"COPY INTO {table} FROM '{url}' FILEFORMAT = CSV COPY_OPTIONS ('mergeSchema' = 'true')"
    cli("sql", sql, HTTP)


def ids(cli, table="t"):
    return sorted(cli.query(f"SELECT id FROM {table}")["id"].to_pylist())


def holders(cli, secret="hush"):
    """The files of the warehouse that have it."""

    def contents(path):
        rows = path.suffix == ".parquet" and pq.ParquetFile(path).read().to_pylist()
        return repr(rows or path.read_bytes())

    paths = (cli.folder / "lochan-warehouse").rglob("*")
    return {path for path in paths if path.is_file() and secret in contents(path)}


@pytest.mark.parametrize("kind", SIGNED)
def test_a_renewed_signature(cli, files, host, kind):
    urls = ["http://" + SIGNED[kind].format(host=host, n=n, long="hush" * 300) for n in range(4)]
    define(cli)
    pipeline(cli, urls[0], "plan")
    for url in urls[:2]:
        pipeline(cli, url)
        copy(cli, url, "copied")
        assert ids(cli) == ids(cli, "copied") == [1, 2]
    files["/a.csv"] = "id\n3\n"
    assert "has changed since" in pipeline(cli, urls[2])
    assert ids(cli) == [1, 2]
    define(cli, ", allowOverwrites => true")
    for url in urls[2:]:
        pipeline(cli, url)
        copy(cli, url, "copied")
        assert ids(cli) == ids(cli, "copied") == [1, 2, 3]
    assert not holders(cli)


@pytest.mark.parametrize("query", ["day={}&sig=hush", "sig=hush&snapshot={}", "st={}", "t=hush{}"])
def test_another_parameter_is_another_file(cli, host, query):
    first, second = (f"http://{host}/a.csv?{query.format(n)}" for n in (1, 2))
    define(cli)
    pipeline(cli, first)
    error = pipeline(cli, second, status=1)
    assert "STREAM_SOURCE_CHANGED" in error and "differ in more than" in error
    pipeline(cli, second, "plan", status=None)
    for url in first, second, second:
        copy(cli, url, "copied")
    assert (ids(cli), ids(cli, "copied")) == ([1, 2], [1, 1, 2, 2])
    assert not holders(cli)


def test_two_streams_are_renewed_and_swapped(cli, files, host):
    files["/b.csv"] = "id\n3\n"
    for n, names in enumerate(["ab", "ba"]):
        urls = [f"http://{host}/{name}.csv?sig=hush{n}" for name in names]
        query = " UNION ALL ".join(f"SELECT id FROM STREAM read_files('{url}')" for url in urls)
        (cli.folder / "p.sql").write_text(f"CREATE STREAMING TABLE t AS {query}")
        pipeline(cli, "unused")
        assert ids(cli) == [1, 2, 3]
    assert not holders(cli)


def test_a_file_that_is_refused_or_not_there(cli, files, host):
    files["/"] = "id\n99\n"
    define(cli, ", format => 'csv'")
    url = f"http://{host}/b.csv?sig=hush"
    assert "b.csv?*" in pipeline(cli, url, "plan")
    assert "was not made" in pipeline(cli, url)
    files["/b.csv"] = "id\n1\n"
    assert "403" in pipeline(cli, f"{url}expired", "plan", status=None)
    assert "403" in pipeline(cli, f"{url}expired", status=1)
    pipeline(cli, url)
    assert ids(cli) == [1]
    assert not holders(cli)


def test_a_server_that_tells_no_version(cli):
    with stand_in.proxy["serving"](lambda exchange: exchange.reply(200, body="id\n1\n")) as server:
        for n in range(2):
            copy(cli, f"{server.url}/a.csv?sig=hush{n}")
    assert ids(cli) == [1]


def test_a_view_and_the_report(cli, host):
    (cli.folder / "p.sql").write_text(
        "CREATE MATERIALIZED VIEW t AS SELECT * FROM read_files('${url}')"
    )
    url = f"http://{host}/a.csv?sig=hush"
    pipeline(cli, url)
    assert "a.csv?*" in pipeline(cli, url, "report")
    assert ids(cli) == [1, 2] and not holders(cli)


def test_the_path_of_a_binary_file(cli, host):
    define(cli, ", format => 'binaryFile'")
    pipeline(cli, f"http://{host}/a.csv?sig=hush")
    assert cli.query("SELECT path FROM t")["path"].to_pylist() == [f"http://{host}/a.csv?*"]
    assert not holders(cli)


def test_progress_that_has_the_signature(cli, files):
    warehouse, path = cli.folder / "lochan-warehouse", FORMATS / "signed.sql"
    with stand_in.web(files, port=28417) as server:  # which the stored digests cover
        old = f"{server.url}/a.csv?sv=1&sig=old"
        for url in old, f"{server.url}/a.csv?sv=2&sig=hush":
            shutil.rmtree(warehouse, ignore_errors=True)
            shutil.copytree(FORMATS / "signed", warehouse)
            before = holders(cli, "sig=old")
            files["/a.csv"] = "id\n1\n2\n"
            pipeline(cli, url, path=path)
            copy(cli, old, "copied")
            assert ids(cli, "once") == ids(cli, "again") == ids(cli, "copied") == [1, 2]
            files["/a.csv"] = "id\n3\n"
            for later in url, f"{server.url}/a.csv?sig=hush3", old:
                pipeline(cli, later, path=path)
                assert (ids(cli, "once"), ids(cli, "again")) == ([1, 2], [1, 2, 3])
            assert (ids(cli, "cut_short"), ids(cli, "cut_short_quarantine")) == ([2], [1])
            assert holders(cli, "sig=") == before
