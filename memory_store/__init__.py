"""Everything that lorebot keeps: schema, queries, search indexes and erasure. Internal to lorebot."""
