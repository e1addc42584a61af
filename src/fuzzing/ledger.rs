//! The input is read as an item's record, as the claims and as a commit message, and is given as a user's words.

use bstr::ByteSlice;

use super::some_lock;
use crate::model::record::{Outcome, Record};
use crate::store::ledger::{Claim, Claims};
use crate::values::ItemId;
use crate::values::message::{LockMessage, Message, Transfer, Verb};
use crate::values::pattern::{Pattern, Reach};
use crate::values::text::one_line;

pub fn ledger(input: &[u8]) {
    let text = input.to_str_lossy();
    record(&text);
    claims(&text);
    message(&text);
}

fn record(text: &str) {
    let id = ItemId::new("BL-1");
    let reread = |record: &Record| Record::parse(id.clone(), &record.to_string());
    let mut record = Record::parse(id.clone(), text);
    assert_eq!(reread(&record).lock.held(), record.lock.held(), "the lock does not read back");
    record.lock = Some(some_lock()).into();
    assert_eq!(reread(&record), record, "a record does not read back");
    (record.outcome, record.ending, record.acquired) = (None, None, None);
    assert_eq!(reread(&record), record, "what was cleared comes back");
    let words = Some(text.to_owned());
    record.outcome = Some(Outcome { test: words.clone(), note: words.clone(), blocker: words, ..Outcome::default() });
    assert_eq!(reread(&record).lock, record.lock, "a note forges a lock");
}

fn claims(text: &str) {
    let mut claims = Claims::parse(text);
    assert_eq!(Claims::parse(&claims.to_string()), claims, "the claims do not read back");
    let Ok(pattern) = Pattern::parse(text.lines().next().unwrap_or_default()) else { return };
    let claim = Claim::new(pattern, some_lock(), Reach::File);
    claims.all = vec![Claim { intent: text.to_owned(), ..claim.clone() }];
    let expected = [Claim { intent: one_line(text), ..claim }];
    assert_eq!(Claims::parse(&claims.to_string()).all, expected, "a new claim does not read back");
}

fn message(text: &str) {
    let said = LockMessage::parse(text);
    assert_eq!(LockMessage::parse(&text.replace('\n', "\r\n    ")).steps, said.steps, "quoting changes the lock lines");
    for step in said.steps.iter().take(2) {
        let mut message = Message::default();
        message.lock(step.verb, &step.id, step.lock.as_ref());
        let reread: Vec<_> =
            LockMessage::parse(&message.text()).steps.into_iter().map(|it| (it.verb, it.id, it.lock)).collect();
        assert_eq!(reread, [(step.verb, step.id.clone(), step.lock.clone())], "a lock line does not read back");
    }
    let (lock, ids) = (some_lock(), [ItemId::new("BL-1"), ItemId::new(&format!("{text:.80}!"))]);
    let mut message = Message::default();
    ids.iter().for_each(|id| message.lock(Verb::Acquired, id, Some(&lock)));
    message.transfer(&Transfer::Override { reason: text.to_owned() }, &lock.holder);
    let said = LockMessage::parse(&message.text());
    assert!(said.steps.iter().all(|step| step.reason.is_none()), "a user's words withdraw a lock");
    let steps: Vec<_> = said.steps.into_iter().map(|step| (step.id, step.lock, step.transfer)).collect();
    let expected = ids.map(|id| (id, Some(lock.clone()), Some(Transfer::Override { reason: one_line(text) })));
    assert!(steps == expected && !said.is_squash, "a user's words change the message: {steps:?}");
}
