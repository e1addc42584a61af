//! Moments and spans of time, to the second, as locks spell them.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDate, NaiveTime, Timelike};
use derive_more::Display;
use serde::{Serialize, Serializer};

use super::text::deserialize_with;

/// Shown in UTC, with seconds only where there are some.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[display("{}", self.rfc3339().replace(":00Z", "Z"))]
pub struct Time(i64);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTime {
    #[error("`{0}` has no time zone, so it is ambiguous; add Z for UTC, or an offset such as +02:00")]
    NoZone(String),
    #[error("`{0}` is not an ISO 8601 time such as 2026-04-18T16:00Z")]
    Unreadable(String),
}

const DATES: [&str; 6] = ["%Y-%m-%d", "%Y%m%d", "%Y-%j", "%Y%j", "%G-W%V-%u", "%GW%V%u"];
const CLOCKS: [&str; 5] = ["%H:%M", "%H:%M:%S%.f", "%H%M", "%H%M%S%.f", "%H"];

impl Time {
    /// Seconds since 1970, clamped to the years that ISO 8601 writes with four digits.
    pub fn from_seconds(seconds: i64) -> Self {
        Time(seconds.clamp(-62_167_219_200, 253_402_300_740))
    }

    pub fn seconds(self) -> i64 {
        self.0
    }

    pub fn rounded_up(self) -> Self {
        Time::from_seconds((self.0 + 59).div_euclid(60) * 60)
    }

    /// Always with seconds, for JSON.
    pub fn rfc3339(self) -> String {
        DateTime::from_timestamp(self.0, 0).unwrap_or_default().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
    }
}

impl FromStr for Time {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        // The two spellings that backlock writes come first: a ledger has thousands of them.
        let with_seconds = match text.strip_suffix('Z') {
            Some(minutes) if minutes.len() == 16 => &[minutes, ":00Z"].concat(),
            _ => text,
        };
        if let Ok(time) = DateTime::parse_from_rfc3339(with_seconds) {
            return Ok(Time::from_seconds(time.timestamp()));
        }
        let unreadable = || BadTime::Unreadable(text.to_owned());
        let tidy = text.to_ascii_uppercase().replace(',', ".").replace("UTC", "Z");
        let (date, clock) = tidy.split_once(['T', ' ']).unwrap_or((&tidy, "00"));
        // chrono would take `26-04-18` for a day of the year 26.
        if date.bytes().take(4).filter(u8::is_ascii_digit).count() < 4 {
            return Err(unreadable());
        }
        let ordinal_first = if date.len() == 7 { &DATES[3..4] } else { &DATES[..] };
        let date = ordinal_first.iter().find_map(|form| NaiveDate::parse_from_str(date, form).ok());
        let date = date.ok_or_else(unreadable)?;
        let (clock, zone) = clock.split_at(clock.find(['Z', '+', '-', '−']).unwrap_or(clock.len()));
        let read = |text: &str, form| {
            let mut parsed = Parsed::new();
            chrono::format::parse(&mut parsed, text.trim(), StrftimeItems::new(form)).ok().map(|()| parsed)
        };
        let since_midnight = if matches!(clock, "24:00" | "24:00:00") {
            86_400
        } else {
            let mut clock = CLOCKS.iter().find_map(|form| read(clock, form)).ok_or_else(unreadable)?;
            if clock.minute().is_none() {
                clock.set_minute(0).map_err(|_| unreadable())?;
            }
            clock.to_naive_time().map_err(|_| unreadable())?.num_seconds_from_midnight()
        };
        if zone.is_empty() {
            return Err(BadTime::NoZone(text.to_owned()));
        }
        let offset = read(zone, "%#z").and_then(|zone| zone.offset()).ok_or_else(unreadable)?;
        let midnight = date.and_time(NaiveTime::MIN).and_utc().timestamp();
        Ok(Time::from_seconds(midnight + i64::from(since_midnight) - i64::from(offset)))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&self.rfc3339())
    }
}

deserialize_with!(Time, str::parse);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(i64);

impl Span {
    pub const fn from_seconds(seconds: i64) -> Self {
        Span(seconds)
    }

    pub const fn minutes(minutes: i64) -> Self {
        Span(minutes * 60)
    }

    pub fn seconds(self) -> i64 {
        self.0
    }

    /// For sleeping. A negative span is no time at all.
    pub fn duration(self) -> std::time::Duration {
        std::time::Duration::from_secs(self.0.try_into().unwrap_or(0))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = humantime::parse_duration(text).ok().and_then(|span| i64::try_from(span.as_secs()).ok());
        seconds.map(Span).ok_or_else(|| format!("`{text}` is not a length of time such as 90s, 30m, 2h or 1h30m"))
    }
}

/// `45s`, `30m`, `1h30m`, `3d2h`: the two largest units, in a form that reads back.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let total = self.0.unsigned_abs();
        let (minutes, hours, days) = (total / 60, total / 3600, total / 86_400);
        match total {
            0..60 => write!(out, "{total}s"),
            60..3600 => write!(out, "{minutes}m"),
            3600..172_800 if minutes % 60 == 0 => write!(out, "{hours}h"),
            3600..172_800 => write!(out, "{hours}h{}m", minutes % 60),
            _ if hours % 24 == 0 => write!(out, "{days}d"),
            _ => write!(out, "{days}d{}h", hours % 24),
        }
    }
}

deserialize_with!(Span, str::parse);

impl Add<Span> for Time {
    type Output = Time;

    fn add(self, span: Span) -> Time {
        Time::from_seconds(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Time {
    type Output = Time;

    fn sub(self, span: Span) -> Time {
        Time::from_seconds(self.0.saturating_sub(span.0))
    }
}

impl Sub for Time {
    type Output = Span;

    fn sub(self, earlier: Time) -> Span {
        Span(self.0 - earlier.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_iso_spelling_of_one_moment_reads_alike() {
        for text in [
            "2026-04-18T16:00Z",
            "2026-04-18t16:00:00z",
            "2026-04-18T16:00:00.250Z",
            "2026-04-18T16:00:00,5Z",
            "2026-04-18T18:00+02:00",
            "2026-04-18T18:00+0200",
            "2026-04-18T18+02",
            "2026-04-18T10:30-05:30",
            "2026-04-18 16:00 UTC",
            "20260418T1600Z",
            "20260418T160000Z",
            "2026-108T16:00Z",
            "2026108T16Z",
            "2026-W16-6T16:00Z",
            "2026-04-18T24:00+08:00",
        ] {
            assert_eq!(text.parse::<Time>().map(|time| time.to_string()), Ok("2026-04-18T16:00Z".into()), "{text}");
        }
    }

    #[test]
    fn a_time_without_a_zone_is_ambiguous() {
        for text in ["2026-04-18T16:00", "2026-04-18 16:00:00", "2026-04-18"] {
            assert_eq!(text.parse::<Time>(), Err(BadTime::NoZone(text.into())));
        }
        for text in ["tomorrow", "", "2026-13-01T00:00Z", "26-04-18T16:00Z", "2026-04-18T25:00Z"] {
            assert_eq!(text.parse::<Time>(), Err(BadTime::Unreadable(text.into())));
        }
    }

    #[test]
    fn expiries_round_up_and_spans_read_back() {
        assert_eq!(Time::from_seconds(61).rounded_up(), Time::from_seconds(120));
        assert_eq!(Time::from_seconds(60).rounded_up(), Time::from_seconds(60));
        for text in ["45s", "30m", "1h30m", "24h", "3d2h"] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
        }
    }
}
