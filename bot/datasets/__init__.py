"""Data sources: loading tables, profiling their values, and running read-only queries."""
