"""What is different on PostgreSQL. The queries themselves are shared."""
