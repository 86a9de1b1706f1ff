-- Text that many rows share, stored once: edits, notes, greetings, import contexts and the sections of prompts.
CREATE TABLE bodies (
    key     INTEGER PRIMARY KEY,
    sha256  BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL
) STRICT;

-- A session sees its parent's events below `cut`, then its own. The parent is whichever ancestor owns the last event
-- below the cut, so that swiping one turn again and again makes siblings, not a chain.
CREATE TABLE sessions (
    key        INTEGER PRIMARY KEY,
    id         TEXT UNIQUE,       -- NULL once deleted; the row stays while branches need its events
    parent     INTEGER REFERENCES sessions,
    cut        INTEGER NOT NULL,
    next_seq   INTEGER NOT NULL,
    next_turn  INTEGER NOT NULL,
    open_turn  INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    seed       INTEGER NOT NULL,  -- the same in every branch, so that {{pick}} keeps its choice
    migrated   INTEGER NOT NULL,  -- an earlier host renumbered its seqs
    title      TEXT,
    greeting   INTEGER,           -- a body that replaces the card's greeting
    note       INTEGER            -- a body that holds an AuthorsNote
) STRICT;
CREATE INDEX sessions_by_parent ON sessions (parent, cut) WHERE parent IS NOT NULL;
CREATE INDEX open_sessions ON sessions (open_turn) WHERE open_turn IS NOT NULL;

CREATE TABLE events (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind    TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    time    INTEGER NOT NULL,
    data    BLOB NOT NULL, -- the protobuf message of its kind
    UNIQUE (session, kind, seq)
) STRICT;

-- The bodies that a session's prompt events list.
CREATE TABLE prompt_bodies (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    body    INTEGER NOT NULL,
    PRIMARY KEY (session, body)
) STRICT, WITHOUT ROWID;

-- Turns that were accepted and have not begun.
CREATE TABLE queue (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn    INTEGER NOT NULL,
    trigger INTEGER NOT NULL,
    text    TEXT,
    PRIMARY KEY (session, turn)
) STRICT;

-- What each idempotency key was first answered with.
CREATE TABLE receipts (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    key     TEXT NOT NULL,
    digest  TEXT NOT NULL,
    turn    INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    PRIMARY KEY (session, key)
) STRICT, WITHOUT ROWID;

-- Edits and hides. NULL leaves that side of the message as the log has it.
CREATE TABLE overlays (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    edit    INTEGER,
    hidden  INTEGER,
    PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE import_contexts (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    binding BLOB NOT NULL,
    body    INTEGER NOT NULL -- the file as it was when bound
) STRICT;
