"""Readers that turn each file format into blocks. They run in a child process, and import libraries lazily."""
