//! The lines and trailers that lock commits carry, written and read back. A squash joins many messages into one,
//! indented or bulleted, so they are read wherever they start a line.

mod read;
mod write;

use derive_more::Display;
pub use read::{LockMessage, ReleaseReason, Step};
pub use write::Message;

use super::{Lock, Time};

pub const SUBJECT: &str = "chore(backlog):";
const ARROW: &str = " -> Lock:";
pub const SYNC_SUBJECT: &str = "sync the files with the ledger";

/// Whether a commit is one that `sync` made, or a merge or a squash that quotes it.
pub fn is_sync(message: &str) -> bool {
    message.contains(SYNC_SUBJECT)
}

/// A hold as `Backlock-Ended` names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ended {
    pub lock: Lock,
    pub acquired: Time,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
#[display(rename_all = "lowercase")]
pub enum Verb {
    Acquired,
    Refreshed,
    Released,
}

/// How a live lock may leave its holder other than by a release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transfer {
    Handoff,
    Override { reason: String },
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::{Holder, ItemId, Lock, LockValue};

    fn lock(text: &str) -> Lock {
        LockValue::parse(text).held().unwrap().clone()
    }

    fn acquire(id: &str, value: &str, at: &str) -> Message {
        let mut message = Message::default();
        message.lock(Verb::Acquired, &ItemId::new(id), Some(&lock(value)));
        message.acquired(&ItemId::new(id), at.parse().unwrap());
        message
    }

    #[test]
    fn an_acquire_has_the_documented_form() {
        assert_eq!(
            acquire("BL-0428", "ann-1@2026-04-18T16:00Z", "2026-04-18T14:00Z").text(),
            "chore(backlog): lock BL-0428 for ann-1\n\nLock acquired: BL-0428 -> Lock: ann-1@2026-04-18T16:00Z\n\n\
             Backlock-Acquired: BL-0428 2026-04-18T14:00:00Z\n"
        );
    }

    #[test]
    fn in_a_squash_each_trailer_stays_with_its_own_lock() {
        let first = acquire("BL-1", "ann-1@2026-04-18T16:00Z", "2026-04-18T14:00Z");
        let mut second = acquire("Two words", "ben-1@2026-04-18T17:00Z", "2026-04-18T15:00Z");
        second.transfer(&Transfer::Handoff, &Holder::as_typed("cy-1"));
        let said = LockMessage::parse(&format!(
            "Work (squashed)\n\n* {}\n* {}",
            first.text(),
            second.text().replace('\n', "\r\n    ")
        ));
        assert_eq!(
            said.acquired(&ItemId::new("bl-001"), &lock("ann-1@2026-04-18T18:00Z")),
            "2026-04-18T14:00Z".parse().ok()
        );
        assert_eq!(said.acquired(&ItemId::new("BL-1"), &lock("ben-1@2026-04-18T18:00Z")), None);
        assert_eq!(said.transfer(&ItemId::new("BL-1")), None);
        assert_eq!(said.transfer(&ItemId::new("Two words")), Some(&Transfer::Handoff));
    }

    #[test]
    fn a_reason_cannot_forge_a_line() {
        let reason = "x\nBacklock-Acquired: BL-1 2000-01-01T00:00Z\nLock released: BL-2 -> Lock: —".to_owned();
        let mut message = Message::default();
        message.lock(Verb::Released, &ItemId::new("BL-1"), None);
        message.transfer(&Transfer::Override { reason }, &Holder::as_typed("lead-1"));
        let said = LockMessage::parse(&message.text());
        assert_eq!((said.steps.len(), said.acquired.len()), (1, 0));
    }
}
