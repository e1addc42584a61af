//! Knowing a change again by samples of its lines, wherever other work has moved them. Pure.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::ledger::{Change, Sample};

/// For each file: of the added and of the removed lines, both of the last change and of the rest.
const MOST_LINES: usize = 4;

/// One version of a file.
#[derive(Default)]
pub struct Contents {
    /// `None` if there is no such file.
    whole: Option<u64>,
    /// The length of each line, by its hash.
    lines: FxHashMap<u64, usize>,
}

/// 48 bits of FNV-1a. The ledger stores these, so the function may never change.
pub fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |sum: u64, byte| (sum ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
        & 0xffff_ffff_ffff
}

impl Contents {
    /// `name` is git's for the blob, and `bytes` may be left empty for one that is too large to read.
    pub fn new(name: &[u8], bytes: &[u8]) -> Self {
        let text = if bytes.contains(&0) { &[] } else { bytes };
        let lines = text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        Contents { whole: Some(hash(name)), lines: lines.map(|line| (hash(line), line.len())).collect() }
    }

    fn has(&self, change: Change) -> bool {
        match change {
            Change::AddsLine(line) => self.lines.contains_key(&line),
            Change::RemovesLine(line) => !self.lines.contains_key(&line),
            Change::Becomes(whole) => self.whole == Some(whole),
            Change::RemovesFile => self.whole.is_none(),
        }
    }

    /// The longest first, since those are the least likely to be written twice.
    fn lines_not_in(&self, other: &Contents) -> impl Iterator<Item = u64> + use<> {
        let own = self.lines.iter().filter(|(line, _)| !other.lines.contains_key(line));
        let mut own: Vec<(usize, u64)> = own.map(|(line, length)| (*length, *line)).collect();
        own.sort_unstable();
        own.into_iter().rev().map(|(_, line)| line)
    }
}

/// Samples of the change from `before` to `after`. `before_last` is the file without the branch's last change.
pub fn take(before: &Contents, before_last: &Contents, after: &Contents) -> Vec<Sample> {
    let sample = |change| Sample { change, is_last: !before_last.has(change) };
    let Some(whole) = after.whole else { return vec![sample(Change::RemovesFile)] };
    let added: Vec<Sample> = after.lines_not_in(before).map(Change::AddsLine).map(sample).collect();
    let removed: Vec<Sample> = before.lines_not_in(after).map(Change::RemovesLine).map(sample).collect();
    let mut samples = Vec::new();
    for (lines, is_last) in [(&added, true), (&added, false), (&removed, true), (&removed, false)] {
        samples.extend(lines.iter().filter(|each| each.is_last == is_last).take(MOST_LINES));
    }
    if samples.is_empty() { vec![sample(Change::Becomes(whole))] } else { samples }
}

/// How much of the work a commit must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    Whole,
    /// As after review fixes that nobody recorded: two thirds of the new lines, and half of the last change.
    Reviewed,
}

impl Likeness {
    pub fn is_met(self, files: &[(&[Sample], &Contents)]) -> bool {
        let tally = |counts: fn(&Sample) -> bool| {
            let found = files
                .iter()
                .flat_map(|(samples, now)| samples.iter().filter(|each| counts(each)).map(|each| now.has(each.change)));
            found.fold((0, 0), |(there, all), is_there| (there + usize::from(is_there), all + 1))
        };
        let (there, all) = tally(|_| true);
        // Any rewrite removes the same lines, so only new ones tell this work from a rival's.
        let (new_there, new) = tally(|each| matches!(each.change, Change::AddsLine(_)));
        let (last_there, last) = tally(|each| each.is_last);
        match self {
            Likeness::Whole => all > 0 && there == all,
            Likeness::Reviewed => new > 0 && new_there * 3 >= new * 2 && last_there * 2 >= last,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(words: &str) -> Contents {
        Contents::new(words.as_bytes(), words.replace(' ', "\n").as_bytes())
    }

    #[test]
    fn the_hash_is_the_one_that_ledgers_have() {
        assert_eq!(hash(b"foobar"), 0x8594_4171_f739_67e8 & 0xffff_ffff_ffff);
    }

    #[test]
    fn work_is_known_among_other_changes_and_not_by_a_part() {
        let samples = take(&file("old kept"), &file("kept a b c"), &file("kept a b c d e"));
        for (trunk, expected) in [
            ("new kept a b c d e more", [true, true]),
            ("kept a B c d e", [false, true]),
            ("kept a b c", [false, false]),
            ("kept rival", [false, false]),
            ("old kept", [false, false]),
        ] {
            let met = [Likeness::Whole, Likeness::Reviewed].map(|each| each.is_met(&[(&samples, &file(trunk))]));
            assert_eq!(met, expected, "{trunk}");
        }
    }

    #[test]
    fn a_reordering_is_known_by_the_whole_file() {
        let samples = take(&file("a b"), &file("a b"), &file("b a"));
        assert!(Likeness::Whole.is_met(&[(&samples, &file("b a"))]));
        assert!(!Likeness::Whole.is_met(&[(&samples, &file("a b"))]));
    }
}
