"""Offers: the schedules and tool calls that wait for their asker's button."""

_SOURCES = {
    "message_id": "messages",
    "summary_id": "summaries",
    "fact_id": "facts",
    "item_id": "items",
    "passage_id": "passages",
}


def _tables(integer: str, real: str) -> str:
    sources = (f"{column} {integer} REFERENCES {table} ON DELETE CASCADE" for column, table in _SOURCES.items())
    indexes = (f"CREATE INDEX offer_sources_by_{each} ON offer_sources ({each});" for each in ("offer_id", *_SOURCES))
    return f"""
        CREATE TABLE offers (
            id TEXT PRIMARY KEY,  -- a random number, so that an old button never names a new offer
            question_id {integer} NOT NULL REFERENCES questions ON DELETE CASCADE,
            asker_id {integer} NOT NULL REFERENCES members ON DELETE CASCADE,
            platform TEXT NOT NULL,  -- on which it was shown
            kind TEXT NOT NULL,
            details TEXT NOT NULL,  -- as JSON
            unkept_text TEXT,  -- of its question, if no stored message has it
            channels TEXT NOT NULL,  -- that its sources come from, as JSON
            expires {real} NOT NULL,
            state TEXT NOT NULL,  -- offered; a call is then approved, and then started
            receipts TEXT NOT NULL,  -- of what its answer had sent out before, as JSON
            result TEXT
        );
        CREATE INDEX offers_by_question ON offers (question_id);
        CREATE INDEX offers_by_asker ON offers (asker_id);

        -- The rows that an offer was written from. It goes with any one of them.
        CREATE TABLE offer_sources (offer_id TEXT NOT NULL REFERENCES offers ON DELETE CASCADE, {", ".join(sources)});
        {" ".join(indexes)}

        -- The tools that have run after approval, one name to a line. This outlasts their offers.
        ALTER TABLE questions ADD COLUMN ran TEXT NOT NULL DEFAULT '';

        DELETE FROM schedules WHERE paused = 'offered';
    """


SQLITE = f"""
    {_tables("INTEGER", "REAL")}
    CREATE TRIGGER offer_source_erased AFTER DELETE ON offer_sources BEGIN
        DELETE FROM offers WHERE id = old.offer_id;
    END;
    DROP TRIGGER question_attempted;
"""

POSTGRES = f"""
    {_tables("bigint", "float8")}
    CREATE FUNCTION offer_source_erased() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN DELETE FROM offers WHERE id = old.offer_id; RETURN old; END $$;
    CREATE TRIGGER offer_source_erased AFTER DELETE ON offer_sources
        FOR EACH ROW WHEN (true) EXECUTE FUNCTION offer_source_erased();
    DROP FUNCTION question_attempted CASCADE;
"""
