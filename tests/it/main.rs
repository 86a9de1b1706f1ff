//! The integration tests: the real binary, through real sockets.
