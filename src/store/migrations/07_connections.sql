CREATE TABLE connections (
    key      INTEGER PRIMARY KEY, -- rises in order of arrival
    id       TEXT NOT NULL UNIQUE,
    settings BLOB NOT NULL,       -- as given, without the service's defaults
    api_key  TEXT
) STRICT;

-- No foreign key, since the command line's connection has no row. No index either, since every branch adds a row.
CREATE TABLE connection_choices (
    session_id    TEXT PRIMARY KEY,
    connection_id TEXT NOT NULL
) STRICT, WITHOUT ROWID;
