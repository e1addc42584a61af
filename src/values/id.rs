//! Item IDs. Case and zero padding do not matter, and IDs sort by their numbers.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Range;

use bstr::ByteSlice;
use camino::Utf8Path;
use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::text::{is_list_name, one_line, shell_word};

/// A numbered ID (`BL-0428`, `BL-E02-F01`, `TASK-12`), a local one with its scope (`001-export/T002`), or a name
/// made of an item's words or its path.
#[derive(Clone, Debug, Display, Serialize, Deserialize)]
#[display("{written}")]
#[serde(into = "String", from = "String")]
pub struct ItemId {
    written: Box<str>,
    /// Folded, with each number after its length, so that byte order is ID order.
    key: Box<[u8]>,
}

/// The parts of an ID that is counted upward.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Serial {
    /// `BL`, or for a local ID all that comes before its last number: `001-export/T`.
    pub prefix: String,
    pub number: u64,
    pub digits: usize,
}

impl Serial {
    pub fn id(&self) -> ItemId {
        let dash = if self.prefix.contains('/') { "" } else { "-" };
        ItemId::new(&format!("{}{dash}{:02$}", self.prefix, self.number, self.digits))
    }
}

impl ItemId {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        if numbered_length(bytes) != Some(bytes.len()) {
            let written = one_line(text);
            if written != text {
                return ItemId::new(&written);
            }
            // `~` sorts after every numbered ID.
            return ItemId { key: format!("~{}", written.to_lowercase()).into_bytes().into(), written: written.into() };
        }
        let mut key = Vec::with_capacity(bytes.len() + 2);
        for run in bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let zeros = run.iter().take_while(|byte| **byte == b'0').count();
            if run[0].is_ascii_digit() {
                key.push((run.len() - zeros) as u8);
            }
            key.extend(run[zeros..].iter().map(u8::to_ascii_uppercase));
        }
        ItemId { written: text.into(), key: key.into() }
    }

    /// The numbered ID that starts `text`, perhaps in bold, in code or as a link, and where it lies.
    pub fn leading(text: &[u8]) -> Option<(ItemId, Range<usize>)> {
        let start = text.iter().take_while(|byte| b"*_`[~".contains(byte)).count();
        let (id, length) = ItemId::numbered(&text[start..])?;
        let is_whole = id.is_standard() || code_length(&text[start..]) <= Some(length);
        is_whole.then_some((id, start..start + length))
    }

    fn numbered(text: &[u8]) -> Option<(ItemId, usize)> {
        let length = numbered_length(text)?;
        Some((ItemId::new(std::str::from_utf8(&text[..length]).ok()?), length))
    }

    /// An ID that restarts in each file, with that file's scope.
    pub fn local(scope: &str, id: &str) -> Self {
        ItemId::new(&format!("{scope}/{id}"))
    }

    /// Every numbered ID that `text` mentions.
    pub fn mentioned(text: &[u8]) -> Vec<(ItemId, Range<usize>)> {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < text.len() {
            let word = text[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            match ItemId::numbered(&text[at..]) {
                Some((id, length)) => {
                    found.push((id, at..at + length));
                    at += length;
                }
                None => at += word.max(1),
            }
        }
        found
    }

    /// Where `text` has this ID, or a local one as its own file writes it.
    pub fn mentions_in(&self, text: &[u8]) -> Vec<Range<usize>> {
        let Some(local) = self.local_part() else {
            return ItemId::mentioned(text).into_iter().filter(|(id, _)| id == self).map(|(_, span)| span).collect();
        };
        let is_whole = |at: &usize| {
            let is_joined = text[..*at].last().is_some_and(|before| before.is_ascii_alphanumeric() || *before == b'.');
            !is_joined && local_length(&text[*at..]) == Some(local.len())
        };
        memchr::memmem::find_iter(text, local).filter(is_whole).map(|at| at..at + local.len()).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_numbered(&self) -> bool {
        !self.key.starts_with(b"~")
    }

    /// Whether the ID has the prefix that makes a heading an item by itself.
    pub fn is_standard(&self) -> bool {
        self.key.starts_with(b"BL-")
    }

    /// The `US` of `US-01`.
    pub fn prefix(&self) -> Option<&[u8]> {
        if self.is_numbered() { self.key.split(|byte| *byte == b'-').next() } else { None }
    }

    /// The ID as its own file writes it, if it has a number: all of `US-01`, and the `T002` of `001-export/T002`.
    pub fn in_file(&self) -> Option<&str> {
        match self.written.rsplit_once('/') {
            Some((_, local)) => is_local(local).then_some(local),
            None => self.is_numbered().then_some(&self.written),
        }
    }

    /// The `T002` of a local ID.
    pub fn local_part(&self) -> Option<&str> {
        if self.is_numbered() { None } else { self.in_file() }
    }

    /// What is written for it in its own file, whether or not it has a number.
    pub fn unscoped(&self) -> &str {
        self.in_file().unwrap_or(&self.written)
    }

    /// A part of an item (`F-018a`, `BACK-535.9`) counts as its number.
    pub fn serial(&self) -> Option<Serial> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (prefix, digits) = if self.is_numbered() {
            let (prefix, rest) = self.written.split_once('-')?;
            (prefix.to_uppercase(), &rest[..rest.len() - rest.trim_start_matches(is_digit).len()])
        } else {
            let counted = self.in_file().map(|_| self.written.trim_end_matches(|c| !is_digit(c)))?;
            let prefix = counted.trim_end_matches(is_digit);
            (prefix.to_owned(), &counted[prefix.len()..])
        };
        Some(Serial { prefix, number: digits.parse().ok()?, digits: digits.len() })
    }

    /// The ID as one word of a shell command.
    pub fn typed(&self) -> String {
        shell_word(&self.written)
    }
}

/// The last `count` names of a path.
fn tail(path: &str, count: usize) -> &str {
    path.rmatch_indices('/').nth(count - 1).map_or(path, |(at, _)| &path[at + 1..])
}

fn without_extension(path: &Utf8Path) -> &str {
    &path.as_str()[..path.as_str().len() - path.extension().map_or(0, |extension| extension.len() + 1)]
}

/// What a file's local IDs start with: its folder, and its own name too where the folder may have other lists.
pub fn usual_scope(path: &Utf8Path) -> &str {
    match path.as_str().rsplit_once('/') {
        Some((folder, _)) if is_list_name(path) => tail(folder, 1),
        _ => tail(without_extension(path), 2),
    }
}

/// As much of the path as tells the file from these others, which have its usual scope.
pub fn scope_among<'p>(path: &'p Utf8Path, all: &[&'p Utf8Path]) -> &'p str {
    let has_neighbour = |own: &Utf8Path| all.iter().any(|other| *other != own && other.parent() == own.parent());
    let whole = |own: &'p Utf8Path| match own.as_str().rsplit_once('/') {
        Some((folder, _)) if is_list_name(own) && !has_neighbour(own) => folder,
        _ => without_extension(own),
    };
    let is_alike = |other, count| tail(whole(other), count).eq_ignore_ascii_case(tail(whole(path), count));
    let is_unique = |count: &usize| all.iter().filter(|other| is_alike(other, *count)).count() == 1;
    (2..=path.iter().count()).find(is_unique).map_or(whole(path), |count| tail(whole(path), count))
}

/// The length of the `TSK-SUM-001`, `AP-2026-003` or `TASK_01` that starts `text`. Such a code is a local ID, since in a
/// branch's name or a message the same shape may be a numbered ID among other words, as in `FIX-US-12` or `US-12-404`.
pub fn code_length(text: &[u8]) -> Option<usize> {
    let length = run(text, 0, 40, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"-_".contains(byte));
    let code = text[..length].trim_end_with(|c| "-_".contains(c));
    let parts = || code.split(|byte| b"-_".contains(byte));
    let is_code = code.first()?.is_ascii_uppercase()
        && (parts().count() > 2 || code.contains(&b'_'))
        && parts().all(|part| !part.is_empty())
        && parts().next_back()?.iter().all(u8::is_ascii_digit);
    (is_code && text.get(code.len()).is_none_or(|next| !next.is_ascii_alphanumeric())).then_some(code.len())
}

/// The length of the `T001`, `2.1`, `E01.S02`, `7` or code that starts `text`: an ID that may restart in each file.
pub fn local_length(text: &[u8]) -> Option<usize> {
    if let Some(length) = code_length(text) {
        return Some(length);
    }
    let number = |from: usize| {
        let letters = run(text, from, 3, u8::is_ascii_alphabetic);
        let digits = run(text, from + letters, 9, u8::is_ascii_digit);
        (digits > 0).then_some(letters + digits)
    };
    let mut at = number(0)?;
    while text.get(at) == Some(&b'.')
        && let Some(length) = number(at + 1)
    {
        at += 1 + length;
    }
    at += run(text, at, 1, u8::is_ascii_lowercase);
    text.get(at).is_none_or(|next| !next.is_ascii_alphanumeric()).then_some(at)
}

pub fn is_local(text: &str) -> bool {
    local_length(text.as_bytes()) == Some(text.len())
}

fn run(text: &[u8], from: usize, most: usize, wanted: fn(&u8) -> bool) -> usize {
    text.iter().skip(from).take(most).take_while(|byte| wanted(byte)).count()
}

/// The length of the `PREFIX-12` or `PREFIX-E02-F01` that starts `text`.
fn numbered_length(text: &[u8]) -> Option<usize> {
    let run = |from, most, wanted| run(text, from, most, wanted);
    text.first().filter(|first| first.is_ascii_alphabetic())?;
    let mut at = run(0, 16, u8::is_ascii_alphanumeric);
    let mut end = None;
    for _ in 0..4 {
        if text.get(at) != Some(&b'-') {
            break;
        }
        let letters = run(at + 1, 3, u8::is_ascii_alphabetic);
        let digits = run(at + 1 + letters, 18, u8::is_ascii_digit);
        at += 1 + letters + digits;
        // One letter may follow, as in a split item's `BL-12a`.
        at += run(at, 1, u8::is_ascii_alphabetic);
        if digits == 0 || text.get(at).is_some_and(u8::is_ascii_alphanumeric) {
            break;
        }
        end = Some(at);
        if letters == 0 {
            break;
        }
    }
    // `BL-12.1` is not `BL-12`.
    let mut end = end?;
    for _ in 0..3 {
        if text.get(end) == Some(&b'.') && run(end + 1, 9, u8::is_ascii_digit) > 0 {
            end += 1 + run(end + 1, 9, u8::is_ascii_digit);
        }
    }
    Some(end)
}

impl PartialEq for ItemId {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for ItemId {}

impl Hash for ItemId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Ord for ItemId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl PartialOrd for ItemId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<String> for ItemId {
    fn from(text: String) -> Self {
        ItemId::new(&text)
    }
}

impl From<ItemId> for String {
    fn from(id: ItemId) -> String {
        id.written.into()
    }
}
