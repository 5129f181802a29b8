"""Replies kept on disk, so that a rerun need not ask again. SQLite keeps it whole after a kill."""

import hashlib
import math
import sqlite3
import time
import zlib
from pathlib import Path
from typing import Any

from semtype.core.errors import SemtypeError
from semtype.core.outputs import PathLike


class Cache:
    """Text by request. A request is stored only as its hash. With no path, nothing is kept."""

    def __init__(self, path: PathLike | None = None, max_age_s: float = math.inf) -> None:
        self._path = path
        self._untouched = path is not None and not Path(path).exists()
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path or "", timeout=60, isolation_level=None)
        except sqlite3.Error as error:
            raise self._failure(error) from error
        try:
            self._run("CREATE TABLE IF NOT EXISTS replies (request PRIMARY KEY, stored, reply)")
            self._run("DELETE FROM replies WHERE stored <= ?", time.time() - max_age_s)
        except SemtypeError:
            self._database.close()
            raise

    def __contains__(self, request: str) -> bool:
        return bool(self._run("SELECT 1 FROM replies WHERE request = ?", _digest(request)))

    def get(self, request: str) -> str | None:
        row = self._run("SELECT reply FROM replies WHERE request = ?", _digest(request))
        return zlib.decompress(row[0]).decode() if row else None

    def put(self, request: str, reply: str) -> None:
        values = _digest(request), time.time(), zlib.compress(reply.encode())
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", *values)
        self._untouched = False

    def close(self) -> None:
        """Close the file, and remove it if this made it and put nothing in."""
        self._database.close()
        if self._path is not None and self._untouched:
            Path(self._path).unlink(missing_ok=True)

    def _run(self, statement: str, *values: object) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.Error) -> SemtypeError:
        return SemtypeError(f"Cannot keep replies in {self._path}: {error}.")


def _digest(request: str) -> bytes:
    return hashlib.sha256(request.encode()).digest()
