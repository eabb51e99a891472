"""The later migrations, each with its SQL for both databases. They are append-only: a released one is never edited.

The first ones are in `sqlite/schema.py` and `postgres/schema.py`, which apply these after their own.
"""

from memory_store.migrations import (
    audit,
    cache_usage,
    choices,
    descent,
    dialogues,
    erasure_log,
    facts,
    former_ids,
    hidden,
    keywords,
    notes,
    offers,
    schedule_intervals,
    schedule_queries,
    schedule_sources,
    tokens,
    withdrawals,
)

MIGRATIONS = {
    "m016_dialogues": dialogues,
    "m017_descent": descent,
    "m018_facts": facts,
    "m019_offers": offers,
    "m020_cache_usage": cache_usage,
    "m021_former_ids": former_ids,
    "m023_erasure_log": erasure_log,
    "m024_audit": audit,
    "m025_schedule_sources": schedule_sources,
    "m026_withdrawals": withdrawals,
    "m027_notes": notes,
    "m028_schedule_queries": schedule_queries,
    "m029_keywords": keywords,
    "m030_choices": choices,
    "m031_schedule_intervals": schedule_intervals,
    "m032_tokens": tokens,
    "m033_hidden": hidden,
}
# What some of them do in Python, after their SQL.
REWRITES = {"m029_keywords": keywords.rewrite}
