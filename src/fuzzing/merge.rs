//! The input is three versions in one. A line that starts with a digit from 1 to 6 is, without that digit, only in
//! the versions that add up to it: 1 for the base, 2 for ours and 4 for theirs. Any other line is in all three.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::backlog::{Document, Field, is_notice, lines};
use crate::merge::markers::Markers;
use crate::merge::{Contest, Decision, Evidence, Merged, SideLog, Sides, merge_backlog, merge_journal};
use crate::model::holds::Hold;
use crate::values::status::NAMES;
use crate::values::text::without_bom;
use crate::values::{Lock, Time};

const PATH: &str = "BACKLOG.md";

fn version(input: &[u8], bit: u8) -> Vec<u8> {
    let kept = input.lines_with_terminator().filter_map(|line| match line {
        [digit @ b'1'..=b'6', rest @ ..] => (digit & bit != 0).then_some(rest),
        _ => Some(line),
    });
    kept.collect::<Vec<_>>().concat()
}

fn swapped(texts: Sides<&[u8]>) -> Sides<&[u8]> {
    Sides { ours: texts.theirs, theirs: texts.ours, ..texts }
}

fn assert_symmetric(one: &Merged, other: Merged) {
    let [one, other] = [one.clone(), other].map(|merged| merged.into_clean().map(bstr::BString::from));
    assert_eq!(one, other, "swapping the sides changes the result");
}

pub fn merge(input: &[u8]) {
    let texts = Sides { base: 1, ours: 2, theirs: 4 }.map(|bit| version(input, bit));
    let texts = texts.as_ref().map(Vec::as_slice);
    backlogs(texts);
    journals(texts);
}

/// A history in which every lock was acquired a fixed time before it expires.
fn evidence(contest: &Contest) -> Evidence {
    let logs = contest.units.as_ref().map(|unit| {
        let hold = |lock: &Lock| Hold::new(lock.clone(), Time::from_seconds(lock.expires.seconds() - 7200));
        SideLog { hold: unit.lock.held().map(hold), ..SideLog::default() }
    });
    Evidence { logs, ..Evidence::default() }
}

fn backlogs(texts: Sides<&[u8]>) {
    let merge = |texts| merge_backlog(texts, PATH.into(), &Default::default(), &mut evidence).ok();
    let Some(((merged, decisions), (other, _))) = merge(texts).zip(merge(swapped(texts))) else { return };
    assert_symmetric(&merged, other);
    merged.clone().into_clean().into_iter().for_each(|result| assert_nothing_invented(texts, &result));
    let result = Markers::default().draw(merged);
    for text in [texts.ours, texts.theirs] {
        for word in new_words(text).filter(|word| !texts.base.contains_str(word) && !result.contains_str(word)) {
            let overruled = overruled_values(text, &decisions);
            let count = |text| new_words(text).filter(|each| *each == word).count();
            assert!(count(text) <= count(&overruled), "{:?} is missing from {:?}", word.as_bstr(), result.as_bstr());
        }
    }
}

/// Every line of a clean merge comes from a side, or is a notice, or is a field or a row that is made of the sides'
/// words. A box and the ID in a heading count as fields.
pub fn assert_nothing_invented(texts: Sides<&[u8]>, result: &[u8]) {
    let sides = [texts.ours, texts.theirs].map(without_bom);
    let words = |line| <[u8]>::split(line, |byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::to_ascii_lowercase);
    let own_words = NAMES.iter().flat_map(|(_, names)| names.iter().copied()).chain(["status lock test notes x"]);
    let known: FxHashSet<Vec<u8>> = sides.into_iter().chain(own_words.map(str::as_bytes)).flat_map(words).collect();
    let written: FxHashSet<&[u8]> = sides.iter().flat_map(|text| text.lines()).map(<[u8]>::trim_ascii).collect();
    for line in without_bom(result).lines().filter(|line| !lines::is_blank(line) && !is_notice(line)) {
        let is_merged = line.find_byteset(b"|:[#").is_some() && words(line).all(|word| known.contains(&word));
        let is_known = written.contains(line.trim_ascii()) || is_merged;
        assert!(is_known, "{:?} is invented in {:?}", line.as_bstr(), result.as_bstr());
    }
}

fn new_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_lowercase()).filter(|word| word.starts_with(b"new"))
}

/// All that a merge may discard of one side: the Lock, Status and Test of an item that it reports a decision on.
fn overruled_values(text: &[u8], decisions: &[Decision]) -> Vec<u8> {
    let format = Default::default();
    let document = Document::parse(text, PATH.into(), &format).expect("a side that was merged cannot be read");
    let decided = document.items().filter(|item| decisions.iter().any(|decision| decision.item == item.id));
    let values = decided.flat_map(|item| [Field::Lock, Field::Status, Field::Test].map(|field| item.written(field)));
    bstr::join("\n", values.flatten())
}

fn journals(texts: Sides<&[u8]>) {
    let Some((merged, other)) = merge_journal(texts).ok().zip(merge_journal(swapped(texts)).ok()) else { return };
    assert_symmetric(&merged, other);
    let result = merged.into_clean().expect("a journal has a conflict");
    let lines = |text| without_bom(text).lines().map(|line| without_bom(line).trim_ascii_end()).collect::<Vec<_>>();
    let (kept, old) = (lines(&result), lines(texts.base));
    for line in [lines(texts.ours), lines(texts.theirs)].concat().into_iter().filter(|line| !line.is_empty()) {
        let is_kept = kept.contains(&line) || old.contains(&line);
        assert!(is_kept, "{:?} is missing from {:?}", line.as_bstr(), result.as_bstr());
    }
}
