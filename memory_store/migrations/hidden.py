"""The rows that are erased, and wait to be deleted."""

SQLITE = "CREATE TABLE hidden (kind TEXT NOT NULL, row_id INTEGER NOT NULL, PRIMARY KEY (kind, row_id)) WITHOUT ROWID;"
POSTGRES = "CREATE TABLE hidden (kind text, row_id bigint, PRIMARY KEY (kind, row_id));"
