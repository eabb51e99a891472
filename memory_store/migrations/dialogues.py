"""Fresh starts, and the summaries of a conversation's oldest turns."""

SQLITE = """
    ALTER TABLE questions ADD COLUMN closes INTEGER NOT NULL DEFAULT 0;  -- its asker then made a fresh start
    CREATE INDEX questions_closing ON questions (asker_id, time) WHERE closes;

    -- A summary of level -1 is outside the tree. It covers a conversation's oldest turns: those that it was written
    -- from, and those of the summary that it extends.
    ALTER TABLE summaries ADD COLUMN extends INTEGER;
    ALTER TABLE summaries ADD COLUMN drawn_from TEXT;  -- as for a reply

    -- The turns that wait for such a summary.
    CREATE TABLE due_turns (
        first_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
        channel_id INTEGER NOT NULL REFERENCES channels,
        extends INTEGER REFERENCES summaries ON DELETE CASCADE,
        message_ids TEXT NOT NULL,  -- as JSON, oldest first
        tokens INTEGER NOT NULL  -- that the prompt has for the summary
    );

    CREATE INDEX attachments_by_name ON attachments (channel_id, name);
"""

POSTGRES = """
    ALTER TABLE questions ADD COLUMN closes boolean NOT NULL DEFAULT false;
    CREATE INDEX ON questions (asker_id, time) WHERE closes;
    ALTER TABLE summaries ADD COLUMN extends bigint, ADD COLUMN drawn_from text;
    CREATE TABLE due_turns (
        first_id bigint PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
        channel_id bigint NOT NULL REFERENCES channels,
        extends bigint REFERENCES summaries ON DELETE CASCADE, message_ids text NOT NULL,
        tokens integer NOT NULL
    );
    CREATE INDEX ON attachments (channel_id, name);
"""
