//! What every reader and writer of people's text needs: which bytes count as text, and how text from a user is
//! kept from becoming structure. Pure.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Why a file cannot be read as lines of text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    #[error("it is saved as UTF-16 or holds NUL bytes; save it as UTF-8")]
    Binary,
    #[error("its lines end in a bare CR; save it with LF or CRLF line ends")]
    CrOnly,
    #[error("it is larger than the limit of 64 MiB; split it")]
    TooLarge,
}

pub const MAX_FILE_BYTES: u64 = 64 << 20;

pub fn check(bytes: &[u8]) -> Result<(), NotText> {
    // Git calls a file binary by a NUL in its first 8,000 bytes.
    let start = &bytes[..bytes.len().min(8000)];
    if bytes.len() as u64 > MAX_FILE_BYTES {
        Err(NotText::TooLarge)
    } else if start.contains(&0) {
        Err(NotText::Binary)
    } else if start.contains(&b'\r') && !bytes.trim_ascii_end().contains(&b'\n') && bytes.trim_ascii().contains(&b'\r')
    {
        Err(NotText::CrOnly)
    } else {
        Ok(())
    }
}

pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

/// The line end that a file uses, going by its first line.
pub fn line_end(bytes: &[u8]) -> &'static str {
    match memchr::memchr(b'\n', bytes) {
        Some(at) if bytes[..at].ends_with(b"\r") => "\r\n",
        _ => "\n",
    }
}

/// A user's text as part of one line: line breaks and other control characters become spaces.
pub fn one_line(text: &str) -> String {
    if !text.contains(breaks_a_line) {
        return text.trim().to_owned();
    }
    text.split(breaks_a_line).filter(|part| !part.is_empty()).join(" ").trim().to_owned()
}

pub fn breaks_a_line(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

/// Whether a character makes a terminal show the text after it in another order.
pub fn reorders(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Another party's words, such that they can neither start a line, nor pad their way to one, nor hide anything.
pub fn plain_line(text: &str) -> String {
    // Tag characters spell out text that a model reads and a person does not see.
    let is_hidden = |c: char| reorders(c) || matches!(c, '\u{E0000}'..='\u{E007F}');
    one_line(&text.replace(is_hidden, "")).split_whitespace().join(" ")
}

/// A word as it must be typed into a shell, for the commands that hints offer.
pub fn shell_word(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:=+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// `a, b, c and 4 more`
pub fn some_of<T: ToString>(all: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut all = all.into_iter();
    let shown = all.by_ref().take(most).map(|each| each.to_string()).join(", ");
    match all.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// Without repeats, in the order given.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(all: &[T]) -> Vec<T> {
    all.iter().unique().cloned().collect()
}

/// `1 item`, `2 items`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One line of JSON. JSON escapes the C0 controls by itself, but not DEL and the C1 controls, which terminals also obey.
pub fn json(value: &impl serde::Serialize) -> String {
    let mut text = String::new();
    for c in serde_json::to_string(value).unwrap_or_default().chars() {
        if c.is_control() { text += &format!("\\u{:04x}", c as u32) } else { text.push(c) }
    }
    text
}

/// Has serde read a type from a string, with the function that parses one.
macro_rules! deserialize_with {
    ($type:ty, $parse:expr) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                $parse(&<String as serde::Deserialize>::deserialize(input)?).map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use deserialize_with;

/// Another file in the same folder of a repository. `with_file_name` would put a backslash before it on Windows.
pub fn sibling(path: &Utf8Path, name: &str) -> Utf8PathBuf {
    path.as_str().rsplit_once('/').map_or_else(|| name.into(), |(folder, _)| format!("{folder}/{name}").into())
}

pub fn has_stem(path: &Utf8Path, stems: &[&str]) -> bool {
    path.file_stem().is_some_and(|stem| stems.iter().any(|each| stem.eq_ignore_ascii_case(each)))
}

pub fn has_extension(path: &Utf8Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|each| own.eq_ignore_ascii_case(each)))
}

/// False for `prd.json`, which a line of Markdown would break. A plain `TODO` or `todo.txt` can take one.
pub fn may_hold_markdown(path: &Utf8Path) -> bool {
    path.extension().is_none() || has_extension(path, &["md", "markdown", "mdown", "mkd", "mdx", "mdc", "txt", "text"])
}

/// Whether the file has a name that people give to a folder's one list of work.
pub fn is_list_name(path: &Utf8Path) -> bool {
    has_stem(path, &["BACKLOG", "TODO", "TASKS", "ROADMAP"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_become_spaces() {
        assert_eq!(one_line("a\r\n### b\u{2028}c\x1b\n"), "a ### b c");
    }

    #[test]
    fn files_that_are_not_lines_of_text_are_named() {
        assert_eq!(check(b"\xFF\xFE#\0"), Err(NotText::Binary));
        assert_eq!(check(b"# a\rb\r"), Err(NotText::CrOnly));
        assert_eq!(check(b"# a\r\n"), Ok(()));
        assert_eq!(check(b"caf\xE9\n"), Ok(()));
    }

    #[test]
    fn shell_words_are_quoted_where_needed() {
        assert_eq!(shell_word("BL-1"), "BL-1");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
    }
}
