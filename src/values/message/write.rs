//! Writing a lock commit's message. A user's text stays on its own line, so it cannot pass for a trailer.

use itertools::Itertools;

use super::{ARROW, Ended, SUBJECT, Transfer, Verb};
use crate::values::text::{one_line, some_of};
use crate::values::{Holder, ItemId, Lock, Status, Time, written};

#[derive(Clone, Debug, Default)]
pub struct Message {
    lines: Vec<Line>,
    trailers: Vec<String>,
    transfer: Option<Transfer>,
    subject: Option<String>,
}

#[derive(Clone, Debug)]
struct Line {
    noun: &'static str,
    verb: Verb,
    name: String,
    lock: Option<Lock>,
}

impl Message {
    /// A message about something other than locks and claims.
    pub fn about(subject: String) -> Self {
        Message { subject: Some(subject), ..Message::default() }
    }

    pub fn lock(&mut self, verb: Verb, id: &ItemId, lock: Option<&Lock>) {
        self.lines.push(Line { noun: "Lock", verb, name: id.to_string(), lock: lock.cloned() });
    }

    pub fn claim(&mut self, verb: Verb, pattern: &str, lock: Option<&Lock>) {
        self.lines.push(Line { noun: "Claim", verb, name: pattern.to_owned(), lock: lock.cloned() });
    }

    pub fn acquired(&mut self, id: &ItemId, at: Time) {
        self.trailer("Acquired", &format!("{id} {}", at.rfc3339()));
    }

    pub fn former(&mut self, id: &ItemId, lock: &Lock) {
        self.trailer("Former", &format!("{id} {lock}"));
    }

    pub fn ended(&mut self, id: &ItemId, ended: &Ended) {
        self.trailer("Ended", &format!("{id} {} {}", ended.lock, ended.acquired.rfc3339()));
    }

    pub fn order(&mut self, at: Time) {
        self.trailer("Order", &at.rfc3339());
    }

    pub fn withdrawn(&mut self, winner: &Holder) {
        self.trailer("Withdrawn", &format!("in favour of {winner}"));
    }

    pub fn chose_status(&mut self, id: &ItemId, status: &Status) {
        self.trailer("Status", &format!("{id} -> {status}"));
    }

    /// `by` hands its locks on, or breaks someone else's.
    pub fn transfer(&mut self, transfer: &Transfer, by: &Holder) {
        match transfer {
            Transfer::Handoff => self.trailer("Handoff", &format!("from {by}")),
            Transfer::Override { reason } => self.trailer("Override", reason),
        }
        self.trailer("By", by.as_str());
        self.transfer = Some(transfer.clone());
    }

    pub fn trailer(&mut self, name: &str, value: &str) {
        self.trailers.push(format!("Backlock-{name}: {}\n", one_line(value)));
    }

    /// Whether it says nothing that the files would not, so that a commit which changes none is not needed.
    pub fn only_refreshes(&self) -> bool {
        let chooses_status = self.trailers.iter().any(|trailer| trailer.starts_with("Backlock-Status:"));
        !chooses_status && self.lines.iter().all(|line| line.verb == Verb::Refreshed)
    }

    fn subject(&self) -> String {
        let Some(first) = self.lines.first() else { return String::new() };
        let names = some_of(self.lines.iter().map(|line| &line.name), 4);
        let holder = first.lock.as_ref().map_or("", |lock| lock.holder.as_str());
        let noun = first.noun.to_lowercase();
        match (&self.transfer, first.verb) {
            (Some(Transfer::Handoff), _) => format!("hand off {noun} on {names} to {holder}"),
            (Some(Transfer::Override { .. }), _) => format!("override {noun} on {names}"),
            (None, Verb::Acquired) => format!("{noun} {names} for {holder}"),
            (None, Verb::Refreshed) => format!("refresh {noun} on {names}"),
            (None, Verb::Released) => format!("release {noun} on {names}"),
        }
    }

    pub fn text(&self) -> String {
        let line = |Line { noun, verb, name, lock }: &Line| {
            format!("{noun} {verb}: {}{ARROW} {}\n", one_line(name), written(lock.as_ref()))
        };
        let subject = one_line(&self.subject.clone().unwrap_or_else(|| self.subject()));
        let parts = [format!("{SUBJECT} {subject}\n"), self.lines.iter().map(line).collect(), self.trailers.concat()];
        parts.into_iter().filter(|part| !part.is_empty()).join("\n")
    }
}
