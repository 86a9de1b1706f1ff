-- Entries that template edits must leave alone, in the order they were locked. No foreign key: the templates API
-- accepts a lock on a preset that it does not know.
CREATE TABLE entry_locks (
    key        INTEGER PRIMARY KEY,
    preset_id  TEXT NOT NULL,
    identifier TEXT NOT NULL,
    UNIQUE (preset_id, identifier)
) STRICT;

CREATE TRIGGER entry_locks_go_with_their_preset AFTER DELETE ON resources WHEN old.kind = 'preset' BEGIN
    DELETE FROM entry_locks WHERE preset_id = old.id;
END;

-- The share package that a preset was imported from, so that an export keeps what tavernd does not read.
CREATE TABLE preset_packages (
    resource INTEGER PRIMARY KEY REFERENCES resources ON DELETE CASCADE,
    json     TEXT NOT NULL
) STRICT;
