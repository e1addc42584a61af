//! The words that name an item, in a heading or after a box: its ID, its title, and the marks around them.

use std::ops::Range;

use bstr::ByteSlice;

use super::Meaning;
use super::lines::{trim_start, trimmed};
use super::vocabulary::{TICKS, Vocabulary, is_among};
use crate::values::id::{code_length, local_length};
use crate::values::{ItemId, Status};

/// Names that are built like IDs.
const STANDARDS: [&str; 12] = ["UTF", "SHA", "ISO", "RFC", "HTTP", "TLS", "AES", "GPT", "X86", "IPV", "ES", "PEP"];

/// What plans call the parts that they number.
const STEPS: &str = "phase stage step task story milestone sprint epic part wave week iteration slice checkpoint";

/// Ranges count from the start of the text that was read.
#[derive(Clone, Debug)]
pub struct Label {
    pub id: Option<(ItemId, Range<usize>)>,
    /// Whether a dash or a colon sets the ID off from the title.
    pub is_set_off: bool,
    /// With no ID, all the words.
    pub title: Range<usize>,
    /// All the words, without a box, a tick or a strike around them.
    pub words: Range<usize>,
    /// The `[x]` or `[ ]` before the words.
    pub checkbox: Option<usize>,
    /// With the space beside it.
    pub tick: Option<Range<usize>>,
    pub is_struck: bool,
}

impl Label {
    /// `scope` is what a local ID starts with.
    pub fn read(text: &[u8], mut words: Range<usize>, scope: &str) -> Self {
        let checkbox = matches!(text[words.clone()], [b'[', b' ' | b'x' | b'X', b']', b' ', ..]).then_some(words.start);
        words = trimmed(text, words.start + checkbox.map_or(0, |_| 3)..words.end);
        let tick = tick(text, words.clone());
        match &tick {
            Some(tick) if tick.start == words.start => words.start = tick.end,
            Some(tick) => words.end = tick.start,
            None => {}
        }
        let id = leading_id(text, words.clone(), scope);
        let (mut title, is_set_off) =
            id.as_ref().map_or((words.clone(), false), |(_, _, title, is_so)| (title.clone(), *is_so));
        let id = id.map(|(id, span, ..)| (id, span));
        let is_id_struck =
            id.as_ref().is_some_and(|(_, span)| text[words.start..span.start].windows(2).any(|pair| pair == b"~~"));
        let struck = struck(text, title.clone());
        if let Some(inner) = &struck {
            words = if id.is_none() { inner.clone() } else { words };
            title = inner.clone();
        } else if is_id_struck {
            title.end = text[title.clone()].find("~~").map_or(title.end, |at| title.start + at);
        }
        Label { id, is_set_off, title, words, checkbox, tick, is_struck: is_id_struck || struck.is_some() }
    }

    /// The same for a heading, where `— done` after the title is as good as a tick.
    pub fn read_heading(text: &[u8], words: Range<usize>, scope: &str, vocabulary: Vocabulary) -> Self {
        let label = Label::read(text, words.clone(), scope);
        if vocabulary.is_strict || label.tick.is_some() || label.id.as_ref().is_some_and(|(id, _)| id.is_standard()) {
            return label;
        }
        match text[label.title.clone()].to_str().ok().and_then(|title| vocabulary.marked(title)) {
            Some((Meaning::Done, mark)) if mark.start > 0 && !label.is_struck => {
                let end = label.title.start + mark.start;
                Label { tick: Some(end..words.end), ..Label::read(text, words.start..end, scope) }
            }
            _ => label,
        }
    }

    /// The same where an ID is expected, so that any code that is set off will do, as in `E1 (P2):` or `3: Title`.
    pub fn read_step(text: &[u8], words: Range<usize>, scope: &str) -> Self {
        let label = Label::read(text, words, scope);
        let own = text[label.words.clone()].trim_start_with(|c| "*_`".contains(c));
        let start = label.words.end - own.len();
        let coded =
            local_length(own).filter(|_| label.id.is_none() && !own[0].is_ascii_lowercase()).and_then(|length| {
                let (title, is_set_off) = title_after(text, start + length..label.words.end)?;
                let id = Some((ItemId::local(scope, own[..length].to_str().ok()?), start..start + length));
                let is_marked = own[length..].starts_with(b"*")
                    || (start > label.words.start && text[title.start..].starts_with(b"("));
                (is_set_off || is_marked).then(|| Label { id, title, is_set_off: true, ..label.clone() })
            });
        coded.unwrap_or(label)
    }

    pub fn is_ticked(&self, text: &[u8]) -> bool {
        self.tick.is_some() || self.checkbox.is_some_and(|at| text[at + 1] != b' ')
    }

    /// Whether the ID is more than a word that is built like one, such as the `UTF-8` of `UTF-8 support`.
    pub fn has_plain_id(&self) -> bool {
        self.id.as_ref().is_some_and(|(id, _)| {
            let prefix = id.unscoped().split(['-', '_']).next().unwrap_or_default();
            let is_word = (id.is_numbered() && prefix.contains(char::is_lowercase)) || STANDARDS.contains(&prefix);
            self.is_set_off || !is_word
        })
    }
}

/// A tick before the words, or after them with no more than a word such as `Done` and a remark.
fn tick(text: &[u8], words: Range<usize>) -> Option<Range<usize>> {
    let own = &text[words.clone()];
    // Every tick starts with this byte.
    let symbol = |start: usize| own[start..].char_indices().next().map(|(_, length, c)| (start, start + length, c));
    let (start, end, _) = memchr::memchr_iter(0xE2, own).filter_map(symbol).find(|(.., c)| TICKS.contains(c))?;
    let after = own[end..].trim_start_with(|c| c == '\u{FE0F}' || c.is_whitespace());
    if start == 0 {
        return Some(words.start..words.end - after.len());
    }
    let is_last = !after.chars().next().is_some_and(char::is_alphanumeric) || Status::find(after).is_some();
    is_last.then(|| words.start + own[..start].trim_end().len()..words.end)
}

/// The words within `~~`, if no other words go on from them.
fn struck(text: &[u8], words: Range<usize>) -> Option<Range<usize>> {
    let own = &text[words.clone()];
    let inner = own[own.iter().take_while(|byte| **byte == b'*').count()..].strip_prefix(b"~~")?;
    let (start, length) = (words.end - inner.len(), inner.find("~~")?);
    let after = inner[length + 2..].trim_start_with(|c| c == '*' || c.is_whitespace());
    let is_whole = !after.chars().next().is_some_and(char::is_alphanumeric) || Status::find(after).is_some();
    is_whole.then_some(start..start + length)
}

/// The ID, where it and the title lie, and whether they are set apart. A symbol may come first.
fn leading_id(text: &[u8], words: Range<usize>, scope: &str) -> Option<(ItemId, Range<usize>, Range<usize>, bool)> {
    let is_decoration =
        |c: char| matches!(c, '*' | '_' | '`' | '[' | '~' | ' ') || !(c.is_ascii() || c.is_alphanumeric());
    let own = text[words.clone()].trim_start_with(is_decoration);
    let (is_hashed, own) = own.strip_prefix(b"#").map_or((false, own), |number| (true, number));
    let start = words.end - own.len();
    let (id, length) = match ItemId::leading(own).filter(|_| !is_hashed) {
        Some((id, span)) => (id, span.end),
        None => {
            let length = local_length(own).filter(|length| {
                (is_hashed && own[0].is_ascii_digit()) || is_local_id(&own[..*length], &own[*length..])
            })?;
            (ItemId::local(scope, own[..length].to_str().ok()?), length)
        }
    };
    let (title, is_set_off) = title_after(text, start + length..words.end)?;
    Some((id, start..start + length, title, is_set_off))
}

/// `T1`, `CHK001`, `US01`, `F1.1`, `2.1` and `2.` are IDs. The `S3` of `S3 bucket` and the `3` of `3 retries` are not.
fn is_local_id(word: &[u8], after: &[u8]) -> bool {
    let (letters, number) = word.split_at(word.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
    let is_dotted = number.contains(&b'.');
    match letters {
        _ if code_length(word).is_some() => true,
        b"" => is_dotted || after.starts_with(b".") || after.starts_with(b")"),
        b"T" => true,
        b"P" if number == b"0" => false,
        _ => letters.iter().all(u8::is_ascii_uppercase) && (number[0] == b'0' || (is_dotted && letters != b"V")),
    }
}

/// The title that follows an ID, and whether it is set off. `None` if the ID runs on, as in `BL-1's`.
fn title_after(line: &[u8], rest: Range<usize>) -> Option<(Range<usize>, bool)> {
    let mut text = &line[rest.clone()];
    text = &text[text.iter().take_while(|byte| b"*_`]~".contains(byte)).count()..];
    if text.starts_with(b"(") && line[..rest.end - text.len()].ends_with(b"]") {
        text = &text[text.find_byte(b')')? + 1..];
    }
    let is_separator = |c: char| {
        matches!(c, '-' | ':' | '.' | '|' | '·' | '−' | '：' | '\u{2010}'..='\u{2015}' | char::REPLACEMENT_CHARACTER)
    };
    let spaced = trim_start(text.strip_prefix(b")").unwrap_or(text));
    let title = spaced.trim_start_with(is_separator);
    let is_set_off = title.len() < spaced.len() || title.is_empty();
    let title = trim_start(title.strip_prefix(b"** ").unwrap_or(title));
    (title.len() < text.len() || text.is_empty()).then(|| (rest.end - title.len()..rest.end, is_set_off))
}

/// The kind and the number of a part of a plan, in lower case: `("stage", "3")` for `Stage 3: Mail`. `3. Mail` and
/// `M3: Mail` have no kind.
pub fn numbering(name: &str) -> Option<(String, String)> {
    let name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (kind, rest) =
        name.split_once(char::is_whitespace).filter(|(kind, _)| is_among(STEPS, kind)).unwrap_or(("", name));
    let (number, after) = rest.split_at(local_length(rest.as_bytes())?);
    let is_set_off =
        after.trim_start_matches([' ', '*']).starts_with(['.', ')', ':', '—', '–']) || after.starts_with(" - ");
    (!kind.is_empty() || is_set_off || number.contains('.'))
        .then(|| (kind.to_lowercase(), number.trim_start_matches('0').to_lowercase()))
}

/// The ID and the title in words that start with a code such as `TSK-SUM-001`.
pub fn split_code(words: &str, scope: &str) -> Option<(ItemId, String)> {
    let label = Some(Label::read(words.as_bytes(), 0..words.len(), scope)).filter(Label::has_plain_id)?;
    let (id, _) =
        label.id.filter(|(id, _)| id.local_part().is_some_and(|own| code_length(own.as_bytes()).is_some()))?;
    Some((id, words.get(label.title)?.to_owned()))
}

/// The words of a title in lower case, without markup, comments and the targets of links.
pub fn plain_words(title: &str) -> Vec<String> {
    let mut shown = title.to_lowercase();
    for (open, close) in [("](", ")"), ("<!--", "-->")] {
        let mut parts = shown.split(open);
        let first = parts.next().unwrap_or_default();
        let rest = parts.map(|part| part.split_once(close).map_or(part, |(_, after)| after));
        shown = [first].into_iter().chain(rest).collect::<Vec<_>>().join(" ");
    }
    let words = shown.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c));
    words.map(|word| word.replace(['\'', '’'], "")).filter(|word| !word.is_empty()).collect()
}
