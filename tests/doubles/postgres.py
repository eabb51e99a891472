"""Stores on the PostgreSQL server that `.ci/with-databases` starts. Each stands in for the file of one folder."""

import asyncio
import functools
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg

from memory_store.opening import open_store
from memory_store.records import PostgresUrl

SERVER = os.environ.get("TEST_POSTGRES_URL")


def execute(url, sql, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else None


def url_of(name):
    return f"{SERVER.rpartition('/')[0]}/{name}"


def create(template="template0"):
    name = f"lore_{uuid.uuid4().hex}"
    execute(SERVER, f"CREATE DATABASE {name} TEMPLATE {template}")
    return url_of(name)


def drop(url):
    execute(SERVER, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@functools.cache
def _template():
    async def migrate():
        async with open_store(PostgresUrl(url)):
            pass

    url = create()
    with ThreadPoolExecutor() as thread:  # the caller may be within an event loop
        thread.submit(asyncio.run, migrate()).result()
    return url.rpartition("/")[2]


class Databases:
    """While `made` is not None, the tests' stores are on the server."""

    made = None

    def of(self, folder):
        if self.made is None:
            return str(folder / "memory.db")
        if folder not in self.made:
            self.made[folder] = create(_template())
        return self.made[folder]

    def holds(self, folder, text):
        """In any row. What dead rows keep is beyond a test."""
        if not self.made or folder not in self.made:
            return False
        with psycopg.connect(self.made[folder]) as db:
            tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
            rows = " UNION ALL ".join(f"SELECT t::text AS row FROM {table} t" for (table,) in tables)
            sql = f"SELECT 1 FROM ({rows}) every WHERE strpos(row, %s) > 0 OR strpos(row, %s) > 0"
            return bool(db.execute(sql, [text, text.encode().hex()]).fetchall())


databases = Databases()
