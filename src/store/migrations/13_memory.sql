-- What an embedding service made of a message, as its chat words it.
CREATE TABLE vectors (
    owner  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq    INTEGER NOT NULL,
    chat   INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    source INTEGER NOT NULL, -- a checksum of the model and the text
    vector BLOB NOT NULL,    -- a signed byte for each dimension
    PRIMARY KEY (owner, seq, chat)
) STRICT;
CREATE INDEX vectors_by_chat ON vectors (chat);

-- Each row tells the story up to and including a message, and so holds for every branch that has that message.
CREATE TABLE summaries (
    chat  INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    base  TEXT NOT NULL, -- a hash of the player's own summary, from which the model went on
    seq   INTEGER NOT NULL,
    owner INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text  TEXT,          -- NULL where the player's own tells it this far
    stale INTEGER NOT NULL DEFAULT FALSE, -- it tells of an old wording, and serves until it has been written again
    PRIMARY KEY (chat, base, seq, owner)
) STRICT;
CREATE INDEX summaries_by_owner ON summaries (owner);

-- The search index is made anew, of checksums in place of words.
DELETE FROM search_stale;
DELETE FROM search_index;
INSERT INTO search_index (search_index) VALUES ('rebuild');
UPDATE search_progress SET indexed_through = 0;
