"""What is particular to SQLite: its file, its schema, and their maintenance."""
