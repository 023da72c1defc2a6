"""Empty databases within one DuckDB, which cost a thirtieth of what starting it does."""

from itertools import count

import duckdb


class SharedDuckDB:
    def __init__(self):
        self.instance = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        self.numbers = count()

    def connect(self, config=None):
        return Database(self.instance.cursor(), f"database_{next(self.numbers)}")


class Database:
    """Stands for a connection."""

    def __init__(self, cursor, name):
        self.cursor, self.name = cursor, name
        cursor.execute(f"attach ':memory:' as {name}; use {name}")

    def __getattr__(self, attribute):
        return getattr(self.cursor, attribute)

    def close(self):
        self.cursor.execute(f"use memory; detach {self.name}")
        self.cursor.close()
