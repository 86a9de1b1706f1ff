//! Dates and durations in English, written the way Moment.js writes them, since presets use its format strings.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ZonedDateTime};

/// Moment's tokens as `strftime` formats. Where one token starts another, the longer comes first.
const TOKENS: [(&str, &str); 36] = [
    ("LLLL", "%A, %B %-d, %Y %-I:%M %p"),
    ("LLL", "%B %-d, %Y %-I:%M %p"),
    ("LL", "%B %-d, %Y"),
    ("LTS", "%-I:%M:%S %p"),
    ("LT", "%-I:%M %p"),
    ("L", "%m/%d/%Y"),
    ("YYYY", "%Y"),
    ("YY", "%y"),
    ("MMMM", "%B"),
    ("MMM", "%b"),
    ("MM", "%m"),
    ("M", "%-m"),
    ("DDDD", "%j"),
    ("DDD", "%-j"),
    ("DD", "%d"),
    ("D", "%-d"),
    ("dddd", "%A"),
    ("ddd", "%a"),
    ("d", "%w"),
    ("WW", "%V"),
    ("W", "%-V"),
    ("HH", "%H"),
    ("H", "%-H"),
    ("hh", "%I"),
    ("h", "%-I"),
    ("mm", "%M"),
    ("m", "%-M"),
    ("ss", "%S"),
    ("s", "%-S"),
    ("SSS", "%3f"),
    ("A", "%p"),
    ("a", "%P"),
    ("ZZ", "%z"),
    ("Z", "%:z"),
    ("X", "%s"),
    ("x", "%s%3f"),
];

/// Text in square brackets is copied, and so is whatever is no token.
pub fn format(time: &ZonedDateTime, mut pattern: &str) -> String {
    let mut written = String::new();
    while let Some(first) = pattern.chars().next() {
        let length = if let Some(quoted) = pattern.strip_prefix('[') {
            let end = quoted.find(']');
            written.push_str(&quoted[..end.unwrap_or(quoted.len())]);
            end.map_or(pattern.len(), |end| end + 2)
        } else if pattern.starts_with("Do") {
            written.push_str(&ordinal(time.day()));
            2
        } else if let Some((token, spelling)) = TOKENS.iter().find(|(token, _)| pattern.starts_with(token)) {
            written.push_str(&time.strftime(spelling).to_string());
            token.len()
        } else {
            written.push(first);
            first.len_utf8()
        };
        pattern = &pattern[length..];
    }
    written
}

fn ordinal(day: i8) -> String {
    let suffix = match day {
        1 | 21 | 31 => "st",
        2 | 22 => "nd",
        3 | 23 => "rd",
        _ => "th",
    };
    format!("{day}{suffix}")
}

/// The time of day, at an offset such as `UTC+2` if `zone` names one.
pub fn of_day(now: &ZonedDateTime, zone: &str) -> String {
    let offset = zone.strip_prefix("UTC").and_then(|hours| Offset::from_hours(hours.parse().ok()?).ok());
    format(&offset.map_or_else(|| now.clone(), |offset| now.with_time_zone(TimeZone::fixed(offset))), "LT")
}

/// How long after `right` the time `left` is: `in 3 hours` or `a day ago`. Both are ISO 8601.
pub fn difference(left: &str, right: &str, now: &ZonedDateTime) -> Option<String> {
    let read = |text: &str| {
        let local = || now.time_zone().to_timestamp(text.parse::<DateTime>().ok()?).ok();
        text.parse::<Timestamp>().ok().or_else(local).map(Timestamp::as_millisecond)
    };
    let millis = read(left)? - read(right)?;
    Some(if millis > 0 { format!("in {}", roughly(millis)) } else { format!("{} ago", roughly(millis)) })
}

/// A duration in its one most telling unit.
pub fn roughly(millis: i64) -> String {
    const DAY: f64 = 86_400.0;
    /// The seconds in a unit, the count at which the next unit takes over, and the unit's singular and plural.
    const UNITS: [(f64, f64, &str, &str); 5] = [
        (60.0, 45.0, "a minute", "minutes"),
        (3_600.0, 22.0, "an hour", "hours"),
        (DAY, 26.0, "a day", "days"),
        (30.44 * DAY, 11.0, "a month", "months"),
        (365.25 * DAY, f64::INFINITY, "a year", "years"),
    ];
    let seconds = millis.unsigned_abs() as f64 / 1000.0;
    let counts = UNITS.iter().map(|&(unit, limit, one, many)| ((seconds / unit).round(), limit, one, many));
    match counts.into_iter().find(|(count, limit, ..)| count < limit).filter(|_| seconds.round() >= 45.0) {
        None => "a few seconds".into(),
        Some((..=1.0, _, one, _)) => one.into(),
        Some((count, .., many)) => format!("{count} {many}"),
    }
}
