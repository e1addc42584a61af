//! Where a look at the past begins. Pure.

use std::str::FromStr;

use crate::values::{Span, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Since {
    Ago(Span),
    At(Time),
}

impl Since {
    pub fn start(self, now: Time) -> Time {
        match self {
            Since::Ago(span) => now - span,
            Since::At(time) => time,
        }
    }
}

impl FromStr for Since {
    type Err = String;

    /// A day begins at midnight in UTC, in which the log is printed.
    fn from_str(text: &str) -> Result<Self, String> {
        let ago = text.trim_end_matches(" ago").parse().map(Since::Ago);
        let at = || text.parse().or_else(|_| format!("{text}T00:00Z").parse()).map(Since::At);
        ago.or_else(|_| at()).map_err(|_| {
            "give a length of time such as 2h or 7d, a day such as 2026-05-04, or a time such as 2026-05-04T14:00Z"
                .into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_a_day_and_a_time_are_read() {
        let start = |text: &str| text.parse().map(|since: Since| since.start("2026-05-04T14:00Z".parse().unwrap()));
        for text in ["14h", "14 hours ago", "2026-05-04", "2026-05-04T02:00+02:00"] {
            assert_eq!(start(text).unwrap().to_string(), "2026-05-04T00:00Z", "{text}");
        }
        assert!(start("2026-05-04T14:00").is_err() && start("soon").is_err());
    }
}
