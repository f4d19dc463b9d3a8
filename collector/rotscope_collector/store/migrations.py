"""The store's format, as the steps that lead to it. Add a step; never change one.

Only what cannot be rebuilt is here. The derived tables are made by `derived.py`. The format also
covers how rows are recognised: the cuts, a record's digest, run ids and the keys of alerts.
"""

from __future__ import annotations

from collections.abc import Callable

from duckdb import DuckDBPyConnection


def _first_format(connection: DuckDBPyConnection) -> None:
    connection.execute(
        """
        CREATE TABLE rotscope_meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

        CREATE TABLE pieces (
            id BIGINT NOT NULL,
            digest BLOB NOT NULL,  -- the first 16 bytes of its SHA-256
            data BLOB NOT NULL USING COMPRESSION zstd
        );

        -- A file is its pieces, joined. For a span or a log, the first piece is an OTLP request
        -- that holds its resource and scope, and the rest, joined, are its own protobuf message.
        CREATE TABLE records (
            seq BIGINT NOT NULL,  -- the order of arrival
            kind VARCHAR NOT NULL,  -- traces, logs or file
            digest BLOB NOT NULL,
            span_key BLOB,  -- a digest of the trace id and span id
            name VARCHAR,  -- the file that it was imported from
            received_at DOUBLE NOT NULL,  -- Unix seconds
            size BIGINT NOT NULL,
            pieces BLOB NOT NULL USING COMPRESSION zstd  -- ids, as little-endian 64-bit integers
        );

        CREATE TABLE aliases (alias VARCHAR NOT NULL, run_id VARCHAR NOT NULL);
        CREATE TABLE alerted (key UBIGINT NOT NULL, run_id VARCHAR NOT NULL);
        CREATE TABLE outbox (
            key UBIGINT NOT NULL,
            run_id VARCHAR NOT NULL,
            created_at DOUBLE NOT NULL,
            payload BLOB NOT NULL
        );
        """
    )


def _second_format(connection: DuckDBPyConnection) -> None:
    """What users and the judge say of runs. A run's id may be an alias, or of a run in a file."""
    connection.execute(
        """
        CREATE TABLE outcomes (
            run_id VARCHAR NOT NULL,
            passed BOOLEAN,
            score DOUBLE,
            attributes VARCHAR NOT NULL  -- a JSON object, laid over the trace's own
        );

        -- As the outbox, for findings that wait to be sent over OTLP.
        CREATE TABLE exports (
            key UBIGINT NOT NULL,
            run_id VARCHAR NOT NULL,
            created_at DOUBLE NOT NULL,
            payload BLOB NOT NULL
        );

        -- With no run, it mutes every finding that has the fingerprint.
        CREATE TABLE dismissals (
            run_id VARCHAR,
            fingerprint VARCHAR NOT NULL,
            kind VARCHAR NOT NULL,
            turn INTEGER,
            locator VARCHAR NOT NULL,  -- of that turn, whose number late spans may change
            title VARCHAR NOT NULL,
            reason VARCHAR NOT NULL,
            created_at DOUBLE NOT NULL
        );

        CREATE TABLE reviews (
            run_id VARCHAR NOT NULL,
            turns INTEGER NOT NULL,  -- that the run had when the judge was last asked to the end
            created_at DOUBLE NOT NULL,
            review BLOB NOT NULL  -- a Review, as JSON
        );
        """
    )


MIGRATIONS: list[Callable[[DuckDBPyConnection], None]] = [_first_format, _second_format]
