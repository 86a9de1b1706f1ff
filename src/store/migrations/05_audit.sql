-- One row for each model request. No foreign key: a record outlives its session, and then says so.
CREATE TABLE assembly_records (
    start      INTEGER PRIMARY KEY, -- the bytes of all records before it, so that eviction is one range
    size       INTEGER NOT NULL,
    session_id TEXT NOT NULL,
    id         TEXT NOT NULL,
    row        BLOB NOT NULL,       -- AssemblyRow
    content    BLOB                 -- AssemblyContent; last, so that a list never touches its pages
) STRICT;
CREATE INDEX assembly_records_by_session ON assembly_records (session_id, id);
