//! Path patterns, for claims and for settings: cleaning, matching and overlap. Pure.

mod overlap;
mod wildcard;

use camino::Utf8Path;
use derive_more::Display;
use itertools::Itertools;
pub use overlap::{Reach, overlap};
use serde::Serialize;
use wildcard::Token;

use super::text::deserialize_with;

pub const MAX_BYTES: usize = 1024;
pub const MAX_PER_REQUEST: usize = 1000;

/// A cleaned pattern, relative to the top of the repository.
#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Pattern(String);

/// Whether paths that differ only in case are one path, as on most disks of macOS and Windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Sensitive,
    Ignored,
}

impl Case {
    /// One character for one, so that `?` still stands for it. The way through upper case joins `σ` and `ς`.
    fn fold_char(self, c: char) -> char {
        match self {
            Case::Sensitive => c,
            Case::Ignored if c.is_ascii() => c.to_ascii_lowercase(),
            Case::Ignored => c.to_uppercase().exactly_one().unwrap_or(c).to_lowercase().exactly_one().unwrap_or(c),
        }
    }

    fn fold(self, text: &str) -> String {
        text.chars().map(|c| self.fold_char(c)).collect()
    }

    /// Whether two texts agree for as long as both last and neither has a wildcard. Most pairs part ways within their
    /// first few characters.
    fn start_alike(self, a: &str, b: &str) -> bool {
        let mut fixed =
            a.chars().zip(b.chars()).take_while(|(x, y)| !matches!(x, '*' | '?') && !matches!(y, '*' | '?'));
        fixed.all(|(x, y)| self.fold_char(x) == self.fold_char(y))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPattern {
    #[error("a pattern is empty")]
    Empty,
    #[error("a pattern has {0} bytes; the limit is 1,024")]
    Long(usize),
    #[error("the pattern {0:?} has a control character")]
    Control(String),
    #[error("the pattern `{0}` has a character that is not UTF-8; save it as UTF-8")]
    Encoding(String),
    #[error("the pattern `{0}` leaves the repository")]
    Outside(String),
    #[error("the pattern `{0}` has `..` after a wildcard")]
    UpFromWildcard(String),
}

impl Pattern {
    /// Cleans `text`, which was typed in `folder` (relative to the top; empty for the top itself).
    pub fn parse_in(folder: &str, text: &str) -> Result<Self, BadPattern> {
        check(text)?;
        let mut segments: Vec<&str> = Vec::new();
        for segment in folder.split(['/', '\\']).chain(text.split(['/', '\\'])) {
            match segment {
                "" | "." => {}
                "**" if segments.last() == Some(&"**") => {}
                ".." => match segments.pop() {
                    None => return Err(BadPattern::Outside(text.into())),
                    Some(left) if has_wildcard(left) => return Err(BadPattern::UpFromWildcard(text.into())),
                    Some(_) => {}
                },
                _ => segments.push(segment),
            }
        }
        let clean = if segments.is_empty() { "**".to_owned() } else { segments.join("/") };
        // The ledger holds the clean form, which must read back.
        check(&clean).map(|()| Pattern(clean))
    }

    pub fn parse(text: &str) -> Result<Self, BadPattern> {
        Pattern::parse_in("", text)
    }

    /// Whether `text`, once cleaned, covers any of the paths. Most are ruled out by their start, before any cleaning.
    pub fn text_covers(text: &str, paths: &[&Utf8Path], case: Case) -> bool {
        let start = text.split(['*', '?', '\\', '.']).next().unwrap_or_default();
        let start = if text.contains("..") || start.contains("//") { "" } else { start.trim_end_matches('/') };
        paths.iter().any(|path| case.start_alike(path.as_str(), start))
            && Pattern::parse(text).is_ok_and(|pattern| paths.iter().any(|path| pattern.covers_in(case, path)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_literal(&self) -> bool {
        !has_wildcard(&self.0)
    }

    /// Whether the pattern covers this path. A literal covers what lies below it.
    pub fn covers(&self, path: &Utf8Path) -> bool {
        let path = path.as_str();
        // Nearly every path fails on the fixed start or end, before anything is split.
        let Some((first, last)) = self.0.find(['*', '?']).zip(self.0.rfind(['*', '?'])) else {
            return path.strip_prefix(&self.0).is_some_and(|below| below.is_empty() || below.starts_with('/'));
        };
        if !path.starts_with(&self.0[..first]) || !path.ends_with(self.0[last + 1..].trim_start_matches('/')) {
            return false;
        }
        let names: Vec<&str> = path.split('/').collect();
        wildcard::align(&self.segments(), &names, |glob, name| name_matches(glob, name)).is_some()
    }

    /// As [`Pattern::covers`], where case may not count.
    pub fn covers_in(&self, case: Case, path: &Utf8Path) -> bool {
        let covers_folded = || Pattern(case.fold(&self.0)).covers(case.fold(path.as_str()).as_str().into());
        match case {
            Case::Sensitive => self.covers(path),
            Case::Ignored => case.start_alike(&self.0, path.as_str()) && covers_folded(),
        }
    }

    /// `**` is a star among segments. At the end it stands for what lies below, so for one segment at least.
    fn segments(&self) -> Vec<Token<&str>> {
        let mut tokens: Vec<_> =
            self.0.split('/').map(|segment| if segment == "**" { Token::Star } else { Token::One(segment) }).collect();
        if tokens.last() == Some(&Token::Star) {
            tokens.push(Token::One("*"));
        }
        tokens
    }
}

fn check(text: &str) -> Result<(), BadPattern> {
    let has_drive = matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    match text {
        _ if text.len() > MAX_BYTES => Err(BadPattern::Long(text.len())),
        _ if text.trim().is_empty() => Err(BadPattern::Empty),
        _ if text.contains(char::is_control) => Err(BadPattern::Control(text.into())),
        _ if text.contains(char::REPLACEMENT_CHARACTER) => Err(BadPattern::Encoding(text.into())),
        _ if has_drive || text.starts_with(['/', '\\']) => Err(BadPattern::Outside(text.into())),
        _ => Ok(()),
    }
}

fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?'])
}

/// One segment as tokens; `None` stands for `?`.
fn characters(glob: &str) -> Vec<Token<Option<char>>> {
    glob.chars().map(|c| if c == '*' { Token::Star } else { Token::One((c != '?').then_some(c)) }).collect()
}

fn name_matches(glob: &str, name: &str) -> bool {
    if !has_wildcard(glob) {
        return glob == name;
    }
    let name: Vec<char> = name.chars().collect();
    wildcard::align(&characters(glob), &name, |wanted, found| wanted.is_none_or(|c| c == *found)).is_some()
}

pub fn any_covers(patterns: &[Pattern], path: &Utf8Path) -> bool {
    patterns.iter().any(|pattern| pattern.covers(path))
}

deserialize_with!(Pattern, Pattern::parse);

#[cfg(test)]
mod tests;
