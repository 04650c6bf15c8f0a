"""The SQL store: its tables, its format version and its one write lock."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from filelock import FileLock
from sqlalchemy import JSON, Column, Float, Integer, String, Table

from matlore.errors import MatloreError

FORMAT_VERSION = 1
TABLES = sql.MetaData()

about = Table(
    "about",
    TABLES,
    Column("format_version", Integer, nullable=False),
    Column("memory_id", String, nullable=False),
    Column("last_event", Integer, nullable=False),
)
# The truth. `records` and `edges` are what replaying it gives.
events = Table(
    "events",
    TABLES,
    Column("sequence", Integer, primary_key=True, autoincrement=False),
    Column("key", String, unique=True, nullable=False),
    Column("time", Float, nullable=False),
    Column("kind", String, nullable=False),
    Column("record", String, index=True),
    Column("reason", String, nullable=False),
    Column("payload", JSON, nullable=False),
)
records = Table(
    "records",
    TABLES,
    Column("id", String, primary_key=True),
    Column("topic", String, nullable=False),  # The kind, or for a fact its topic.
    Column("engine", String),
    Column("last_event", Integer, nullable=False, index=True),
    Column("body", JSON, nullable=False),
    sql.Index("records_by_topic", "topic", "engine"),
)
edges = Table(
    "edges",
    TABLES,
    Column("source", String, primary_key=True),
    Column("target", String, primary_key=True),
    Column("kind", String, primary_key=True),
    Column("weight", Float, nullable=False),
)
runs = Table(
    "runs",
    TABLES,
    Column("id", String, primary_key=True),
    Column("submitted", Float, nullable=False, index=True),
    Column("status", String, nullable=False, index=True),
    Column("lease_until", Float, nullable=False),
    Column("request", JSON, nullable=False),
    Column("result", JSON, nullable=False),
)


class Database:
    def __init__(self, home: Path) -> None:
        self.home = home
        path = home / "memory.sqlite"
        self._engine = sql.create_engine(
            sql.URL.create("sqlite", database=str(path)), connect_args={"timeout": 60}, poolclass=sql.NullPool
        )
        try:
            home.mkdir(parents=True, exist_ok=True)
            with FileLock(home / "memory.lock"), self._engine.begin() as connection:
                self.memory_id = self._open(connection, path)
        except (OSError, sql.exc.DBAPIError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.orig
            raise MatloreError(
                f"Cannot open the memory {path}: {cause}. Restore it, or point MATLORE_HOME at a writable folder."
            ) from None

    @staticmethod
    def _open(connection: sql.Connection, path: Path) -> str:
        row = connection.execute(about.select()).first() if sql.inspect(connection).has_table("about") else None
        if row and row.format_version > FORMAT_VERSION:
            raise MatloreError(f"{path} was written by a newer matlore, and is left untouched. Upgrade matlore.")
        if row:
            return str(row.memory_id)
        TABLES.create_all(connection)
        memory_id = secrets.token_hex(8)
        connection.execute(about.insert().values(format_version=FORMAT_VERSION, memory_id=memory_id, last_event=0))
        return memory_id

    def reading(self) -> sql.Connection:
        return self._engine.connect()

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """One transaction. Writers take turns, so the order of events is the order of commits."""
        try:
            with self._engine.begin() as connection:
                connection.execute(about.update().values(last_event=about.c.last_event))
                yield connection
        except sql.exc.OperationalError as error:
            raise MatloreError(
                f"Cannot write to the memory in {self.home}: {error.orig}. Check its permissions and the free space."
            ) from None
