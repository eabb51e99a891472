"""Descendants that expire, edits, withdrawn replies, and a record of descent for the rows that lack one."""

# A reply, summary or fact without a record descends from all that was stored before it in its channel. A record for
# each pair would grow with the square of the messages, so they go through a chain of rows of the kind 'earlier'.
_SETTLE = """
    CREATE TEMP TABLE old_messages AS SELECT id, channel_id, leaf_id, author_id FROM messages
        WHERE id <= (SELECT value FROM marks WHERE name = 'unrecorded messages');

    -- Each such row, with the last message that it may have been written from.
    CREATE TEMP TABLE unrecorded AS
        SELECT CAST('messages' AS TEXT) AS kind, id AS row_id, last_id FROM (
            SELECT id, author_id, lag(id) OVER (PARTITION BY channel_id ORDER BY id) AS last_id FROM old_messages) m
            WHERE author_id IS NULL AND last_id IS NOT NULL
        UNION ALL SELECT 'summaries', leaf_id, max(id) FROM old_messages
            WHERE leaf_id <= (SELECT value FROM marks WHERE name = 'unrecorded summaries') GROUP BY leaf_id
        UNION ALL SELECT 'facts', id, message_id FROM facts
            WHERE id <= (SELECT value FROM marks WHERE name = 'unrecorded facts')
                AND message_id <= (SELECT value FROM marks WHERE name = 'unrecorded messages');

    CREATE TEMP TABLE chain AS
        SELECT channel_id, id FROM old_messages WHERE id IN (SELECT last_id FROM unrecorded)
        UNION SELECT channel_id, max(id) FROM old_messages GROUP BY channel_id
        UNION SELECT channel_id, first_id FROM unrecorded_heirs;

    INSERT INTO descent SELECT 'earlier', last_id, kind, row_id, FALSE FROM unrecorded;
    INSERT INTO descent SELECT 'earlier', previous, 'earlier', id, FALSE FROM (
        SELECT id, lag(id) OVER (PARTITION BY channel_id ORDER BY id) AS previous FROM chain) c
        WHERE previous IS NOT NULL;
    INSERT INTO descent SELECT 'messages', id, 'earlier', next_id, FALSE FROM (
        SELECT id, link_id, min(link_id) OVER (PARTITION BY channel_id ORDER BY id DESC) AS next_id FROM (
            SELECT channel_id, id, id AS link_id FROM chain UNION ALL SELECT channel_id, id, NULL FROM old_messages) u
        ) m WHERE link_id IS NULL;

    -- What stood for the erased ones: a member or a new version for messages, and a channel for the other rows.
    INSERT INTO descent SELECT kind, heir_id, 'earlier', first_id, FALSE FROM unrecorded_heirs
        WHERE TRUE ON CONFLICT DO NOTHING;
    INSERT INTO descent SELECT 'earlier', c.id, kind, row_id, FALSE
        FROM (SELECT channel_id, max(id) AS id FROM chain GROUP BY channel_id) c
            JOIN descent ON source_kind = 'channels' AND source_id = c.channel_id
        WHERE TRUE ON CONFLICT DO NOTHING;
    DELETE FROM descent WHERE source_kind = 'channels';

    INSERT INTO descent SELECT 'messages', id, 'summaries', leaf_id, TRUE FROM messages
        WHERE leaf_id <= (SELECT value FROM marks WHERE name = 'unrecorded summaries') ON CONFLICT DO NOTHING;
    INSERT INTO descent SELECT 'summaries', id, 'summaries', parent_id, FALSE FROM summaries
        WHERE parent_id <= (SELECT value FROM marks WHERE name = 'unrecorded summaries') ON CONFLICT DO NOTHING;

    DELETE FROM marks WHERE name IN ('unrecorded messages', 'unrecorded summaries', 'unrecorded facts');
    DROP TABLE unrecorded_heirs;
    DROP TABLE old_messages;
    DROP TABLE unrecorded;
    DROP TABLE chain;
"""

SQLITE = f"""
    -- The descendants of deleted messages that stay for now. Their age is counted from `time`.
    CREATE TABLE expiring (
        kind TEXT NOT NULL,
        row_id INTEGER NOT NULL,
        time REAL NOT NULL,
        PRIMARY KEY (kind, row_id)
    ) WITHOUT ROWID;
    CREATE INDEX expiring_by_time ON expiring (time);

    -- The rows that a small edit changed or took while a question was being answered.
    CREATE TABLE outdated (
        question_id INTEGER NOT NULL REFERENCES questions ON DELETE CASCADE,
        kind TEXT NOT NULL,
        row_id INTEGER NOT NULL,
        words TEXT  -- for the edited message, those that changed
    );

    ALTER TABLE questions ADD COLUMN withdrawn INTEGER NOT NULL DEFAULT 0;  -- its stored reply was erased
    ALTER TABLE channels ADD COLUMN rewrite_at REAL NOT NULL DEFAULT 0;  -- until then, summaries wait for more edits
    {_SETTLE}
"""

POSTGRES = f"""
    CREATE TABLE expiring (kind text, row_id bigint, time float8 NOT NULL, PRIMARY KEY (kind, row_id));
    CREATE INDEX ON expiring (time);
    CREATE TABLE outdated (
        question_id bigint NOT NULL REFERENCES questions ON DELETE CASCADE, kind text NOT NULL,
        row_id bigint NOT NULL, words text
    );
    CREATE INDEX ON outdated (question_id);
    ALTER TABLE questions ADD COLUMN withdrawn boolean NOT NULL DEFAULT false;
    ALTER TABLE channels ADD COLUMN rewrite_at float8 NOT NULL DEFAULT 0;
    {_SETTLE}
"""
