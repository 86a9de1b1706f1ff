-- Values that exist once for the whole store. Each is a protobuf message.
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) STRICT;
