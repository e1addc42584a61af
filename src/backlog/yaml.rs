//! A file's front matter, cut into its top-level keys. Each key is parsed by itself, so a slip in one, such as an
//! unquoted `@name`, costs no other its meaning, and what is not rewritten keeps its bytes.

use std::ops::Range;

use bstr::ByteSlice;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::lines;
use crate::values::text::line_end;

/// A key with its value, and the comments and blank lines below it.
#[derive(Clone, Debug)]
pub struct Key<'a> {
    pub at: usize,
    pub name: &'a [u8],
    pub text: &'a [u8],
}

/// A plain value, and where it is written in its key's text.
pub struct Scalar {
    pub text: String,
    pub span: Range<usize>,
}

pub enum Value {
    One(Scalar),
    List(Vec<Scalar>),
}

fn name_in(line: &[u8]) -> Option<&[u8]> {
    let colon = line.find_iter(":").find(|at| line.get(at + 1).is_none_or(u8::is_ascii_whitespace))?;
    let is_key = !matches!(line, [b' ' | b'\t' | b'#' | b'|' | b'*', ..] | [b'-', b' ', ..]);
    is_key.then(|| line[..colon].trim_with(|c| "\"' ".contains(c)))
}

/// Where the keys lie between the two `---`, and where the text goes on after them.
pub fn front_matter(text: &[u8]) -> Option<(Range<usize>, usize)> {
    let mut lines = lines::with_offsets(text).skip_while(|(_, line)| lines::is_blank(line));
    lines.next().filter(|(_, line)| line.trim_ascii_end() == b"---")?;
    let is_content = |(_, line): &(usize, &[u8])| !line.starts_with(b"# ") && !lines::is_blank(line);
    let (start, _) = lines.clone().find(is_content).filter(|(_, line)| name_in(line).is_some())?;
    let (end, last) = lines.find(|(_, line)| matches!(line.trim_ascii_end(), b"---" | b"..."))?;
    (start < end).then_some((start..end, end + last.len()))
}

pub fn keys(text: &[u8], span: Range<usize>) -> Vec<Key<'_>> {
    let mut keys: Vec<Key> = Vec::new();
    for (at, line) in lines::with_offsets(&text[span.clone()]).map(|(at, line)| (span.start + at, line)) {
        match (name_in(line), keys.last_mut()) {
            (None, Some(last)) => last.text = &text[last.at..at + line.len()],
            (name, _) => keys.push(Key { at, name: name.unwrap_or_default(), text: line }),
        }
    }
    keys
}

/// A text as a YAML value, in quotes if it would not read back without them.
pub fn scalar(text: &str) -> String {
    let line = format!("key: {text}");
    let read = Key { at: 0, name: b"key", text: line.as_bytes() }.value();
    let is_text = text.contains(char::is_alphabetic) && !["true", "false"].contains(&&*text.to_lowercase())
        || text == crate::values::FREE;
    match read {
        Some(Value::One(one)) if one.text == text && is_text => text.to_owned(),
        _ => format!("'{}'", text.replace('\'', "''")),
    }
}

impl Key<'_> {
    /// `None` for what is no valid YAML, and for anything but a plain value or a list of them.
    pub fn value(&self) -> Option<Value> {
        let text = self.text.to_str().ok()?;
        let events: Vec<_> = Parser::new_from_str(text).collect::<Result<_, _>>().ok()?;
        // The parser counts characters.
        let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        let scalar = |(event, span): &(Event, saphyr_parser::Span)| {
            let Event::Scalar(value, style, ..) = event else { return None };
            let span = lines::trimmed(self.text, *offsets.get(span.start.index())?..*offsets.get(span.end.index())?);
            let is_null = *style == ScalarStyle::Plain && matches!(&**value, "~" | "null" | "Null" | "NULL");
            Some(Scalar { text: if is_null { String::new() } else { value.to_string() }, span })
        };
        // The stream, the document and the mapping open and close around the key and its value.
        match events.get(4..events.len().checked_sub(3)?)? {
            [one] => scalar(one).map(Value::One),
            [(Event::SequenceStart(..), _), members @ .., (Event::SequenceEnd, _)] => {
                members.iter().map(scalar).collect::<Option<_>>().map(Value::List)
            }
            _ => None,
        }
    }

    /// Its value as text, a list's with commas. What is no valid YAML is read as it stands after the colon.
    pub fn words(&self) -> String {
        match self.value() {
            Some(Value::One(one)) => one.text,
            Some(Value::List(all)) => all.into_iter().map(|each| each.text).collect::<Vec<_>>().join(", "),
            None => self.text[self.span()].to_str_lossy().into_owned(),
        }
    }

    /// Where its value is written.
    pub fn span(&self) -> Range<usize> {
        let after_colon = self.text.find_byte(b':').map_or(0, |at| at + 1);
        match self.value() {
            Some(Value::One(one)) if one.span.start >= after_colon && !one.span.is_empty() => one.span,
            Some(Value::One(_)) => after_colon..after_colon,
            Some(Value::List(_)) => lines::trimmed(self.text, after_colon..self.text.len()),
            None => lines::trimmed(self.text, after_colon..self.text.find_byte(b'\n').unwrap_or(self.text.len())),
        }
    }

    /// The key with another value, in the quotes that the old one had.
    pub fn with_value(&self, value: &str) -> Vec<u8> {
        let span = self.span();
        let new = match self.text[span.clone()].first() {
            Some(b'\'') => format!("'{}'", value.replace('\'', "''")),
            Some(b'"') => crate::values::text::json(&value),
            Some(_) => scalar(value),
            None => format!(" {}", scalar(value)),
        };
        [&self.text[..span.start], new.as_bytes(), &self.text[span.end..]].concat()
    }

    /// A list's members, each with its text and as it is written. `None` unless it is a list with no comment in it.
    pub fn members(&self) -> Option<Vec<(String, &[u8])>> {
        let all = match self.value()? {
            Value::List(all) => all,
            Value::One(one) => one.text.is_empty().then(Vec::new)?,
        };
        let hashes = |text: &[u8]| text.find_iter("#").count();
        let is_bare = hashes(self.text) == all.iter().map(|each| hashes(&self.text[each.span.clone()])).sum::<usize>();
        is_bare.then(|| all.into_iter().map(|each| (each.text, &self.text[each.span])).collect())
    }

    /// A list that has members, with these in their place.
    pub fn with_members(&self, members: &[&[u8]]) -> Option<Vec<u8>> {
        let Value::List(old) = self.value()? else { return None };
        let (first, last, eol) = (old.first()?.span.start, old.last()?.span.end, line_end(self.text));
        let joint = match self.text[..first].rfind_byte(b'\n').filter(|_| !self.text[..first].contains(&b'[')) {
            Some(at) => [eol.as_bytes(), &self.text[at + 1..first]].concat(),
            None => b", ".to_vec(),
        };
        Some(match members {
            [] => [self.name, b": []", eol.as_bytes()].concat(),
            _ => [&self.text[..first], &members.join(&joint[..]), &self.text[last..]].concat(),
        })
    }
}
