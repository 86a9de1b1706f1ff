-- Every root that has been bound, so that it keeps its id.
CREATE TABLE workspaces (
    id    TEXT PRIMARY KEY,
    -- A relative one is in the data directory.
    root  TEXT NOT NULL UNIQUE,
    bound INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_bound_workspace ON workspaces (bound) WHERE bound;

-- A change to files and rows that has begun and not finished. Changes take turns, so a workspace has at most one.
CREATE TABLE intents (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces,
    -- JSON: what to change in this database once the files are in place.
    effects      TEXT NOT NULL
) STRICT;

-- The files of an intent, replaced in the order of their rowids.
CREATE TABLE intent_files (
    workspace_id      TEXT NOT NULL REFERENCES intents ON DELETE CASCADE,
    path              TEXT NOT NULL,
    -- Null when the file is new.
    expected_revision TEXT,
    content           TEXT NOT NULL
) STRICT;

-- A reply that a playthrough has asked for and its timeline does not have yet.
CREATE TABLE awaited_replies (
    workspace_id   TEXT NOT NULL REFERENCES workspaces,
    playthrough_id TEXT NOT NULL,
    session_id     TEXT NOT NULL,
    -- For a swipe, the turn that gets the new variant.
    swiped_node_id TEXT,
    PRIMARY KEY (workspace_id, playthrough_id)
) STRICT;

-- The branches that were made for a playthrough. They go when it goes, even those that its timeline never came to name.
CREATE TABLE owned_sessions (
    session_id     TEXT PRIMARY KEY,
    workspace_id   TEXT NOT NULL REFERENCES workspaces,
    playthrough_id TEXT NOT NULL
) STRICT;
