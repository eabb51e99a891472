"""Quotations, and links between facts in place of the column `replaces`."""

_TABLES = """
    ALTER TABLE facts ADD COLUMN quotations TEXT NOT NULL DEFAULT '[]';  -- as JSON
    ALTER TABLE facts ADD COLUMN unlinked {boolean} NOT NULL DEFAULT FALSE;  -- it waits to be compared
    CREATE INDEX facts_unlinked ON facts (channel_id, time) WHERE unlinked;

    -- The fact `by_id` replaces, repeats or closes the fact `fact_id`. A link has a row for each message that `by_id`
    -- rests on, and goes with any one of them. It outlives `by_id` while those messages wait to be read again.
    CREATE TABLE fact_links (
        fact_id {integer} NOT NULL REFERENCES facts ON DELETE CASCADE,
        by_id {integer} NOT NULL,
        message_id {integer} NOT NULL REFERENCES messages ON DELETE CASCADE,
        channel_id {integer} NOT NULL,  -- of that message
        kind TEXT NOT NULL,
        PRIMARY KEY (fact_id, by_id, message_id)
    );
    CREATE INDEX fact_links_by_successor ON fact_links (by_id);
    CREATE INDEX fact_links_by_message ON fact_links (message_id);

    -- A message that only restated a fact came after it, and the fact does not rest on it.
    WITH RECURSIVE history (fact_id, by_id) AS (
        SELECT replaces, id FROM facts WHERE replaces IS NOT NULL
        UNION SELECT f.replaces, by_id FROM history JOIN facts f ON f.id = fact_id WHERE f.replaces IS NOT NULL
    )
    INSERT INTO fact_links
        SELECT earlier.id, later.id, m.id, m.channel_id, CASE later.kind WHEN 'done' THEN 'closes' ELSE 'replaces' END
        FROM history h JOIN facts earlier ON earlier.id = h.fact_id JOIN facts later ON later.id = h.by_id
            JOIN fact_sources s ON s.fact_id = later.id JOIN messages m ON m.id = s.message_id
        WHERE earlier.kind != 'done' AND (m.time <= later.time OR m.id = later.message_id);
"""

_TRIGGERS = {
    # Facts that were hidden as repetitions may repeat one another, so they are compared again.
    "fact_link_erased AFTER DELETE ON fact_links": """
        DELETE FROM fact_links WHERE fact_id = old.fact_id AND by_id = old.by_id;
        UPDATE facts SET unlinked = TRUE WHERE id = old.fact_id AND old.kind = 'repeats' AND NOT unlinked;""",
    "repeated_fact_erased AFTER DELETE ON facts": "DELETE FROM fact_links WHERE by_id = old.id AND kind = 'repeats';",
}

SQLITE = f"""{_TABLES.format(integer="INTEGER", boolean="INTEGER")}
    DROP INDEX facts_by_predecessor;
    ALTER TABLE facts DROP COLUMN replaces;
""" + "".join(f"CREATE TRIGGER {event} BEGIN {action} END;\n" for event, action in _TRIGGERS.items())

POSTGRES = f"""{_TABLES.format(integer="bigint", boolean="boolean")}
    ALTER TABLE facts DROP COLUMN replaces;
""" + "".join(
    f"""CREATE FUNCTION {event.split()[0]}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action} RETURN old; END $$;
        CREATE TRIGGER {event} FOR EACH ROW EXECUTE FUNCTION {event.split()[0]}();"""
    for event, action in _TRIGGERS.items()
)
