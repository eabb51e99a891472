"""A migration must be written for both databases."""

import re
from collections import defaultdict

import pytest

from memory_store.opening import open_store
from tests.doubles import postgres
from tests.doubles.stored import execute

STORED_AS = {
    **dict.fromkeys(("int4", "int8", "bool"), "INTEGER"),
    "float8": "REAL",
    "text": "TEXT",
    "halfvec": "BLOB",
    "tsvector": "",
}


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_both_databases_have_the_same_tables_and_columns(database, tmp_path):
    """In the same order too, since some of the shared SQL names no columns."""
    async with open_store(tmp_path / "memory.db"):
        sql = """SELECT t.name, t.type, c.name, c.type, c."notnull" OR c.pk
                 FROM pragma_table_list t, pragma_table_info(t.name) c
                 WHERE t.type != 'shadow' AND t.name NOT GLOB 'sqlite_*' ORDER BY c.cid"""
        in_file = defaultdict(list)
        for table, kind, name, type_, required in execute(tmp_path / "memory.db", sql):
            if kind == "virtual":  # FTS5 lists neither its rowid nor constraints
                in_file[table].append(("rowid", "INTEGER", True))
            in_file[table].append((name, type_, bool(required) or kind == "virtual"))
    sql = """SELECT table_name, column_name, udt_name, is_nullable = 'NO' FROM information_schema.columns
             WHERE table_schema = 'public' AND table_name !~ '^procrastinate_' ORDER BY ordinal_position"""
    on_server = defaultdict(list)
    for table, name, type_, required in postgres.execute(database, sql):
        on_server[table].append((name, STORED_AS.get(type_, type_), required))
    del in_file["_sqlite_migrations"], on_server["lorebot_migrations"], on_server["file_chunks"]
    assert on_server == in_file and "messages" in on_server


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_both_databases_have_the_same_triggers(database, tmp_path):
    async with open_store(tmp_path / "memory.db"):
        rows = execute(tmp_path / "memory.db", "SELECT sql FROM sqlite_master WHERE type = 'trigger'")
    in_file = {effect for (sql,) in rows for effect in effects(sql)}
    sql = """SELECT split_part(pg_get_triggerdef(t.oid), 'EXECUTE FUNCTION', 1) || prosrc
             FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
             WHERE NOT tgisinternal AND tgname !~ '^procrastinate_'"""
    on_server = {effect for (trigger,) in postgres.execute(database, sql) for effect in effects(trigger)}
    # An FTS5 table can have no foreign key, so SQLite has a trigger where PostgreSQL has a cascade.
    sql = """SELECT confrelid::regclass::text, conrelid::regclass::text FROM pg_constraint
             WHERE confdeltype = 'c' AND conrelid::regclass::text ~ '_terms$'"""
    for table, index in postgres.execute(database, sql):
        on_server.add(("AFTER", "DELETE", table, "true", f"DELETE FROM {index} WHERE rowid = old.id"))
    assert on_server == in_file and len(in_file) > 10


def effects(trigger):
    """Yield the timing, event, table, condition and statement of all that a trigger of either database does."""
    pattern = r"CREATE TRIGGER \w+ (\w+) (.+?) ON (?:public\.)?(\w+) (?:FOR EACH ROW )?(?:WHEN (.+?) )?BEGIN (.+); END"
    timing, events, table, condition, body = re.fullmatch(pattern, " ".join(trigger.split())).groups("true")
    for event in events.split(" OR "):
        row = "old" if event == "DELETE" else "new"
        for statement in body.removesuffix("; RETURN old").split("; "):
            for_event = re.sub(r"coalesce\(new\.(\w+), old\.\1\)", rf"{row}.\1", statement)
            yield timing, event, table, condition.strip("()"), for_event
