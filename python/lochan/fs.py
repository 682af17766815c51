"""A table's folder as a pyarrow file system."""

from __future__ import annotations

import os
from typing import Any

import pyarrow.fs

from lochan._handle import Place
from lochan.exceptions import NotSupportedError

__all__ = ["DeltaStorageHandler"]


class DeltaStorageHandler(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    """For `pyarrow.fs.PyFileSystem`, with paths relative to the table. Only for local tables."""

    def __init__(
        self,
        table_uri: str | os.PathLike[str],
        options: dict[str, str] | None = None,
        known_sizes: dict[str, int] | None = None,
    ) -> None:
        """`known_sizes` would save requests to an object store, and there are none."""
        location = Place.of("table_uri", table_uri, options).location
        if not location.startswith("/"):
            raise NotSupportedError("DeltaStorageHandler is only for local tables; use pyarrow.fs")
        self._folder = pyarrow.fs.SubTreeFileSystem(location, pyarrow.fs.LocalFileSystem())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeltaStorageHandler) and bool(self._folder == other._folder)

    def equals(self, other: Any) -> bool:
        """Whether both are on the same folder."""
        return bool(self == other)

    def get_type_name(self) -> str:
        """The name of this kind of file system."""
        return "object-store"

    def delete_root_dir_contents(self) -> None:
        """Deletes all that the table's folder holds."""
        pyarrow.fs.LocalFileSystem().delete_dir_contents(self._folder.base_path)

    def create_dir(self, path: str, recursive: bool = True) -> None:
        """As `pyarrow.fs.FileSystem.create_dir`."""
        self._folder.create_dir(path, recursive=recursive)

    def open_output_stream(self, path: str, metadata: dict[str, str] | None = None) -> Any:
        """Opens a file to write, and makes the folders that lead to it."""
        self._folder.create_dir(os.path.dirname(path))
        return self._folder.open_output_stream(path, compression=None, metadata=metadata)

    def open_append_stream(self, path: str, metadata: dict[str, str]) -> Any:
        """Not supported: the files of a table never change."""
        raise NotSupportedError("the files of a table cannot be appended to")

    def open_input_file(self, path: str) -> Any:
        """Opens a file to read, at any offset."""
        return self._folder.open_input_file(path)

    open_input_stream = open_input_file

    def get_file_info(self, paths: list[str]) -> Any:
        """The type, size and time of each path."""
        return self._folder.get_file_info(paths)

    def get_file_info_selector(self, selector: Any) -> Any:
        """The same for all that a `FileSelector` chooses."""
        return self._folder.get_file_info(selector)

    def normalize_path(self, path: str) -> str:
        """The path without slashes at its ends."""
        return path.strip("/")

    def copy_file(self, src: str, dst: str) -> None:
        """Copies a file."""
        self._folder.copy_file(src, dst)

    def move(self, src: str, dest: str) -> None:
        """Moves a file."""
        self._folder.move(src, dest)

    def delete_file(self, path: str) -> None:
        """Deletes a file."""
        self._folder.delete_file(path)

    def delete_dir(self, path: str) -> None:
        """Deletes a folder with all that it holds."""
        self._folder.delete_dir(path)

    def delete_dir_contents(
        self, path: str, *, accept_root_dir: bool = False, missing_dir_ok: bool = False
    ) -> None:
        """Deletes all that a folder holds."""
        if accept_root_dir and not path.strip("/"):
            self.delete_root_dir_contents()
        else:
            self._folder.delete_dir_contents(path, missing_dir_ok=missing_dir_ok)
