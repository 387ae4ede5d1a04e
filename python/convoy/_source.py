"""Where a model comes from."""

from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

from convoy._settings import PathLike

PathOrBytes: TypeAlias = PathLike | bytes | bytearray | memoryview


class Source:
    def __init__(self, given: PathOrBytes) -> None:
        self._path: Path | None = None
        self._contents: bytes | None = None
        if isinstance(given, bytes | bytearray | memoryview):
            self._contents = bytes(given)
        else:
            self._path = Path(given).absolute()  # the first run may come after a change of folder
            self._path.stat()  # raises FileNotFoundError and its like

    def keep_contents(self) -> None:
        """For a model that will be loaded later, when its file may be gone or overwritten."""
        if self._path:
            self._contents = self._path.read_bytes()

    def to_load(self) -> str | bytes:
        """The path as long as it holds this model, since only a path leads to external data."""
        if self._contents is None:
            return str(self._path)
        with suppress(OSError):
            if self._path and self._path.read_bytes() == self._contents:
                return str(self._path)
        return self._contents
