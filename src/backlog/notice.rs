//! The line that tells a holder they lost an item.

use std::fmt;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Item;
use crate::values::{Holder, ItemId, Time};

const START: &str = "> **Lock lost** —";

/// Notices sort by the time the lost hold began.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Notice {
    pub lost_acquired: Time,
    pub loser: Holder,
    pub won_acquired: Time,
    pub winner: Holder,
}

/// Whether a line is a loser notice, even one that somebody has reworded.
pub fn is_notice(line: &[u8]) -> bool {
    after_start(line).is_some()
}

/// Under a task, a notice is indented.
fn after_start(line: &[u8]) -> Option<&[u8]> {
    let margin = line.iter().take_while(|byte| b" \t>".contains(byte)).count();
    line[margin.checked_sub("> ".len())?..].strip_prefix(START.as_bytes())
}

impl Notice {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let text = after_start(line)?.to_str().ok()?;
        let (loser, lost_acquired, rest) = hold(text)?;
        let (winner, won_acquired, _) = hold(rest)?;
        Some(Notice { lost_acquired, loser, won_acquired, winner })
    }

    pub fn all_in(item: &Item) -> Vec<Self> {
        let may_have_one = item.text.contains_str(START);
        may_have_one.then(|| item.prose()).into_iter().flatten().filter_map(Notice::parse).collect()
    }

    /// The line for an item that is a table's row. It stands below the table, so it must say which row it means.
    pub fn naming(&self, row: &ItemId) -> String {
        self.to_string().replacen(START, &format!("{START} {row}:"), 1)
    }
}

/// The first `` `holder` (acquired TIME) `` in `text`, and what follows it.
fn hold(text: &str) -> Option<(Holder, Time, &str)> {
    let (holder, rest) = text.split_once('`')?.1.split_once("` (acquired ")?;
    let (time, rest) = rest.split_once(')')?;
    Some((Holder::as_typed(holder), time.parse().ok()?, rest))
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Notice { lost_acquired, loser, won_acquired, winner } = self;
        write!(out, "{START} `{loser}` (acquired {lost_acquired}) ")?;
        write!(out, "lost this item to `{winner}` (acquired {won_acquired}).")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_reads_back() {
        let line = "> **Lock lost** — `bob-desk` (acquired 2026-04-18T14:05:30Z) lost this item to `ann-laptop` \
                    (acquired 2026-04-18T14:00Z).";
        let notice = Notice::parse(format!("{line}\r\n").as_bytes()).unwrap();
        assert_eq!((notice.loser.as_str(), notice.winner.as_str()), ("bob-desk", "ann-laptop"));
        assert_eq!(notice.to_string(), line);
    }

    #[test]
    fn a_reworded_notice_is_still_a_notice() {
        let line = "> **Lock lost** — sorry, Bob".as_bytes();
        assert!(is_notice(line) && Notice::parse(line).is_none());
    }
}
