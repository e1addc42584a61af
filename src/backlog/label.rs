//! The words that name an item, in a heading or after a box: its ID, its title, and the marks around them.

use std::ops::Range;

use bstr::ByteSlice;

use super::Meaning;
use super::lines::{trim_start, trimmed};
use super::vocabulary::{STEPS, TICKS, Vocabulary, is_among, words_in};
use crate::values::id::{code_length, local_length};
use crate::values::{ItemId, Status};

/// Names that are built like IDs.
const STANDARDS: [&str; 12] = ["UTF", "SHA", "ISO", "RFC", "HTTP", "TLS", "AES", "GPT", "X86", "IPV", "ES", "PEP"];

/// Ranges count from the start of the text that was read.
#[derive(Clone, Debug, Default)]
pub struct Label {
    pub id: Option<ItemId>,
    pub id_span: Range<usize>,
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
        let plain = Label { title: words.clone(), words: words.clone(), checkbox, tick, ..Label::default() };
        let with_id = leading_id(text, words.clone(), scope).and_then(|(id, span)| plain.with_id(text, id, span));
        let mut label = with_id.unwrap_or(plain);
        if let Some(inner) = struck(text, label.title.clone()) {
            label.words = if label.id.is_none() { inner.clone() } else { words };
            (label.title, label.is_struck) = (inner, true);
        } else if label.id.is_some() && text[words.start..label.id_span.start].contains_str("~~") {
            label.title.end = text[label.title.clone()].find("~~").map_or(label.title.end, |at| label.title.start + at);
            label.is_struck = true;
        }
        label
    }

    /// `None` if the ID runs on, as in `BL-1's`.
    fn with_id(&self, text: &[u8], id: ItemId, id_span: Range<usize>) -> Option<Self> {
        let (title, is_set_off) = title_after(text, id_span.end..self.words.end)?;
        Some(Label { id: Some(id), id_span, title, is_set_off, ..self.clone() })
    }

    /// Takes back an ID that turns out to be none, and so is part of the title.
    pub fn drop_id(&mut self) {
        (self.id, self.id_span, self.title) = (None, 0..0, self.words.clone());
    }

    pub fn is_standard(&self) -> bool {
        self.id.as_ref().is_some_and(ItemId::is_standard)
    }

    /// The same for a heading, where `— done` after the title is as good as a tick.
    pub fn read_heading(text: &[u8], words: Range<usize>, scope: &str, vocabulary: Vocabulary) -> Self {
        let label = Label::read(text, words.clone(), scope);
        if vocabulary.is_strict || label.tick.is_some() || label.is_standard() {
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
        let coded = || {
            let code = &own[..local_length(own)?];
            let coded = label.with_id(text, ItemId::local(scope, code.to_str().ok()?), start..start + code.len())?;
            let is_marked = own[code.len()..].starts_with(b"*")
                || (start > label.words.start && text[coded.title.start..].starts_with(b"("));
            (!code[0].is_ascii_lowercase() && (coded.is_set_off || is_marked))
                .then_some(Label { is_set_off: true, ..coded })
        };
        if label.id.is_some() { label } else { coded().unwrap_or(label) }
    }

    pub fn is_ticked(&self, text: &[u8]) -> bool {
        self.tick.is_some() || self.checkbox.is_some_and(|at| text[at + 1] != b' ')
    }

    /// Whether the ID is more than a word that is built like one, such as the `UTF-8` of `UTF-8 support`.
    pub fn has_plain_id(&self) -> bool {
        self.id.as_ref().is_some_and(|id| {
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

/// The ID and where it lies. A symbol may come first.
fn leading_id(text: &[u8], words: Range<usize>, scope: &str) -> Option<(ItemId, Range<usize>)> {
    let is_decoration = |c: char| "*_`[~ ".contains(c) || !(c.is_ascii() || c.is_alphanumeric());
    let own = text[words.clone()].trim_start_with(is_decoration);
    let (is_hashed, own) = own.strip_prefix(b"#").map_or((false, own), |number| (true, number));
    let start = words.end - own.len();
    if !is_hashed && let Some((id, span)) = ItemId::leading(own) {
        return Some((id, start..start + span.end));
    }
    let (word, after) = own.split_at(local_length(own)?);
    let is_id = (is_hashed && word[0].is_ascii_digit()) || is_local_id(word, after);
    is_id.then(|| (ItemId::local(scope, &word.to_str_lossy()), start..start + word.len()))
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

/// The title that follows an ID, and whether it is set off.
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

/// A numbered part of a plan, in lower case: `stage` and `3` for `Stage 3: Mail`. `3. Mail` and `M3: Mail` have no kind.
#[derive(PartialEq, Eq, Hash)]
pub struct PlanPart {
    pub kind: String,
    pub number: String,
}

pub fn numbering(name: &str) -> Option<PlanPart> {
    let name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (kind, rest) =
        name.split_once(char::is_whitespace).filter(|(kind, _)| is_among(STEPS, kind)).unwrap_or(("", name));
    let (number, after) = rest.split_at(local_length(rest.as_bytes())?);
    let is_set_off =
        after.trim_start_matches([' ', '*']).starts_with(['.', ')', ':', '—', '–']) || after.starts_with(" - ");
    (!kind.is_empty() || is_set_off || number.contains('.'))
        .then(|| PlanPart { kind: kind.to_lowercase(), number: number.trim_start_matches('0').to_lowercase() })
}

/// The ID and the title in words that start with a code such as `TSK-SUM-001`.
pub fn split_code(words: &str, scope: &str) -> Option<(ItemId, String)> {
    let label = Some(Label::read(words.as_bytes(), 0..words.len(), scope)).filter(Label::has_plain_id)?;
    let id = label.id.filter(|id| id.local_part().is_some_and(|own| code_length(own.as_bytes()).is_some()))?;
    Some((id, words.get(label.title)?.to_owned()))
}

/// The words of a title in lower case, without markup, comments and the targets of links.
pub fn plain_words(title: &str) -> Vec<String> {
    let mut shown = title.to_lowercase();
    if shown.contains([']', '<']) {
        shown = outside(&outside(&shown, "](", ")").join(" "), "<!--", "-->").join(" ");
    }
    words_in(&shown).map(|word| word.replace(['\'', '’'], "")).filter(|word| !word.is_empty()).collect()
}

/// The pieces of a text around what stands between `open` and `close`.
pub fn outside<'t>(text: &'t str, open: &str, close: &str) -> Vec<&'t str> {
    let mut pieces = text.split(open);
    let first = pieces.next();
    first.into_iter().chain(pieces.map(|piece| piece.split_once(close).map_or(piece, |(_, after)| after))).collect()
}
