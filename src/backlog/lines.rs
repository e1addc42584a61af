//! Lines of Markdown, and what one looks like by itself. `markdown` knows what it is in its place.

use std::ops::Range;

use bstr::ByteSlice;

/// Each line with its offset. A line includes its line end.
pub fn with_offsets(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let line = &rest[..memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1)];
        start += line.len();
        Some((start - line.len(), line))
    })
}

pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

/// The first line, without its line end.
pub fn first(text: &[u8]) -> &[u8] {
    text.lines().next().unwrap_or_default()
}

pub fn without_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The part of `range` that is left when white space is trimmed. An all-blank range shrinks to its start.
pub fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let end = range.start + trim_end(&text[range.clone()]).len();
    end - trim_start(&text[range.start..end]).len()..end
}

// Trimming by Unicode's rules takes far longer, and is seldom needed.
pub fn trim_start(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    if text.chars().next().is_some_and(char::is_whitespace) { text.trim_start() } else { text }
}

fn trim_end(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_end();
    if text.last().is_none_or(u8::is_ascii_graphic) { text } else { text.trim_end() }
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// `---`, `***` or `___`
pub fn is_rule(line: &[u8]) -> bool {
    let Some(mark @ (b'-' | b'*' | b'_')) = line.trim_ascii().first() else { return false };
    line.iter().all(|byte| byte == mark || byte.is_ascii_whitespace())
        && line.iter().filter(|byte| *byte == mark).count() >= 3
}

/// `===` or `---`, which make a heading of the paragraph above.
pub fn is_underline(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), marks @ [mark @ (b'=' | b'-'), ..] if marks.iter().all(|byte| byte == mark))
}

/// What follows a list marker such as `- ` or `1. `, if the line has one.
pub fn after_bullet(line: &[u8]) -> Option<&[u8]> {
    let line = line.trim_ascii_start();
    let digits = line.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
    match (digits, &line[digits..]) {
        (0, [b'-' | b'*' | b'+', b' ' | b'\t', rest @ ..]) | (1.., [b'.' | b')', b' ' | b'\t', rest @ ..]) => {
            Some(rest.trim_ascii_start())
        }
        _ => None,
    }
}

/// The text of a task-list line, after its box.
pub fn task_text(line: &[u8]) -> Option<&[u8]> {
    match after_bullet(line)? {
        [b'[', b' ' | b'x' | b'X' | b'-' | b'~' | b'/' | b'!', b']', rest @ ..] => Some(rest.trim_ascii()),
        _ => None,
    }
}

/// The level of an ATX heading and where its text lies.
pub fn heading(line: &[u8]) -> Option<(usize, Range<usize>)> {
    let indent = line.iter().take_while(|byte| **byte == b' ').count();
    let level = line[indent..].iter().take_while(|byte| **byte == b'#').count();
    let rest = &line[indent + level..];
    if indent > 3 || !(1..=6).contains(&level) || rest.chars().next().is_some_and(|c| !c.is_whitespace()) {
        return None;
    }
    let text = trimmed(line, indent + level..line.len());
    let open = &line[text.start..text.end - line[text.clone()].iter().rev().take_while(|byte| **byte == b'#').count()];
    let closed = open.len() < text.len() && open.last().is_none_or(u8::is_ascii_whitespace);
    Some((level, if closed { trimmed(line, text.start..text.start + open.len()) } else { text }))
}

/// One of git's conflict markers, other than the `=======` that Markdown also uses under a heading.
pub fn is_conflict_marker(line: &[u8]) -> bool {
    let Some(mark @ (b'<' | b'>')) = line.first() else { return false };
    let length = line.iter().take_while(|byte| *byte == mark).count();
    length >= 7 && line.get(length).is_none_or(u8::is_ascii_whitespace)
}

/// A fence's character and length, and what follows it.
pub fn fence(line: &[u8]) -> Option<(u8, usize, &[u8])> {
    let mark = *line.first().filter(|mark| matches!(mark, b'`' | b'~'))?;
    let length = line.iter().take_while(|byte| **byte == mark).count();
    (length >= 3).then(|| (mark, length, &line[length..]))
}

/// Whether the line starts as a fence or a comment does, so that an edit of the rest of it could open one.
pub fn may_open_opaque(line: &[u8]) -> bool {
    let content = line.trim_ascii_start();
    content.starts_with(b"<!--") || fence(after_bullet(content).unwrap_or(content)).is_some()
}

/// Whether a text has this piece of a word, in any letter case. A quick look, which spares most items a closer one.
pub fn mentions(text: &[u8], piece: &str) -> bool {
    let first = piece.as_bytes()[0];
    let is_it =
        |at: usize| text.get(at..at + piece.len()).is_some_and(|own| own.eq_ignore_ascii_case(piece.as_bytes()));
    memchr::memchr2_iter(first, first.to_ascii_uppercase(), text).any(is_it)
}

/// A user's text as part of a line of Markdown, where it can neither open nor close a comment.
pub fn inline(text: &str) -> String {
    crate::values::text::one_line(text).replace("<!--", "<\\!--").replace("-->", "--\\>")
}
