//! Knowing a change again by samples of its lines, wherever other work has moved them. Pure.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::record::{LineChange, Sample};

/// For each file: of the added and of the removed lines, both of the last change and of the rest.
const MOST_LINES: usize = 4;
/// Other work may happen to write fewer new lines than this, so those count only where they were put.
const TELLING: usize = 3;

/// One version of a file.
#[derive(Default)]
pub struct Contents {
    /// `None` if there is no such file.
    whole: Option<u64>,
    /// The length of each line, by its hash.
    lines: FxHashMap<u64, usize>,
    /// A hash of each two lines that follow one another. The file's start and end count as empty lines.
    joins: FxHashSet<u64>,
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
        let lines: Vec<(u64, usize)> = lines.map(|line| (hash(line), line.len())).collect();
        let hashes = || lines.iter().map(|(line, _)| *line);
        let pairs = [0].into_iter().chain(hashes()).zip(hashes().chain([0]));
        let joins = pairs.map(|(one, next)| hash([one.to_be_bytes(), next.to_be_bytes()].as_flattened())).collect();
        Contents { whole: Some(hash(name)), lines: lines.into_iter().collect(), joins }
    }

    fn has(&self, change: LineChange) -> bool {
        match change {
            LineChange::AddsLine(line) => self.lines.contains_key(&line),
            LineChange::RemovesLine(line) => !self.lines.contains_key(&line),
            LineChange::Joins(pair) => self.joins.contains(&pair),
            LineChange::Becomes(whole) => self.whole == Some(whole),
            LineChange::RemovesFile => self.whole.is_none(),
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
    let Some(whole) = after.whole else { return vec![sample(LineChange::RemovesFile)] };
    let added: Vec<Sample> = after.lines_not_in(before).map(LineChange::AddsLine).map(sample).collect();
    let removed: Vec<Sample> = before.lines_not_in(after).map(LineChange::RemovesLine).map(sample).collect();
    let mut samples = Vec::new();
    for (lines, is_last) in [(&added, true), (&added, false), (&removed, true), (&removed, false)] {
        samples.extend(lines.iter().filter(|each| each.is_last == is_last).take(MOST_LINES));
    }
    if samples.is_empty() {
        return vec![sample(LineChange::Becomes(whole))];
    }
    if added.len() < TELLING {
        let mut joins: Vec<u64> = after.joins.difference(&before.joins).copied().collect();
        joins.sort_unstable();
        samples.extend(joins.into_iter().take(MOST_LINES).map(LineChange::Joins).map(sample));
    }
    samples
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
        let (there, all) = tally(|each| !is_join(each));
        // Any rewrite removes the same lines, so only new ones tell this work from a rival's.
        let (new_there, new) = tally(|each| matches!(each.change, LineChange::AddsLine(_)));
        let (last_there, last) = tally(|each| each.is_last && !is_join(each));
        let (joins_there, joins) = tally(is_join);
        let is_no_accident = new_there >= TELLING || (new_there == new && joins_there * 2 >= joins);
        is_no_accident
            && match self {
                Likeness::Whole => all > 0 && there == all,
                Likeness::Reviewed => new > 0 && new_there * 3 >= new * 2 && last_there * 2 >= last,
            }
    }
}

fn is_join(sample: &Sample) -> bool {
    matches!(sample.change, LineChange::Joins(_))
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
    fn a_small_change_is_known_only_in_its_place() {
        let before = file("a b c d");
        for (work, trunk, is_it) in [
            ("a b new c d", file("top a b new c d"), true),
            ("a b new c d", file("a b new fix c d"), true),
            ("a b new c d", file("a b c d other new"), false),
            ("a d", file("a d other"), true),
            ("a d", file("a b; c; d"), false),
            ("a d", Contents::default(), false),
            ("os sys a b fix c d", file("os sys a b c d"), false),
        ] {
            let samples = take(&before, &before, &file(work));
            let is_met = |each: Likeness| each.is_met(&[(&samples, &trunk)]);
            assert_eq!(is_met(Likeness::Whole) || is_met(Likeness::Reviewed), is_it, "{work}");
        }
    }

    #[test]
    fn a_reordering_is_known_by_the_whole_file() {
        let samples = take(&file("a b"), &file("a b"), &file("b a"));
        assert!(Likeness::Whole.is_met(&[(&samples, &file("b a"))]));
        assert!(!Likeness::Whole.is_met(&[(&samples, &file("a b"))]));
    }
}
