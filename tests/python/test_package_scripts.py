"""One script for each method that changes a table, run under `deltalake` and under lochan.

Both must give the same answer and leave the same table.
"""

import importlib
import inspect
import json
import os
from datetime import datetime, timedelta, timezone

import deltalake
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import lochan

FIRST = pa.table({"id": [1, 2, 3], "v": ["a", "b", None], "p": ["x", "x", "y"]})
SECOND = pa.table({"id": [4, 5], "v": ["d", "it's"], "p": ["x", "y"]})
SOURCE = pa.table({"id": [2, 9], "v": ["B", "I"], "p": ["x", "y"]})
FEED = {"delta.enableChangeDataFeed": "true"}
# How rows are spread over files, and how long that takes, is each package's own affair.
OWN = {"num_added_files", "num_target_files_added", "num_target_files_scanned", "numBatches"}
OWN |= {"num_target_files_skipped_during_scan", "partitionsOptimized"}

scripts = []


def script(function):
    scripts.append(function)
    return function


def module(dl, name):
    return importlib.import_module(f"{dl.__name__}.{name}")


def two_versions(dl, path, **options):
    dl.write_deltalake(path, FIRST, **options)
    dl.write_deltalake(path, SECOND, mode="append")
    return dl.DeltaTable(path)


def merger(dl, path, source=SOURCE, **options):
    return two_versions(dl, path).merge(source, "t.id = s.id", "s", "t", **options)


def rows(table):
    return sorted(pa.table(table).to_pylist(), key=str)


@script
def delete(dl, path):
    table = two_versions(dl, path, partition_by="p")
    predicates = ["id = 2", "id > 100", "\"v\" = 'it''s'", "p = 'x'", None]
    return [(table.delete(predicate), table.version()) for predicate in predicates]


@script
def update(dl, path):
    table = two_versions(dl, path)
    return [
        table.update({"v": "concat(v, '_', id / 2)"}, predicate="id <= 3"),
        table.update(new_values={"v": "new", "id": 40}, predicate="id = 4"),
        table.update({"`v`": "upper(v)"}),
        table.update({"v": "'none'"}, predicate="id < 0"),
    ]


@script
def update_a_time_and_a_list(dl, path):
    moment = datetime(2026, 1, 2, 3, 4, 5, 6, tzinfo=timezone.utc)
    dl.write_deltalake(path, pa.table({"at": [moment], "l": [[1]], "x": [0.5], "b": [False]}))
    values = {"l": [1, 2, 3], "x": 1.25, "b": True}
    return dl.DeltaTable(path).update(new_values=values, predicate="at > '2026-01-01'")


@script
def merge_upsert(dl, path):
    return merger(dl, path).when_matched_update_all().when_not_matched_insert_all().execute()


@script
def merge_every_clause_in_any_order(dl, path):
    source = pa.table({"id": [1, 2, 8, 9], "v": ["A", "B", "H", "I"]})
    return (
        merger(dl, path, source, streamed_exec=False)
        .when_not_matched_by_source_delete("t.id = 5")
        .when_not_matched_insert({"id": "s.id * 10", "t.v": "lower(s.v)"}, "s.id = 8")
        .when_matched_delete("s.v = 'A'")
        .when_matched_update({"v": "s.v || t.v"})
        .when_matched_delete()
        .when_not_matched_insert_all()
        .when_not_matched_by_source_update({"p": "'gone'"})
        .execute()
    )


@script
def merge_with_other_columns(dl, path):
    source = SOURCE.append_column("extra", [[1, 2]])
    merge = merger(dl, path, source).when_matched_update_all(except_cols=["p"])
    return merge.when_not_matched_insert_all(except_cols=["v"]).execute()


@script
def merge_schema(dl, path):
    source = SOURCE.append_column("e", [[1, 2]]).append_column("f", [[None, 2.5]])
    merge = merger(dl, path, source, merge_schema=True, max_spill_size=1 << 26)
    return merge.when_matched_update({"e": "s.e"}).when_not_matched_insert_all("s.f > 2").execute()


@script
def write_with_a_predicate(dl, path):
    table = two_versions(dl, path, partition_by="p")
    dl.write_deltalake(table, SECOND.slice(0, 1), mode="overwrite", predicate="\"p\" = 'x'")
    dl.write_deltalake(path, SOURCE.slice(1), mode="overwrite", predicate="id / 5 = 1")
    with pytest.raises(dl.exceptions.DeltaError):
        dl.write_deltalake(path, FIRST, mode="overwrite", predicate="id = 1")
    return table.version()


@script
def commit_properties(dl, path):
    apps = [dl.Transaction("app", 3), dl.Transaction("other", 1, 1_900_000_000_000)]
    commit = dl.CommitProperties({"job": "nightly", "userMetadata": "note"}, 5, apps)
    table = two_versions(dl, path)
    table.delete("id = 1", commit_properties=commit)
    last = table.history(1)[0]
    return last["job"], last["userMetadata"], table.transaction_version("app"), repr(apps[0])


@script
def post_commit_hooks(dl, path):
    dl.write_deltalake(path, FIRST, configuration={"delta.checkpointInterval": "1"})
    hooks = dl.PostCommitHookProperties(create_checkpoint=False, cleanup_expired_logs=False)
    dl.write_deltalake(path, FIRST, mode="append", post_commithook_properties=hooks)
    dl.write_deltalake(path, FIRST, mode="append")
    return [(path / f"_delta_log/{v:020}.checkpoint.parquet").exists() for v in (1, 2)]


@script
def positional_commit_properties(dl, path):
    table = two_versions(dl, path)
    with pytest.warns(DeprecationWarning):
        table.delete("id = 1", None, None, dl.CommitProperties({"job": "old"}))
    return table.history(1)[0]["job"]


@script
def create(dl, path):
    types = module(dl, "schema")
    schema = dl.Schema(
        [
            dl.Field("id", "long", nullable=False, metadata={"comment": "key"}),
            dl.Field("tags", types.MapType("string", types.ArrayType("decimal(5,2)"))),
            dl.Field("p", "string"),
        ]
    )
    table = dl.DeltaTable.create(path, schema, partition_by="p", name="n", description="d")
    with pytest.raises(dl.exceptions.DeltaError):
        dl.DeltaTable.create(path, FIRST.schema)
    with pytest.raises(dl.exceptions.DeltaError):
        dl.DeltaTable.create(path, FIRST.schema, mode="overwrite", configuration={"own": "1"})
    dl.DeltaTable.create(path, FIRST.schema, mode="ignore")
    return table.version(), table.history()[0]["operation"], table.table_config


@script
def create_or_replace(dl, path):
    two_versions(dl, path, name="old")
    own = {"configuration": {"own": "1"}, "raise_if_key_not_exists": False}
    return dl.DeltaTable.create(path, pa.schema({"z": pa.uint16()}), "overwrite", **own).version()


@script
def generated_column(dl, path):
    double = dl.Field("twice", "long", metadata={"delta.generationExpression": "id * 2"})
    table = dl.DeltaTable.create(path, dl.Schema([dl.Field("id", "long"), double]))
    dl.write_deltalake(table, FIRST.select(["id"]), mode="append")


@script
def convert(dl, path):
    pq.write_to_dataset(FIRST, path, partition_cols=["p"])
    by = dl.Schema([dl.Field("p", "string")])
    dl.convert_to_deltalake(path, "error", by, "hive", "n", "d", {"delta.appendOnly": "true"})
    dl.convert_to_deltalake(path, mode="ignore")
    with pytest.raises(dl.exceptions.DeltaError):
        dl.convert_to_deltalake(path)


@script
def restore(dl, path):
    table = two_versions(dl, path)
    return table.restore(0), table.version(), table.restore(1), table.version()


@script
def restore_without_a_file(dl, path):
    table = two_versions(dl, path)
    gone = table.file_uris()
    table.delete()
    os.remove(gone[0])
    with pytest.raises(dl.exceptions.DeltaError):
        table.restore(1)


@script
def vacuum(dl, path):
    table = two_versions(dl, path, partition_by="p")
    old = {os.path.relpath(file, path) for file in table.file_uris([("p", "=", "x")])}
    table.delete("p = 'x'")
    with pytest.raises(dl.exceptions.DeltaError):
        table.vacuum(0)
    assert table.vacuum() == []
    options = {"retention_hours": 0, "enforce_retention_duration": False}
    assert {*table.vacuum(**options)} == old
    assert len(table.vacuum(**options, full=True, keep_versions=[0])) == 1
    assert {*table.vacuum(**options, dry_run=False)} == old
    return [(path / file).exists() for file in old], table.version()


@script
def repair(dl, path):
    table = two_versions(dl, path, partition_by="p")
    gone = table.file_uris([("p", "=", "y")])
    for file in gone:
        os.remove(file)
    outcomes = [table.repair(dry_run=True), table.repair()]
    for outcome in outcomes:
        assert {*outcome.pop("files_removed")} == {os.path.relpath(file, path) for file in gone}
    return outcomes, table.repair(), table.version()


@script
def generate(dl, path):
    table = two_versions(dl, path)
    table.generate()
    listed = (path / "_symlink_format_manifest" / "manifest").read_text().split()
    assert {*map(os.path.basename, listed)} == {*map(os.path.basename, table.file_uris())}


@script
def compact_logs(dl, path):
    table = two_versions(dl, path)
    table.delete("id = 1")
    table.compact_logs(1, 2)
    return [file.name for file in (path / "_delta_log").glob("*.compacted.json")]


@script
def cleanup_metadata(dl, path):
    table = two_versions(dl, path)
    table.create_checkpoint()
    table.delete("id = 1")
    for file in (path / "_delta_log").iterdir():
        if not file.name.startswith(f"{2:020}"):
            os.utime(file, (1e9, 1e9))
    table.cleanup_metadata()
    return [(path / f"_delta_log/{v:020}.json").exists() for v in range(3)]


def sizes_without_bytes(metrics):
    for key in ("filesAdded", "filesRemoved"):
        sizes = json.loads(metrics[key])
        metrics[key] = list(sizes), sizes["totalFiles"]
    return metrics


@script
def compact(dl, path):
    table = two_versions(dl, path, partition_by="p")
    first = table.optimize.compact([("p", "=", "x")], min_commit_interval=timedelta(minutes=1))
    second = table.optimize.compact(target_size=1 << 20, max_concurrent_tasks=1)
    return sizes_without_bytes(first), sizes_without_bytes(second), len(table.file_uris())


@script
def compact_each_partition(dl, path):
    table = two_versions(dl, path, partition_by="p")
    return sizes_without_bytes(table.optimize.compact(min_commit_interval=0)), table.version()


@script
def z_order(dl, path):
    table = two_versions(dl, path, partition_by="p")
    return sizes_without_bytes(table.optimize.z_order(["id", "v"])), table.version()


@script
def add_columns(dl, path):
    struct = module(dl, "schema").StructType
    alter = two_versions(dl, path).alter
    alter.add_columns(dl.Field("s", struct([dl.Field("a", "integer")]), metadata={"k": "v"}))
    alter.add_columns([dl.Field("s", struct([dl.Field("b", "date")])), dl.Field("id", "long")])


@script
def constraints(dl, path):
    table = two_versions(dl, path)
    table.alter.add_constraint({"positive": "id > 0", "short": "p <> 'long'"})
    with pytest.raises(dl.exceptions.DeltaError):
        table.alter.add_constraint({"small": "id < 3"})
    with pytest.raises(dl.exceptions.DeltaError):
        table.update({"id": "-id"})
    table.alter.drop_constraint("short")
    with pytest.raises(dl.exceptions.DeltaError):
        table.alter.drop_constraint("short")
    table.alter.drop_constraint("short", raise_if_not_exists=False)
    return table.protocol(), table.version()


@script
def properties_and_names(dl, path):
    table = two_versions(dl, path)
    table.alter.set_table_properties(FEED)
    with pytest.raises(dl.exceptions.DeltaError):
        table.alter.set_table_properties({"own": "1"})
    table.alter.set_table_properties({"own": "it's a \\ 1"}, raise_if_not_exists=False)
    table.alter.set_table_name("things")
    table.alter.set_table_description("Some things")
    table.alter.set_column_metadata("v", {"comment": "a value", "unit": "1"})
    with pytest.raises(dl.exceptions.DeltaError):
        table.alter.set_column_metadata("v", {"delta.generationExpression": "p"})
    return table.protocol(), table.version()


@script
def add_feature(dl, path):
    table = two_versions(dl, path)
    with pytest.raises(dl.exceptions.DeltaError):
        table.alter.add_feature(dl.TableFeatures.ChangeDataFeed)
    table.alter.add_feature([dl.TableFeatures.TimestampWithoutTimezone], True)
    table.alter.add_feature(dl.TableFeatures.ChangeDataFeed)
    protocol = table.protocol()
    assert {"timestampNtz", "changeDataFeed"} <= {*protocol.writer_features}
    return protocol[:2], protocol.reader_features


def written(dl, path, name, data, partition):
    (path / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(data.drop_columns("p"), path / name)
    stats = json.dumps({"numRecords": len(data)})
    size = (path / name).stat().st_size
    return module(dl, "transaction").AddAction(name, size, {"p": partition}, 7, True, stats)


@script
def own_files(dl, path):
    schema = dl.Schema.from_arrow(FIRST.schema)
    files = [written(dl, path, "p=x/1.parquet", FIRST, "x")]
    module(dl, "transaction").create_table_with_add_actions(str(path), schema, files, "error", "p")
    more = [written(dl, path, "p=y/2%20.parquet", SECOND, "y")]
    dl.DeltaTable(path).create_write_transaction(more, "append", schema, ["p"])
    last = [written(dl, path, "p=x/3.parquet", SOURCE, "x")]
    dl.DeltaTable(path).create_write_transaction(last, "overwrite", schema, "p", [("p", "=", "x")])


@script
def computed_columns(dl, path):
    table = two_versions(dl, path)
    return rows(table.to_pyarrow_table(columns={"n": ds.field("id") * 2}, filters=[("id", ">", 1)]))


@script
def change_feed_with_a_predicate(dl, path):
    table = two_versions(dl, path, configuration=FEED)
    table.update({"v": "'z'"}, predicate="id IN (2, 4)")
    feed = table.load_cdf(columns=["id", "v", "_change_type"], predicate='"id" / 2 = 2')
    return rows(feed.read_all())


@script
def query_builder(dl, path):
    queries = dl.QueryBuilder().register("t", two_versions(dl, path))
    texts = [
        'SELECT "v", id / 2 AS half FROM t ORDER BY v',
        "SELECT p, count(*), sum(id) AS total FROM t GROUP BY p ORDER BY p DESC",
        "SELECT a.id FROM t a JOIN t b ON a.id = b.id + 3 WHERE a.v LIKE 'it%'",
    ]
    return [pa.table(queries.execute(text).read_all()).to_pydict() for text in texts]


@script
def dataset(dl, path):
    table = two_versions(dl, path, partition_by="p")
    whole, big = table.to_pyarrow_dataset(), ds.field("id") > 3
    large = table.to_pyarrow_dataset([("p", "=", "y")], as_large_types=True)
    root = pyarrow.fs.SubTreeFileSystem(str(path), pyarrow.fs.LocalFileSystem())
    coded = ds.ParquetReadOptions(dictionary_columns=["v"])
    return (
        rows(whole.to_table(columns=["v"], filter=big)),
        (whole.count_rows(), len(whole.files), len([*whole.get_fragments(big)])),
        (large.schema, large.to_table().sort_by("id")),
        rows(table.to_pyarrow_table(filesystem=root, filters=[("p", "=", "x")])),
        table.to_pyarrow_dataset(parquet_read_options=coded).to_table().schema,
    )


@script
def storage_handler(dl, path):
    two_versions(dl, path)
    files = pyarrow.fs.PyFileSystem(module(dl, "fs").DeltaStorageHandler(str(path)))
    pq.write_table(FIRST, "_notes/a.parquet", filesystem=files)
    return pq.read_table("_notes/a.parquet", filesystem=files), files.type_name


def comparable(value):
    if isinstance(value, dict):
        own = {key for key in value if key in OWN or key.endswith("_ms")}
        return {key: type(item) if key in own else comparable(item) for key, item in value.items()}
    return [*map(comparable, value)] if isinstance(value, (list, tuple)) else value


@pytest.mark.parametrize("run", scripts, ids=lambda run: run.__name__)
def test_script(tmp_path, run):
    def outcome(dl):
        path = tmp_path / dl.__name__
        answer = comparable(run(dl, path))
        table = deltalake.DeltaTable(path)
        about = table.metadata()
        return {
            "answer": answer,
            "rows": rows(table.to_pyarrow_table()),
            "schema": json.loads(table.schema().to_json()),
            "about": (about.name, about.description, about.partition_columns, about.configuration),
        }

    assert outcome(lochan) == outcome(deltalake)


@pytest.mark.parametrize(
    "kind",
    [
        pa.uint32(),
        pa.timestamp("ns"),
        pa.timestamp("us", "UTC"),
        pa.decimal128(10, 2),
        pa.large_list(pa.string_view()),
        pa.dictionary(pa.int8(), pa.string()),
        pa.map_(pa.string(), pa.struct([pa.field("a", pa.date64(), False)])),
    ],
    ids=str,
)
def test_schemas_from_arrow_and_back(kind):
    schema = pa.schema([pa.field("a", kind, metadata={"k": "1"})])
    ours, theirs = lochan.Schema.from_arrow(schema), deltalake.Schema.from_arrow(schema)
    assert (ours.to_json(), repr(ours)) == (theirs.to_json(), repr(theirs))
    assert ours.to_arrow() == pa.schema(theirs.to_arrow())
    assert lochan.Field.from_arrow(schema[0]) == ours.fields[0]
    assert type(ours.fields[0].type).from_arrow(kind) == ours.fields[0].type


MODULES = ["", "exceptions", "fs", "query", "schema", "table", "transaction", "warnings", "writer"]
MODULES += ["writer.convert_to", "writer.properties", "writer.writer"]
# Made only by their package, or taking its internal objects.
INTERNAL = {"Metadata", "TableMerger", "DeltaStorageHandler.from_table"}


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, repr(p.default)) for p in found if p.name != "self"]


def public_api(name):
    theirs = module(deltalake, name) if name else deltalake
    listed = getattr(theirs, "__all__", None)
    for key, value in vars(theirs).items():
        is_own = getattr(value, "__module__", None) == theirs.__name__ and key[0] != "_"
        if key in listed if listed else is_own:
            yield key, value


@pytest.mark.parametrize("name", MODULES)
def test_signatures(name):
    ours = module(lochan, name) if name else lochan
    for key, theirs in public_api(name):
        own = getattr(ours, key)
        pairs = {key: (own, theirs)}
        if inspect.isclass(theirs) and not issubclass(theirs, BaseException):
            for member in dir(theirs):
                if member[0] != "_" and f"{key}.{member}" not in INTERNAL:
                    pairs[f"{key}.{member}"] = getattr(own, member, None), getattr(theirs, member)
        for label, (mine, other) in pairs.items():
            if not callable(other) or label in INTERNAL or key == "DataType":
                continue
            assert mine, label
            assert inspect.getdoc(mine), label
            try:
                wanted = parameters(other)
            except ValueError:  # built in, without a signature
                continue
            if key != "TableFeatures":
                assert [p for p in parameters(mine) if p[0] != "executor"] == wanted, label
