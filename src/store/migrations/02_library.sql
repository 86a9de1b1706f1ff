-- Cards, presets, books, users and session templates. A list scans these rows, so nothing large belongs in them.
CREATE TABLE resources (
    key     INTEGER PRIMARY KEY, -- rises in order of arrival
    kind    TEXT NOT NULL,
    id      TEXT NOT NULL,
    name    TEXT NOT NULL,
    summary BLOB NOT NULL,       -- the message that the kind's list shows
    UNIQUE (kind, id)
) STRICT;
CREATE INDEX resources_by_kind ON resources (kind);

-- The JSON of a card, preset or book. It comes last, so that reading the other columns never touches its pages.
CREATE TABLE resource_documents (
    resource     INTEGER PRIMARY KEY REFERENCES resources ON DELETE CASCADE,
    revision     TEXT NOT NULL,
    created_at   TEXT NOT NULL,
    updated_at   TEXT NOT NULL,
    display_only BLOB NOT NULL, -- a TextList of regex scripts' fingerprints
    notes        BLOB NOT NULL, -- the kind's message for what must not be written into the JSON
    json         TEXT NOT NULL
) STRICT;

CREATE TABLE card_pictures (
    card    INTEGER PRIMARY KEY REFERENCES resources ON DELETE CASCADE,
    content BLOB NOT NULL
) STRICT;

-- The other files of a CHARX archive.
CREATE TABLE card_assets (
    card     INTEGER NOT NULL REFERENCES resources ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name     TEXT NOT NULL,
    content  BLOB NOT NULL,
    PRIMARY KEY (card, position)
) STRICT;

-- The books that follow a card, preset or user into every session. Rows without an owner are the global books.
CREATE TABLE book_links (
    owner    INTEGER REFERENCES resources ON DELETE CASCADE,
    position INTEGER NOT NULL,
    book     INTEGER NOT NULL REFERENCES resources ON DELETE CASCADE,
    UNIQUE (owner, position)
) STRICT;
CREATE INDEX book_links_by_book ON book_links (book);

-- Deleted cards, oldest first, until their playthroughs are relinked.
CREATE TABLE tombstones (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL,
    folded_name TEXT NOT NULL,
    sha256      TEXT
) STRICT;
CREATE INDEX tombstones_by_name ON tombstones (folded_name);
CREATE INDEX tombstones_by_sha256 ON tombstones (sha256);

-- No foreign key: v1 accepts a session id that it does not know. No index either, since every branch adds a row.
CREATE TABLE selections (
    session_id TEXT PRIMARY KEY,
    selection  BLOB NOT NULL
) STRICT, WITHOUT ROWID;

-- RP states that wait for the end of an open turn.
CREATE TABLE rp_wishes (
    session_id TEXT PRIMARY KEY,
    state      BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE rp_alerts (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL UNIQUE,
    tool_name  TEXT NOT NULL,
    at         INTEGER NOT NULL
) STRICT;
