"""The team's data: loading tables, knowing their values, and running guarded queries."""
