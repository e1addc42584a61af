//! What an item's words mean: the names of its fields, and its Status and Priority in each spelling. Every list of
//! English words that a file is read by is here.

use std::ops::Range;
use std::sync::LazyLock;

use bstr::ByteSlice;

use super::{Field, Format, Meaning};
use crate::values::Status;
use crate::values::status::find_among;

pub(super) const TICKS: [char; 4] = ['✅', '✔', '✓', '☑'];

const FIELD_NAMES: [(Field, &[&str]); 2] = [
    (Field::Status, &["State"]),
    (Field::Deps, &["Depends on", "Depends", "Dependencies", "Dependency", "Dep", "Blocked by"]),
];
/// The words that are understood beside those of a strict item, and come first.
const WORDS: [(Status, &[&str]); 4] = [
    (
        Status::Ready,
        &["todo", "to-do", "open", "not-started", "ready-to-start", "ready-for-dev", "pending", "planned", "new"],
    ),
    (Status::InProgress, &["active"]),
    (Status::UnderReview, &["ready-for-review"]),
    (Status::Backlog, &["draft", "drafted"]),
];
/// What a Status, the end of a title or a section's name can say. `[words]` in the settings adds to these.
const PHRASES: [(Meaning, &str); 5] = [
    (
        Meaning::Done,
        "done complete completed finished shipped implemented resolved fixed closed merged released delivered deployed",
    ),
    (Meaning::Dropped, "dropped cancelled canceled rejected abandoned obsolete superseded wontfix won't-fix won't-do"),
    (
        Meaning::Deferred,
        "deferred parked postponed shelved skipped archived someday maybe future ideas icebox wishlist \
        parking-lot not-now out-of-scope post-mvp",
    ),
    (Meaning::Blocked, "blocked on-hold"),
    (
        Meaning::NotATask,
        "done-when complete-when done-criteria definition-of-done dod acceptance acceptance-criteria \
        acceptance-scenarios success-criteria success-metrics exit-criteria completion-criteria validation-checklist \
        verification-checklist testing-checklist test-checklist quality-gates non-goals template templates example \
        examples legend status-key task-format how-to-use",
    ),
];
const SYMBOLS: [(Status, &[char]); 4] = [
    (Status::Done, &TICKS),
    (Status::InProgress, &['🚧', '🔄']),
    (Status::Ready, &['⬜', '☐', '🔲', '◻']),
    (Status::Blocked, &['⛔', '🚫']),
];
const PRIORITIES: [&[&str]; 5] = [
    &["P0", "critical", "urgent", "highest"],
    &["P1", "high", "must"],
    &["P2", "medium", "normal", "should"],
    &["P3", "low", "could"],
    &["P4", "lowest"],
];
const EFFORTS: [&str; 6] = ["XS", "S", "M", "L", "XL", "XXL"];
/// The names of a table's column of titles, the likeliest first.
pub(super) const TITLES: [&str; 9] =
    ["title", "task", "name", "summary", "feature", "story", "user story", "item", "description"];
pub(super) const ASSIGNEE: [&str; 4] = ["assignee", "assignees", "assigned to", "owner"];
pub(super) const NOBODY: &str = "unassigned unclaimed unowned nobody anyone any tbd open available";
/// What plans call the parts that they number.
pub(super) const STEPS: &str =
    "phase stage step task story milestone sprint epic part wave week iteration slice checkpoint";
/// Words that leave a section's name meaning the same, as in `Recently completed tasks`.
pub(super) const FILLERS: &str = "task tasks item items work story stories feature features issue issues bugs log list \
    recently already previously phase phases milestone milestones sprint stage mvp status entry new backlog \
    enhancements improvements ideas plans considerations the this file checklist all overall global manual explicitly \
    release is today yesterday last week month so far";
pub(super) const MONTHS: &str = "january february march april may june july august september october november december";
/// Words that lead a remark, as in `deferred to Phase 5`.
pub(super) const LINKS: &str = "in on to for by via until from pending";
/// Words after which even `DONE` is part of the sentence, as in `Mark it as DONE`.
pub(super) const GOVERNING: &str = "as is are be to when if not or and it them the a of for from until once status \
    state mostly partly partially nearly almost half yet";
/// Words that take back a `done` before them. The second list counts only straight after a Status.
pub(super) const PARTLY: &str = "partly partially mostly except";
const OBJECTIONS: &str = "partial but not untested reopened";

#[derive(Clone, Copy, Debug)]
pub struct Vocabulary<'a> {
    pub format: &'a Format,
    /// `BL-` items, and those that are archived or deferred, have backlock's own names and nothing is assumed of them.
    pub is_strict: bool,
}

impl<'a> Vocabulary<'a> {
    pub fn field(self, name: &[u8]) -> Option<Field> {
        let is_it = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        let own = self.format.fields.entries().find(|(_, name)| is_it(name));
        let common = || FIELD_NAMES.iter().find(|(_, names)| !self.is_strict && names.iter().copied().any(is_it));
        own.map(|(field, _)| *field).or_else(|| Field::named(name)).or_else(|| common().map(|(field, _)| *field))
    }

    /// The field that has this name and value. `State: kept in the store` is prose.
    pub fn field_with(self, name: &[u8], value: &[u8]) -> Option<Field> {
        self.field(name).filter(|_| !name.eq_ignore_ascii_case(b"state") || self.find_status(value).is_some())
    }

    /// The name that a new field gets.
    pub fn name_of(self, field: Field) -> &'a str {
        self.format.fields.entries().find(|(each, _)| **each == field).map_or(field.name(), |(_, name)| name)
    }

    /// The team's first word for a status, if its settings have one.
    pub fn word_for(self, status: &Status) -> Option<&'a str> {
        self.format.statuses.entries().find(|(each, _)| *each == status).map(|(_, word)| word.as_str())
    }

    pub fn status(self, text: &str) -> Status {
        self.find_status(text.as_bytes()).map_or_else(|| Status::parse(text), |(status, _)| status)
    }

    /// A known status and where its name lies, apart from the decoration and remarks around it.
    pub fn find_status(self, text: &[u8]) -> Option<(Status, Range<usize>)> {
        let own = self
            .format
            .statuses
            .entries()
            .filter_map(|(status, word)| Some((status.clone(), find_own_word(text, word)?)));
        own.max_by_key(|(_, name)| name.len())
            .or_else(|| if self.is_strict { None } else { find_among(&WORDS, text) })
            .or_else(|| Status::find(text))
            .or_else(|| if self.is_strict { None } else { self.status_by_phrase(text) })
            .or_else(|| by_symbol(text))
            .map(|(status, name)| match status {
                Status::Done if !self.is_strict && is_taken_back(text, &name) => (Status::InProgress, 0..text.len()),
                _ => (status, name),
            })
    }

    /// What the Status of a section or a file says of the work in it. `Draft` defers nothing.
    pub(super) fn said_by(self, text: &str) -> Option<Meaning> {
        match self.status(text) {
            Status::Done => Some(Meaning::Done),
            Status::Rejected => Some(Meaning::Dropped),
            _ => (self.status_by_phrase(text.as_bytes())?.0 == Status::Backlog).then_some(Meaning::Deferred),
        }
    }

    fn status_by_phrase(self, text: &[u8]) -> Option<(Status, Range<usize>)> {
        let (start, ..) = text.char_indices().find(|(.., c)| c.is_alphanumeric())?;
        let (meaning, length) = self.phrase(&text[start..])?;
        // `Deferred to May` is deferred, but `Fixed in part` is not done.
        let goes_on = text[start + length..].trim_start().chars().next().is_some_and(char::is_alphabetic);
        Some((meaning.status()?, start..start + length)).filter(|_| meaning == Meaning::Deferred || !goes_on)
    }

    /// The meaning and the length of the longest phrase that starts a text.
    pub(super) fn phrase(self, text: &[u8]) -> Option<(Meaning, usize)> {
        static USUAL: LazyLock<Vec<(Meaning, &str)>> = LazyLock::new(|| {
            PHRASES.iter().flat_map(|(meaning, all)| all.split_whitespace().map(|each| (*meaning, each))).collect()
        });
        let first = text.first()?.to_ascii_lowercase();
        let usual = USUAL.iter().copied().filter(|(_, phrase)| phrase.as_bytes()[0] == first);
        let own = self.format.words.entries().map(|(meaning, phrase)| (*meaning, phrase.as_str()));
        let folded = |text: &str| text.to_lowercase().replace('-', " ");
        let is_there = |(_, phrase): &(Meaning, &str)| {
            text.split_at_checked(phrase.len()).is_some_and(|(start, rest)| {
                !rest.chars().next().is_some_and(|c| c.is_alphanumeric() || c == '-')
                    && start.to_str().is_ok_and(|start| folded(start) == folded(phrase))
            })
        };
        usual.chain(own).filter(is_there).map(|(meaning, phrase)| (meaning, phrase.len())).max_by_key(|found| found.1)
    }

    /// 0 for the most urgent.
    pub fn priority(self, text: &str) -> Option<u8> {
        let (word, known) = (first_word(text)?, if self.is_strict { 1 } else { usize::MAX });
        let is_it = |words: &[&str]| words.iter().take(known).any(|each| word.eq_ignore_ascii_case(each));
        (0..).zip(PRIORITIES).find(|(_, words)| is_it(words)).map(|(rank, _)| rank)
    }

    /// 0 for the least.
    pub fn effort(self, text: &str) -> Option<u8> {
        let word = first_word(text)?;
        (0..).zip(EFFORTS).find(|(_, name)| word.eq_ignore_ascii_case(name)).map(|(rank, _)| rank)
    }
}

/// True for `~~Done~~`, `Done (partially)`, `Implemented, not tested` and `Done: 3 of 7`.
fn is_taken_back(text: &[u8], name: &Range<usize>) -> bool {
    let rest = text[name.end..].to_str_lossy();
    let words: Vec<&str> = rest.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(3).collect();
    match words[..] {
        _ if text[..name.start].ends_with(b"~~") => true,
        [some, "of", all] => matches!((some.parse::<u32>(), all.parse()), (Ok(some), Ok(all)) if some < all),
        ["not", "needed", ..] | [] => false,
        [first, ..] => is_among(PARTLY, first) || is_among(OBJECTIONS, first),
    }
}

/// Whether a word is one of those in a list, in any letter case.
pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|each| each.eq_ignore_ascii_case(word))
}

/// An apostrophe does not end a word.
pub(super) fn words_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c)).filter(|word| !word.is_empty())
}

fn first_word(text: &str) -> Option<&str> {
    text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())
}

/// A team's word may be in any script, or a symbol.
fn find_own_word(text: &[u8], word: &str) -> Option<Range<usize>> {
    let (text, word) = (text.to_str().ok()?, word.trim());
    let mut starts =
        text.char_indices().map(|(at, _)| at).take_while(|at| !text[..*at].contains(char::is_alphanumeric));
    let is_it =
        |at: &usize| text.get(*at..at + word.len()).is_some_and(|own| own.to_lowercase() == word.to_lowercase());
    let start = starts.find(is_it).filter(|_| !word.is_empty())?;
    (!text[start + word.len()..].trim_start().starts_with(char::is_alphabetic)).then_some(start..start + word.len())
}

/// A box or a symbol, with no words beside it that may say otherwise, as in `✅ Approved`.
fn by_symbol(text: &[u8]) -> Option<(Status, Range<usize>)> {
    let (start, _, first) = text.char_indices().find(|(_, _, c)| !"*_` ".contains(*c))?;
    let end = text.trim_end_with(|c| "*_` ".contains(c)).len();
    let status = match &text[start..end] {
        b"[ ]" => &Status::Ready,
        b"[-]" | b"[~]" | b"[/]" => &Status::InProgress,
        b"[x]" | b"[X]" => &Status::Done,
        marks if marks.iter().any(u8::is_ascii_alphabetic) => return None,
        _ => &SYMBOLS.iter().find(|(_, symbols)| symbols.contains(&first))?.0,
    };
    Some((status.clone(), start..end))
}
