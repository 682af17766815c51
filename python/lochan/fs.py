"""A table's folder as a pyarrow file system."""

from __future__ import annotations

import os
from typing import Any

import pyarrow.fs

from lochan import _checks
from lochan._handle import Place
from lochan._objects import ObjectFolder
from lochan.exceptions import InvalidArgumentError, NotSupportedError

__all__ = ["DeltaStorageHandler"]


def _inside(path: str) -> str:
    return "/".join(part for part in path.split("/") if part not in ("", "."))


class DeltaStorageHandler(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    """For `pyarrow.fs.PyFileSystem`, with paths relative to the table.

    A file that is written to an object store is held in memory until it is closed.
    """

    def __init__(
        self,
        table_uri: str | os.PathLike[str],
        options: dict[str, str] | None = None,
        known_sizes: dict[str, int] | None = None,
    ) -> None:
        """`known_sizes`, by path, save a request to an object store when a file is opened."""
        place = Place.of("table_uri", table_uri, options)
        self._location = place.location if place.location.startswith("/") else place.url
        self._options = dict(place.storage)
        self._known_sizes = {
            _inside(path): _checks.integer("each of known_sizes", size, 0)
            for path, size in _checks.items("known_sizes", known_sizes)
        }
        self._is_local = self._location.startswith("/")
        self._folder: Any = (
            pyarrow.fs.SubTreeFileSystem(self._location, pyarrow.fs.LocalFileSystem())
            if self._is_local
            else ObjectFolder(place, self._known_sizes)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._location, self._options, self._known_sizes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeltaStorageHandler) and (
            (self._location, self._options) == (other._location, other._options)
        )

    def equals(self, other: Any) -> bool:
        """Whether both are on the same folder."""
        return bool(self == other)

    def get_type_name(self) -> str:
        """The name of this kind of file system."""
        return "object-store"

    def delete_root_dir_contents(self) -> None:
        """Deletes all that the table's folder holds."""
        if self._is_local:
            pyarrow.fs.LocalFileSystem().delete_dir_contents(self._location)
        else:
            self._folder.delete_dir_contents("")

    def create_dir(self, path: str, recursive: bool = True) -> None:
        """As `pyarrow.fs.FileSystem.create_dir`. An object store needs no folders."""
        if _inside(path):
            self._folder.create_dir(_inside(path), recursive=recursive)

    def open_output_stream(self, path: str, metadata: dict[str, str] | None = None) -> Any:
        """Opens a file to write, and makes the folders that lead to it."""
        if self._is_local:
            os.makedirs(self._location, exist_ok=True)
        self.create_dir(os.path.dirname(path))
        return self._folder.open_output_stream(_inside(path), compression=None, metadata=metadata)

    def open_append_stream(self, path: str, metadata: dict[str, str]) -> Any:
        """Not supported: the files of a table never change."""
        raise NotSupportedError("the files of a table cannot be appended to")

    def open_input_file(self, path: str) -> Any:
        """Opens a file to read, at any offset."""
        return self._folder.open_input_file(_inside(path))

    open_input_stream = open_input_file

    def get_file_info(self, paths: list[str]) -> Any:
        """The type, size and time of each path."""
        return self._folder.get_file_info([_inside(path) for path in paths])

    def get_file_info_selector(self, selector: Any) -> Any:
        """The same for all that a `FileSelector` chooses."""
        folder = _inside(selector.base_dir)
        if not self._is_local:
            return self._folder.find(folder, selector.recursive, selector.allow_not_found)
        chosen = pyarrow.fs.FileSelector(folder, selector.allow_not_found, selector.recursive)
        return self._folder.get_file_info(chosen)

    def normalize_path(self, path: str) -> str:
        """The path without slashes at its ends."""
        return path.strip("/")

    def copy_file(self, src: str, dst: str) -> None:
        """Copies a file."""
        self._folder.copy_file(_inside(src), _inside(dst))

    def move(self, src: str, dest: str) -> None:
        """Moves a file."""
        self._folder.move(_inside(src), _inside(dest))

    def delete_file(self, path: str) -> None:
        """Deletes a file."""
        self._folder.delete_file(_inside(path))

    def delete_dir(self, path: str) -> None:
        """Deletes a folder with all that it holds, if it is there."""
        self.delete_dir_contents(path, missing_dir_ok=True)
        if self._is_local and self.get_file_info([path])[0].type == pyarrow.fs.FileType.Directory:
            self._folder.delete_dir(_inside(path))

    def delete_dir_contents(
        self, path: str, *, accept_root_dir: bool = False, missing_dir_ok: bool = False
    ) -> None:
        """Deletes all that a folder holds."""
        if _inside(path):
            self._folder.delete_dir_contents(_inside(path), missing_dir_ok=missing_dir_ok)
        elif accept_root_dir:
            self.delete_root_dir_contents()
        else:
            raise InvalidArgumentError(f"the path {path!r} is the whole table")
