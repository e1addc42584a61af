//! Putting back what the remote's ledger has lost, or recording that the loss was meant.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::{CLAIMS, IDS, Ledger, Texts, WAITING, id_of, waiting_path};
use crate::git::{Id, Signature};
use crate::model::record::Record;
use crate::values::message::Message;
use crate::values::{ItemId, Result, Span, Time};

/// Has the time at which a person last accepted a loss.
const FRESH_START: &str = "FRESH-START";

impl Ledger<'_> {
    fn fresh_start(&self) -> Result<Option<Time>> {
        Ok(self.text(FRESH_START.into())?.and_then(|text| text.trim().parse().ok()))
    }

    /// Whether a person has given up what `copy` has and this ledger lacks.
    pub fn supersedes(&self, copy: &Ledger) -> Result<bool> {
        Ok(self.fresh_start()? > copy.fresh_start()?)
    }

    /// The commit that makes this ledger supersede every copy of the lost one.
    pub fn start_afresh(&self, copy: &Ledger, by: &Signature) -> Result<Id> {
        let at = copy.fresh_start()?.map_or(by.at, |last| by.at.max(last + Span::from_seconds(1)));
        let texts = vec![(FRESH_START.into(), Some(at.rfc3339() + "\n"))];
        self.write(texts, None, Message::about("accept the loss of the earlier ledger".into()), by)
    }

    /// The merge of this ledger and `copy`, which have both moved on from `base`.
    pub fn merge(&self, base: &Ledger, copy: &Ledger, by: &Signature) -> Result<Id> {
        let (mut texts, mut last_waiting) = (Texts::new(), self.last_waiting()?.max(copy.last_waiting()?));
        for file in self.repo.diff(base.tree, copy.tree)? {
            let path = file.path;
            let (before, ours, theirs) = (base.text(&path)?, copy.text(&path)?, self.text(&path)?);
            texts.push(match (ours, theirs) {
                (ours, theirs) if theirs == before || theirs == ours => (path, ours),
                (Some(ours), Some(_)) if path.starts_with(WAITING) => {
                    last_waiting = last_waiting.saturating_add(1);
                    (waiting_path(last_waiting), Some(ours))
                }
                (Some(ours), Some(theirs)) => (path.clone(), Some(merged(&path, before, ours, theirs, by.at))),
                (ours, theirs) => (path, ours.or(theirs)),
            });
        }
        self.write(texts, copy.tip, Message::about("restore what the ledger had lost".into()), by)
    }
}

/// A file that both ledgers have changed.
fn merged(path: &Utf8Path, before: Option<String>, ours: String, theirs: String, now: Time) -> String {
    match id_of(path) {
        Some(id) => Record::parse(id.clone(), &ours).merge(Record::parse(id, &theirs), now).to_string(),
        None if path.starts_with(IDS) => std::cmp::max_by_key(ours, theirs, |text| ItemId::new(text.trim())),
        None if path == CLAIMS => {
            let known = BTreeSet::from_iter(before.iter().chain([&theirs]).flat_map(|text| text.lines()));
            let added = ours.lines().filter(|line| !known.contains(line));
            theirs.lines().chain(added).flat_map(|line| [line, "\n"]).collect()
        }
        None => theirs,
    }
}
