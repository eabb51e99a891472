"""Getting an answer to its asker: its posts, sources and offers."""
