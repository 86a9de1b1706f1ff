-- The messages that a client with its own copy of the history has sent or been told, as a tree of digests. No text.
CREATE TABLE marks (
    key        INTEGER PRIMARY KEY,
    chat       INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    parent     INTEGER,
    part       INTEGER NOT NULL,
    digest     TEXT NOT NULL, -- of who asks and the message; empty for a reply that has not come
    pair       TEXT NOT NULL, -- of that and the digest before it
    owner      INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    left_out   INTEGER NOT NULL,
    -- Only of a reply: its turn in the tree, and the round in which it was last asked for.
    variant_id TEXT,
    session_id TEXT,
    round      INTEGER,
    from_seq   INTEGER,
    scope      TEXT
) STRICT;
CREATE INDEX marks_by_chat ON marks (chat);
CREATE INDEX marks_by_pair ON marks (pair);
CREATE INDEX marks_by_parent ON marks (parent);
CREATE INDEX marks_by_round ON marks (session_id, round) WHERE session_id IS NOT NULL;

-- The digest of who asks and of their own name for a chat.
CREATE TABLE chat_names (
    digest TEXT PRIMARY KEY,
    chat   INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX chat_names_by_chat ON chat_names (chat);
