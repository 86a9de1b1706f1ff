//! The two forms of time on the wire.

use jiff::Timestamp;

/// Milliseconds since the epoch.
pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// `YYYY-MM-DDTHH:mm:ss.sssZ`, which also sorts by time.
pub fn iso(millis: i64) -> String {
    format!("{:.3}", Timestamp::from_millisecond(millis).unwrap_or_default())
}
