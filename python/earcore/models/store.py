"""The answer store: every reply of every back end, saved as it arrives. See docs/runs.md."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from earcore.core.errors import StoreError, explaining, first_line
from earcore.core.progress import tell
from earcore.models.protocol import Replies, Reply

FORMAT = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE replies (
        key BLOB PRIMARY KEY, text TEXT, stop TEXT, logprobs TEXT,
        input_tokens INTEGER, output_tokens INTEGER, cost REAL, served TEXT, note TEXT
    );
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_PUT = """
    INSERT INTO replies VALUES (?,?,?,?,?,?,?,?,?) ON CONFLICT (key) DO UPDATE SET
        text = excluded.text, stop = excluded.stop, logprobs = excluded.logprobs,
        input_tokens = excluded.input_tokens, output_tokens = excluded.output_tokens,
        cost = excluded.cost, served = excluded.served, note = excluded.note
    WHERE is_blank(replies.text, replies.stop)
"""


def cache_folder() -> Path:
    return Path(os.environ.get("EARCORE_CACHE") or user_cache_path("earcore")).expanduser()


def digest(data: object) -> bytes:
    return hashlib.blake2b(json.dumps(data, sort_keys=True).encode(), digest_size=16).digest()


def reply_key(identity: bytes, repeat: int, prompt: str) -> bytes:
    """`identity` is the `digest` of all else that determines the reply."""
    text = f"{repeat}\n{prompt}".encode()
    return hashlib.blake2b(identity + text, digest_size=16).digest()


@contextmanager
def holding(name: str) -> Iterator[None]:
    """Keep other processes that share the cache from doing the named work at the same time."""
    lock = FileLock(cache_folder() / "locks" / name)
    with explaining(f"cannot write in {cache_folder()}", OSError, raising=StoreError):
        try:
            lock.acquire(timeout=3)
        except Timeout:
            tell("Waiting for another earcore process that is using the same cache.")
            lock.acquire()
    try:
        yield
    finally:
        # filelock checks that the file it locked still exists. Windows removes it on release.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


class Store:
    def __init__(self, is_kept: bool) -> None:
        """A store that is not kept is a temporary database, which ends with the command."""
        self._path = cache_folder() / "answers.sqlite" if is_kept else ""
        with holding("store") if is_kept else nullcontext(), self._explaining():
            self._db = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        self._db.create_function("is_blank", 2, lambda text, stop: Reply(text, stop).is_blank)
        ((version,),) = self._run("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(f"{self._path} was written by a newer earcore; upgrade to open it")
        # A commit then survives any crash of the process, and costs no wait for the disk.
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        for statement in _SCHEMA.split(";") if version == 0 else ():
            self._run(statement)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Reply]:
        """The replies that are stored, among at most some thousands of keys."""
        rows = self._run(f"SELECT * FROM replies WHERE key IN ({','.join('?' * len(keys))})", keys)
        return {
            key: Reply(text, stop, logprobs and json.loads(logprobs), *usage)
            for key, text, stop, logprobs, *usage in rows
        }

    def put(self, replies: Replies) -> None:
        """The first reply under a key stays unless it is blank, so that all its users agree."""
        rows = [
            (key, text, stop, logprobs and json.dumps(logprobs), *usage)
            for key, (text, stop, logprobs, *usage) in replies
        ]
        if not rows:
            return
        with self._explaining(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany(_PUT, rows)

    def close(self) -> None:
        self._db.close()

    def _run(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._explaining():
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            is_disk = error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR"))
            advice = "The disk may be full. Saved replies are safe: make room"
            raise StoreError(
                f"cannot use the answer store {self._path}: {first_line(error)}. "
                f"{advice if is_disk else 'Fix it'}, or set EARCORE_CACHE to another folder, and "
                "repeat the command"
            ) from error
