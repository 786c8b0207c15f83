"""Copies what is readable of a bag file that a power cut left unfinished."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import Writer


def salvage(source: Path, target: Path) -> int:
    """Returns the number of messages saved."""
    return (_salvage_mcap if source.suffix == ".mcap" else _salvage_sqlite)(source, target)


def _salvage_mcap(source: Path, target: Path) -> int:
    schemas, channels, count = {0: 0}, {}, 0
    with source.open("rb") as damaged, target.open("wb") as whole:
        writer = Writer(whole)
        writer.start("ros2")
        with suppress(Exception):  # The parser stops wherever the file does.
            for record in StreamReader(damaged).records:
                if isinstance(record, records.Schema) and record.id not in schemas:
                    schemas[record.id] = writer.register_schema(
                        record.name, record.encoding, record.data
                    )
                elif isinstance(record, records.Channel) and record.id not in channels:
                    channels[record.id] = writer.register_channel(
                        record.topic,
                        record.message_encoding,
                        schemas[record.schema_id],
                        record.metadata,
                    )
                elif isinstance(record, records.Message):
                    channel = channels[record.channel_id]
                    writer.add_message(channel, record.log_time, record.data, record.publish_time)
                    count += 1
        writer.finish()
    return count


def _salvage_sqlite(source: Path, target: Path) -> int:
    uri, count = f"{source.resolve().as_uri()}?immutable=1", 0
    with (
        closing(sqlite3.connect(uri, uri=True)) as damaged,
        closing(sqlite3.connect(target)) as whole,
    ):
        with suppress(sqlite3.Error):
            # Without this, SQLite refuses any file that is shorter than its header says.
            damaged.execute("PRAGMA writable_schema = ON")
            tables = dict(
                damaged.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
            )
            for table in ("schema", "topics", "message_definitions", "messages"):
                if table in tables:
                    whole.execute(tables[table])
                    with suppress(sqlite3.Error):
                        for row in damaged.execute(f"SELECT * FROM {table}"):
                            whole.execute(
                                f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row
                            )
                            count += table == "messages"
        whole.commit()
    return count
