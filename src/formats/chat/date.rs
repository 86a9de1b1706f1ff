//! Dates, which SillyTavern has written in four ways over the years.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::formats::Value;
use crate::text;

/// A smaller number is a count of seconds: as milliseconds it would lie in 1973.
const FIRST_MILLISECOND: f64 = 1e11;

/// Milliseconds since the epoch.
pub fn read(date: Value, zone: &TimeZone) -> Option<i64> {
    let date = date.as_text().unwrap_or(date.raw().into());
    let date = text::trim(&date);
    let instant = match date.parse::<f64>() {
        Ok(number) if !number.is_finite() => None,
        Ok(seconds) if seconds < FIRST_MILLISECOND => Timestamp::from_millisecond((seconds * 1e3) as i64).ok(),
        Ok(millis) => Timestamp::from_millisecond(millis as i64).ok(),
        Err(_) => date.parse().ok().or_else(|| zone.to_timestamp(local(date)?).ok()),
    };
    instant.map(Timestamp::as_millisecond)
}

fn local(date: &str) -> Option<DateTime> {
    if date.contains('@') {
        return with_units(date);
    }
    let spelled = date.split_whitespace().collect::<Vec<_>>().join(" ");
    let by_format = |format| DateTime::strptime(format, &spelled).ok();
    date.parse().ok().or_else(|| ["%B %d, %Y %I:%M%p", "%B %d, %Y %I:%M %p"].into_iter().find_map(by_format))
}

/// `2023-7-22 @04h 26m 40s 5ms`, with or without the spaces and the milliseconds.
fn with_units(date: &str) -> Option<DateTime> {
    let mut numbers = date.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let year = numbers.next()?.parse().ok()?;
    let mut next = || numbers.next()?.parse::<i8>().ok();
    let (month, day, hour, minute, second) = (next()?, next()?, next()?, next()?, next()?);
    let millis: i32 = numbers.next().map_or(Ok(0), str::parse).ok()?;
    DateTime::new(year, month, day, hour, minute, second, millis.checked_mul(1_000_000)?).ok()
}
