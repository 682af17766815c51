"""`DeltaStorageHandler` is the same file system on every store, and on a local disk."""

import pickle

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector, FileType, PyFileSystem

import lochan
from lochan.fs import DeltaStorageHandler
from lochan.transaction import AddAction, create_table_with_add_actions

DATA = pa.table({"id": range(100)})


def use_as_a_file_system(uri, options):
    files = PyFileSystem(pickle.loads(pickle.dumps(DeltaStorageHandler(uri, options))))

    def names(folder, **how):
        return sorted(info.path for info in files.get_file_info(FileSelector(folder, **how)))

    pq.write_table(DATA, "a b%20.parquet", filesystem=files)
    files.copy_file("a b%20.parquet", "copy")
    files.create_dir("in/deep")
    files.move("copy", "in/deep/moved")
    assert pq.read_table("in/deep/moved", filesystem=files) == DATA
    assert (names(""), names("/in/")) == (["a b%20.parquet", "in"], ["in/deep"])
    assert "in/deep/moved" in names("in", recursive=True)
    file, folder, gone = files.get_file_info(["a b%20.parquet", "in", "copy"])
    assert (folder.type, gone.type) == (FileType.Directory, FileType.NotFound)
    for use in (files.open_input_file, files.delete_file, names):
        with pytest.raises(FileNotFoundError):
            use("copy")
    files.delete_dir("in")
    files.delete_dir("in")
    assert names("in", recursive=True, allow_not_found=True) == []

    action = AddAction(file.path, file.size, {}, file.mtime_ns // 10**6, True, "")
    create_table_with_add_actions(uri, DATA.schema, [action], storage_options=options)
    table = lochan.DeltaTable(uri, storage_options=options)
    assert table.to_pyarrow_table() == table.to_pyarrow_table(filesystem=files) == DATA
    assert table.to_pyarrow_dataset(parquet_read_options=ds.ParquetReadOptions()).to_table() == DATA
    with pytest.raises(ValueError, match="whole table"):
        files.handler.delete_dir("/")
    files.delete_dir_contents("", accept_root_dir=True)
    assert not lochan.DeltaTable.is_deltatable(uri, options)


def test_on_a_disk(tmp_path):
    use_as_a_file_system(tmp_path / "new", None)


def test_on_a_store(store, name):
    use_as_a_file_system(f"{store.root}/{name}", store.options)


def test_a_path_stays_inside_the_table(s3, name):
    with pytest.raises(ValueError, match="inside the table"):
        DeltaStorageHandler(f"{s3.root}/{name}", s3.options).open_input_file("a/../../b")
