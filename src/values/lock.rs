//! The value of a Lock field.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::{BadTime, Holder, Time};

/// How a free Lock is written.
pub const FREE: &str = "—";

#[derive(Clone, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[display("{holder}@{expires}")]
pub struct Lock {
    pub holder: Holder,
    pub expires: Time,
}

impl Lock {
    pub fn is_live(&self, at: Time) -> bool {
        at < self.expires
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LockValue {
    #[default]
    Free,
    Held(Lock),
    #[serde(skip)]
    Unreadable(BadLock),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadLock {
    #[error("`{0}` is neither `—` nor `holder@expiry`")]
    Shape(String),
    #[error("the expiry in `{0}` cannot be read: {1}")]
    Expiry(String, BadTime),
    #[error("the holder in `{0}` has a space, a `|` or a control character")]
    Holder(String),
    #[error("`{0}` has a character that is not UTF-8; save the file as UTF-8")]
    Encoding(String),
    #[error("there are two Lock fields, `{0}` and `{1}`")]
    Twice(String, String),
    #[error("the fields run together, as a formatter that wraps prose leaves them; put each on a line of its own")]
    RunTogether,
    #[error("it stands within other text; put it on a line of its own, straight under the item's title")]
    Misplaced,
}

/// Whether a cell says "nothing here", in any of the ways people type that.
pub fn is_nothing(text: &str) -> bool {
    text.trim_start_matches('\\').chars().all(|c| matches!(c, '-' | '–' | '—')) || text.eq_ignore_ascii_case("none")
}

/// Markdown formatters put a backslash before an underscore or a star.
fn unescaped(holder: &str) -> String {
    let mut name = String::new();
    for c in holder.chars() {
        if matches!(c, '_' | '*') {
            name.truncate(name.trim_end_matches('\\').len());
        }
        name.push(c);
    }
    name
}

impl LockValue {
    pub fn parse(text: &str) -> Self {
        let text = text.trim().trim_matches('`').trim();
        if is_nothing(text) {
            return LockValue::Free;
        }
        let bad = match text.rsplit_once('@').map(|(holder, expiry)| (holder.trim().trim_matches('`'), expiry.trim())) {
            None if text.contains(char::REPLACEMENT_CHARACTER) => BadLock::Encoding(text.into()),
            None => BadLock::Shape(text.into()),
            Some((holder, _)) if holder.contains(|c: char| c.is_whitespace() || c.is_control() || c == '|') => {
                BadLock::Holder(text.into())
            }
            Some((holder, expiry)) => match expiry.parse() {
                Ok(expires) => return LockValue::Held(Lock { holder: Holder::as_typed(&unescaped(holder)), expires }),
                Err(why) => BadLock::Expiry(text.into(), why),
            },
        };
        LockValue::Unreadable(bad)
    }

    pub fn held(&self) -> Option<&Lock> {
        match self {
            LockValue::Held(lock) => Some(lock),
            _ => None,
        }
    }

    pub fn live(&self, at: Time) -> Option<&Lock> {
        self.held().filter(|lock| lock.is_live(at))
    }

    pub fn holder(&self) -> Option<&Holder> {
        self.held().map(|lock| &lock.holder)
    }
}

impl From<Option<Lock>> for LockValue {
    fn from(lock: Option<Lock>) -> Self {
        lock.map_or(LockValue::Free, LockValue::Held)
    }
}

/// A lock, or `—` for none.
pub fn written(lock: Option<&Lock>) -> String {
    lock.map_or(FREE.to_owned(), Lock::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_has_many_spellings() {
        for text in ["—", "-", "--", "–", "none", "None", "", " `—` ", "\\-"] {
            assert_eq!(LockValue::parse(text), LockValue::Free, "{text}");
        }
    }

    #[test]
    fn a_lock_is_live_until_its_expiry() {
        let value = LockValue::parse("`ann-laptop@2026-04-18T18:00+02:00`");
        assert_eq!(written(value.held()), "ann-laptop@2026-04-18T16:00Z");
        assert!(value.live("2026-04-18T15:59:59Z".parse().unwrap()).is_some());
        assert!(value.live("2026-04-18T16:00Z".parse().unwrap()).is_none());
    }

    #[test]
    fn an_unreadable_lock_says_why() {
        let why = |text| match LockValue::parse(text) {
            LockValue::Unreadable(why) => why.to_string(),
            other => panic!("{other:?}"),
        };
        assert!(why("ann").contains("holder@expiry"));
        assert!(why("ann@2026-04-18T16:00").contains("no time zone"));
        assert!(why("ann lee@2026-04-18T16:00Z").contains("space"));
        assert!(why("\u{FFFD}").contains("UTF-8"));
    }
}
