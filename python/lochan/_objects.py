"""A table's folder in an object store, with the methods that a pyarrow file system has."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Mapping
from typing import Any

import pyarrow
from pyarrow.fs import FileInfo, FileType

from lochan import _native
from lochan._handle import Place
from lochan.exceptions import NotSupportedError


class _Download(io.RawIOBase):
    def __init__(self, folder: ObjectFolder, path: str, size: int) -> None:
        self._folder, self._path, self._size, self._offset = folder, path, size, 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += (0, self._offset, self._size)[whence]
        if offset < 0:
            raise OSError(f"cannot seek before the start of {self._path!r}")
        self._offset = offset
        return offset

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._size - self._offset, 0)
        size = left if size is None or size < 0 else min(size, left)
        if not size:
            return b""
        data = _native.file_read(*self._folder.handles(), self._path, self._offset, size)
        self._offset += size
        return data


class _Upload(io.BytesIO):
    def __init__(self, folder: ObjectFolder, path: str) -> None:
        self._folder, self._path = folder, path

    def close(self) -> None:
        if not self.closed:
            data = self.getvalue()
            super().close()
            _native.file_put(*self._folder.handles(), self._path, data)


def _info(path: str, found: _native.FileInfo | None) -> Any:
    if found is None:
        return FileInfo(path, FileType.NotFound)
    _, size, modified, is_folder = found
    if is_folder:
        return FileInfo(path, FileType.Directory)
    return FileInfo(path, FileType.File, size=size, mtime_ns=modified * 1000)


class ObjectFolder:
    """A folder exists as long as there is an object in it."""

    def __init__(self, place: Place, known_sizes: Mapping[str, int]) -> None:
        self._place, self._known_sizes = place, known_sizes

    def handles(self) -> tuple[_native.Connection, _native.Table]:
        return self._place.connect(calls_back=False), self._place.table

    def get_file_info(self, paths: list[str]) -> list[Any]:
        return [_info(path, _native.file_stat(*self.handles(), path)) for path in paths]

    def find(self, folder: str, recursive: bool, allow_not_found: bool) -> Any:
        found = _native.file_list(*self.handles(), folder, recursive)
        if not found and folder and not allow_not_found:
            raise FileNotFoundError(f"there is no folder {folder!r} in {self._place.location!r}")
        return [_info(posixpath.join(folder, one[0].decode()), one) for one in found]

    def open_input_file(self, path: str) -> Any:
        size = self._known_sizes[path] if path in self._known_sizes else self._size(path)
        return pyarrow.PythonFile(_Download(self, path, size), "r")

    def open_output_stream(self, path: str, compression: None, metadata: Any) -> Any:
        if metadata:
            raise NotSupportedError("metadata for an object is not supported")
        return pyarrow.PythonFile(_Upload(self, path), "w")

    def create_dir(self, path: str, recursive: bool = True) -> None:
        pass

    def copy_file(self, source: str, target: str) -> None:
        data = _Download(self, source, self._size(source)).read()
        _native.file_put(*self.handles(), target, data)

    def move(self, source: str, target: str) -> None:
        self.copy_file(source, target)
        if source != target:
            _native.file_remove(*self.handles(), source)

    def delete_file(self, path: str) -> None:
        self._size(path)
        _native.file_remove(*self.handles(), path)

    def delete_dir_contents(self, path: str, missing_dir_ok: bool = False) -> None:
        for info in self.find(path, True, missing_dir_ok):
            _native.file_remove(*self.handles(), info.path)

    def _size(self, path: str) -> int:
        found = _native.file_stat(*self.handles(), path)
        if found is None or found[3]:
            raise FileNotFoundError(f"there is no file {path!r} in {self._place.location!r}")
        return found[1]
