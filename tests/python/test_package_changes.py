"""What changing a table from Python does beyond `deltalake`: conflicts, options and our extras."""

import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan import DeltaTable, exceptions
from lochan.transaction import AddAction

ACCOUNTS = pa.table({"id": [1, 2], "n": [10, 20]})


@pytest.fixture
def path(tmp_path):
    lochan.write_deltalake(tmp_path / "t", ACCOUNTS)
    return tmp_path / "t"


def balances(path):
    return dict(sorted(zip(*DeltaTable(path).to_pyarrow_table().to_pydict().values())))


def upsert(table, rows, **options):
    merge = table.merge(pa.table(rows), "target.id = source.id", **options)
    return merge.when_matched_update_all().when_not_matched_insert_all().execute()


CHANGES = {
    "update": lambda t: t.update({"n": "n + 1"}, predicate="id = 1"),
    "delete": lambda t: t.delete("id = 1"),
    "merge": lambda t: upsert(t, {"id": [1], "n": [11]}),
    "limited merge": lambda t: upsert(t, {"id": [1], "n": [11]}, max_spill_size=1),
    "overwrite": lambda t: lochan.write_deltalake(t, ACCOUNTS, mode="overwrite"),
    "replace": lambda t: lochan.write_deltalake(t, ACCOUNTS, mode="overwrite", predicate="id < 3"),
}
READS = {
    "table": lambda t: t.to_pyarrow_table(),
    "dataset": lambda t: t.to_pyarrow_dataset(),
    "polars": lambda t: t.to_polars(),
    "count": lambda t: t.count(),
    "sql": lambda t: lochan.sql("SELECT * FROM t", tables={"t": t}).fetchall(),
    "query": lambda t: lochan.QueryBuilder().register("t", t),
    "pin": lambda t: t.load_as_version(0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_from_rows_that_are_stale_is_a_conflict(path, change):
    reader, idle = DeltaTable(path), DeltaTable(path)
    reader.to_pandas()
    DeltaTable(path).update({"n": "n * 2"})
    with pytest.raises(exceptions.CommitFailedError):
        CHANGES[change](reader)
    assert (reader.version(), balances(path)) == (0, {1: 20, 2: 40})
    CHANGES[change](idle)
    assert idle.version() == 2
    reader.update_incremental()
    CHANGES[change](reader)


@pytest.mark.parametrize("read", READS)
def test_every_way_of_reading_counts_and_survives_pickling(path, read):
    table = DeltaTable(path)
    READS[read](table)
    DeltaTable(path).update({"n": "n * 2"})
    for stale in (table, pickle.loads(pickle.dumps(table))):
        with pytest.raises(exceptions.CommitFailedError):
            stale.update(new_values={"n": 11}, predicate="id = 1")


@pytest.mark.parametrize(
    "rival, error",
    [
        (lambda t: upsert(t, {"id": [0], "n": [0]}), exceptions.ConcurrentAppendException),
        (lambda t: t.delete(), exceptions.ConcurrentDeleteReadException),
        (lambda t: t.alter.set_table_name("x"), exceptions.MetadataChangedException),
    ],
)
def test_each_conflict_has_its_exception(path, rival, error):
    table = DeltaTable(path, version=0)
    rival(DeltaTable(path))
    with pytest.raises(error) as caught:
        table.delete("id < 2")
    assert pickle.loads(pickle.dumps(caught.value)).error_class == caught.value.error_class


def test_two_changes_of_the_protocol_conflict(path):
    table = DeltaTable(path, version=0)
    DeltaTable(path).alter.add_feature(lochan.TableFeatures.DeletionVectors, True)
    with pytest.raises(exceptions.ProtocolChangedException):
        table.alter.add_feature(lochan.TableFeatures.DomainMetadata, True)


def test_a_change_that_no_rival_touches_goes_through(path):
    table = DeltaTable(path)
    table.to_pandas()
    lochan.write_deltalake(path, pa.table({"id": [7], "n": [7]}), mode="append")
    table.delete("id = 2")
    assert (table.version(), balances(path)) == (2, {1: 10, 7: 7})


@pytest.mark.parametrize("as_reader", [False, True])
def test_an_overwrite_runs_again_only_if_its_data_can(path, as_reader):
    rivals = [lambda: DeltaTable(path).update({"n": "0"})]
    data = pa.table({"id": [5], "n": [5]})
    # Progress is told just before the commit too.
    with lochan.options(progress=lambda *_: rivals and rivals.pop()()):
        try:
            lochan.write_deltalake(path, data.to_reader() if as_reader else data, mode="overwrite")
        except exceptions.CommitFailedError:
            assert as_reader
    assert balances(path) == ({1: 0, 2: 0} if as_reader else {5: 5})


def test_racing_changes_all_land(path):
    def transfer(_):
        moves = pa.table({"id": [1, 2], "n": [-1, 1]})
        merge = DeltaTable(path).merge(moves, "t.id = s.id", "s", "t")
        merge.when_matched_update({"n": "t.n + s.n"}).execute()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(transfer, range(12)))
    assert balances(path) == {1: -2, 2: 32}


def test_a_repeated_app_transaction_is_skipped(path):
    once = lochan.CommitProperties(app_transactions=[lochan.Transaction("app", 1)])
    table = DeltaTable(path)
    counts = [
        table.update({"n": "n + 1"}, commit_properties=once)["num_updated_rows"] for _ in "ab"
    ]
    lochan.write_deltalake(table, ACCOUNTS, mode="append", commit_properties=once)
    assert (counts, table.version(), balances(path)) == ([2, 0], 1, {1: 11, 2: 21})


def test_no_retries_means_no_commit_in_between(path):
    table, once = DeltaTable(path), lochan.CommitProperties(max_commit_retries=0)
    lochan.write_deltalake(path, pa.table({"id": [7], "n": [7]}), mode="append")
    with pytest.raises(exceptions.CommitFailedError):
        table.delete("id = 1", commit_properties=once)
    with pytest.raises(exceptions.CommitFailedError):
        lochan.write_deltalake(table, ACCOUNTS, mode="append", commit_properties=once)
    table.delete("id = 1", commit_properties=lochan.CommitProperties(max_commit_retries=1))
    assert balances(path) == {2: 20, 7: 7}


def test_a_mismatch_is_an_error_unless_allowed(path):
    table, texts = DeltaTable(path), {"id": [1, 2], "n": ["7", "seven"]}
    for change in (lambda: upsert(table, texts), lambda: table.update({"n": "n * 1.25"})):
        with pytest.raises(exceptions.DeltaError, match='"n"'):
            change()
    table.update({"n": "n * 1.25"}, error_on_type_mismatch=False)
    assert balances(path) == {1: 12, 2: 25}
    upsert(table, texts, error_on_type_mismatch=False)
    assert balances(path) == {1: 7, 2: None}


def test_nanoseconds_are_cut_only_when_allowed(tmp_path):
    data = pa.table({"id": [1, 2], "at": pa.array([1999, -1], pa.timestamp("ns"))})
    with pytest.raises(exceptions.DeltaError, match="truncate_nanoseconds"):
        lochan.write_deltalake(tmp_path, data)
    with lochan.options(truncate_nanoseconds=True):
        lochan.write_deltalake(tmp_path, data)
        assert lochan.sql("SELECT count(at) FROM d", tables={"d": data}).fetchall() == [(2,)]
    assert DeltaTable(tmp_path).to_pyarrow_table()["at"].cast("int64").to_pylist() == [1, -1]
    with pytest.raises(exceptions.DeltaError, match="nanoseconds"):
        lochan.sql("SELECT count(at) FROM d", tables={"d": data}).fetchall()
    with pytest.raises(exceptions.DeltaError, match="nanoseconds"):
        upsert(DeltaTable(tmp_path), data)
    upsert(DeltaTable(tmp_path), data, error_on_type_mismatch=False)


def test_new_values_of_every_type(tmp_path):
    moment = datetime(2026, 1, 2, tzinfo=timezone.utc)
    old = {"d": date(2000, 1, 1), "m": Decimal("0.00"), "at": moment, "b": b"", "s": "", "l": [""]}
    new = {"d": date(2026, 1, 1), "m": Decimal("1.25"), "b": b"\0'", "s": None, "l": ["'", None]}
    new["at"] = moment.replace(microsecond=1)
    lochan.write_deltalake(
        tmp_path,
        pa.Table.from_pylist([old], pa.table({k: [v] for k, v in {**new, "s": ""}.items()}).schema),
    )
    table = DeltaTable(tmp_path)
    table.update(new_values=new)
    assert table.to_pyarrow_table().to_pylist() == [new]


def test_an_exception_in_a_merges_source_commits_nothing(path):
    def batches():
        yield ACCOUNTS
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        DeltaTable(path).merge(batches(), "target.id = source.id").when_matched_delete().execute()
    assert DeltaTable(path).version() == 0


@pytest.mark.parametrize(
    "change, words",
    [
        (lambda t: t.update({"m": "1"}), "`m`"),
        (lambda t: t.alter.add_columns(lochan.Field("n", "string")), "already"),
        (lambda t: t.alter.add_columns(lochan.Field("m", "long", False)), "nullable"),
        (
            lambda t: t.alter.add_columns(
                lochan.Field("m", "long", metadata={"delta.generationExpression": "n"})
            ),
            "generationExpression",
        ),
        (lambda t: t.alter.set_column_metadata("m", {"a": "b"}), "`m`"),
        (
            lambda t: t.delete(commit_properties=lochan.CommitProperties({"operation": "x"})),
            "operation",
        ),
        (
            lambda t: t.merge(ACCOUNTS, "true").when_matched_update_all(None, ["m"]).execute(),
            "except_cols",
        ),
        (
            lambda t: t.create_write_transaction([], "append", ACCOUNTS.drop_columns("n").schema),
            "the table has",
        ),
        (
            lambda t: t.create_write_transaction(
                [AddAction("a", 1, {"p": "1"}, 0, True, "{}")], "append", t.schema()
            ),
            "partition column",
        ),
        (
            lambda t: t.create_write_transaction(
                [AddAction("a", 1, {}, 0, True, "{")], "append", t.schema()
            ),
            "statistics",
        ),
    ],
)
def test_what_is_refused_commits_nothing(path, change, words):
    with pytest.raises(exceptions.DeltaError, match=words):
        change(DeltaTable(path))
    assert DeltaTable(path).version() == 0


def test_unread_files_cannot_pass_a_constraint(path):
    table = DeltaTable(path)
    table.alter.add_constraint({"positive": "n > 0"})
    with pytest.raises(exceptions.NotSupportedError, match="constraints"):
        table.create_write_transaction(
            [AddAction("a", 1, {}, 0, True, "")], "append", table.schema()
        )


REWRITES = {
    "write": lambda t, p: lochan.write_deltalake(
        t, t.to_pyarrow_table(), mode="overwrite", writer_properties=p
    ),
    "update": lambda t, p: t.update({"id": "-1"}, predicate="id = 0", writer_properties=p),
    "compact": lambda t, p: t.optimize.compact(writer_properties=p),
}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_writer_properties_are_honoured(tmp_path, rewrite):
    words = [f"a long enough word {n % 50}" for n in range(4000)]
    data = pa.table({"id": range(4000), "a": words, "b": words, "c": words})
    for _ in range(2):
        lochan.write_deltalake(tmp_path, data, mode="append")
    bloom = lochan.BloomFilterProperties(True, fpp=0.001, ndv=10_000)
    properties = lochan.WriterProperties(
        compression="gzip",
        max_row_group_size=1500,
        data_page_row_count_limit=100,
        statistics_truncate_length=5,
        default_column_properties=lochan.ColumnProperties(dictionary_enabled=False),
        column_properties={
            "a": lochan.ColumnProperties(True, "CHUNK", bloom),
            "b": lochan.ColumnProperties(statistics_enabled="NONE"),
        },
    )
    table = DeltaTable(tmp_path)
    REWRITES[rewrite](table, properties)
    metadata = pq.read_metadata(table.file_uris()[0])
    assert max(metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)) <= 1500
    _, a, b, c = (metadata.row_group(0).column(n) for n in range(4))
    assert [chunk.compression for chunk in (a, b, c)] == ["GZIP"] * 3
    assert [chunk.has_dictionary_page for chunk in (a, b, c)] == [True, False, False]
    assert [chunk.has_column_index for chunk in (a, b, c)] == [False, False, True]
    assert (a.statistics.min, b.statistics.has_min_max) == ("a lon", False)
    assert 32768 < a.bloom_filter_length < 32868 and not b.bloom_filter_offset
    assert len(table.to_pyarrow_table(filters=[("a", "=", words[7]), ("b", "=", words[7])])) == 160


def test_limits_on_pages_and_dictionaries(tmp_path):
    def chunk(name, **limits):
        properties = lochan.WriterProperties(compression="UNCOMPRESSED", **limits)
        data = pa.table({"n": [n % 500 for n in range(8000)]})
        lochan.write_deltalake(tmp_path / name, data, writer_properties=properties)
        return pq.read_metadata(DeltaTable(tmp_path / name).file_uris()[0]).row_group(0).column(0)

    plain = chunk("plain", dictionary_page_size_limit=3999)
    assert chunk("coded", dictionary_page_size_limit=4000).has_dictionary_page
    assert not plain.has_dictionary_page
    for name, limit in (("data_page_size_limit", 800), ("data_page_row_count_limit", 100)):
        paged = chunk(name, dictionary_page_size_limit=1, write_batch_size=8, **{name: limit})
        assert paged.total_compressed_size > plain.total_compressed_size + 79 * 20  # the headers


def test_inspect(path):
    found = DeltaTable(path).inspect()
    assert found and list(found[0]) == ["section", "item", "value", "text"]
    assert {finding["section"] for finding in found} >= {"file sizes", "table"}


def test_clone_erase_and_verify(path, tmp_path):
    table = DeltaTable(path)
    table.update({"n": "n + 1"})
    deep = DeltaTable(path, version=0).clone(tmp_path / "deep", configuration={"own": "it's"})
    shallow = table.clone(tmp_path / "shallow", shallow=True)
    assert (balances(deep.table_uri), deep.metadata().configuration) == (
        {1: 10, 2: 20},
        {"own": "it's"},
    )
    assert shallow.file_uris() == table.file_uris()

    assert table.erase('"id" = 1', dry_run=True) and table.version() == 1
    table.erase('"id" = 1')
    assert table.to_pyarrow_table().to_pylist() == [{"id": 2, "n": 21}]
    assert [pq.read_table(file)["id"].to_pylist() for file in path.glob("*.parquet")] == [[2]]
    assert table.verify(deep=True) == []
    assert [sorted(problem) for problem in shallow.verify()] == [["check", "path", "problem"]]


def test_history_shows_the_callers_words(path):
    table = DeltaTable(path)
    table.delete("id = 1")
    assert json.loads(table.history(1)[0]["operationParameters"]["predicate"]) == ["id = 1"]


def test_own_files_that_change_no_data(tmp_path):
    feed = {"delta.enableChangeDataFeed": "true"}
    lochan.write_deltalake(tmp_path, ACCOUNTS, configuration=feed)
    pq.write_table(ACCOUNTS, tmp_path / "packed")
    packed = AddAction("packed", (tmp_path / "packed").stat().st_size, {}, 0, False, "")
    table = DeltaTable(tmp_path)
    with pytest.raises(ValueError, match="data_change"):
        mixed = [packed, AddAction("other", 1, {}, 0, True, "")]
        table.create_write_transaction(mixed, "overwrite", table.schema())
    table.create_write_transaction([packed], "overwrite", table.schema())
    lines = (tmp_path / "_delta_log" / f"{1:020}.json").read_text().splitlines()
    actions = {kind: body for line in lines for kind, body in json.loads(line).items()}
    assert (actions["add"]["dataChange"], actions["remove"]["dataChange"]) == (False, False)
    assert table.load_cdf(1).read_all().num_rows == 0
    assert balances(tmp_path) == {1: 10, 2: 20}


def test_the_limit_on_temporary_files(tmp_path):
    lochan.write_deltalake(tmp_path, pa.table({"id": [0], "text": [b""]}))
    rows = {"id": range(100_000), "text": [os.urandom(600) for _ in range(100_000)]}
    with pytest.raises(exceptions.DeltaError, match="limit of 100000 bytes"):
        upsert(DeltaTable(tmp_path), rows, max_spill_size=1, max_temp_directory_size=100_000)
    assert DeltaTable(tmp_path).version() == 0
    upsert(DeltaTable(tmp_path), rows, max_spill_size=1, max_temp_directory_size=1 << 30)
    assert DeltaTable(tmp_path).count() == 100_000


def test_a_feature_may_be_named_twice(path):
    table = DeltaTable(path)
    table.alter.add_feature([lochan.TableFeatures.ChangeDataFeed] * 2, True)
    assert "changeDataFeed" in table.protocol().writer_features


@pytest.mark.parametrize("statement", ["delete from t", "-- a\n/* b */ CREATE TABLE m AS SELECT 1"])
def test_a_query_builder_changes_nothing(path, statement, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(exceptions.NotSupportedError, match="runs queries"):
        lochan.QueryBuilder().register("t", DeltaTable(path)).execute(statement)
    assert (os.listdir(), DeltaTable(path).version()) == (["t"], 0)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_stale_table_says_how_to_go_on(path, change):
    table = DeltaTable(path)
    table.count()
    DeltaTable(path).update({"n": "n + 1"})
    with pytest.raises(exceptions.CommitFailedError, match="update_incremental") as caught:
        change(table)
    assert "Run the statement again" not in str(caught.value)
    table.update_incremental()
    change(table)
