-- What the import commands have taken, so that another run adds nothing twice.
CREATE TABLE imports (
    name      TEXT NOT NULL, -- of the file below `directory`, or of a part of one
    directory TEXT NOT NULL,
    sha256    TEXT NOT NULL,
    id        TEXT NOT NULL, -- of the resource or session that it became; empty if it became neither
    PRIMARY KEY (name, directory)
) STRICT, WITHOUT ROWID;

-- The seqs that a session's events had in an older log, for timelines that still name them.
CREATE TABLE old_seqs (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    version INTEGER NOT NULL,
    old     INTEGER NOT NULL,
    new     INTEGER NOT NULL,
    PRIMARY KEY (session, version, old)
) STRICT, WITHOUT ROWID;

-- Imported bindings whose seqs may be old ones, as they were when imported.
CREATE TABLE old_bindings (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    binding BLOB NOT NULL
) STRICT;
