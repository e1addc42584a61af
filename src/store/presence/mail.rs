//! Messages between holders. Each sender has an outbox beside its presence, which only it writes. A receiver pushes
//! nothing: its clone notes what it has been shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MAIL_REFS, VERSION};
use crate::git::{Id, Ref, Repo, Signature};
use crate::store::ledger;
use crate::store::settings::Settings;
use crate::system::files;
use crate::values::{Holder, Result, Span, Time};

const FILE: &str = "messages.json";

pub const LIFETIME: Span = Span::minutes(24 * 60);
pub const MOST_BYTES: usize = 1000;
pub const MOST_MESSAGES: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outbox {
    format: u32,
    pub holder: Holder,
    pub checkout: String,
    /// The oldest first.
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: String,
    pub at: Time,
    pub to: Vec<Holder>,
    /// The item or path by which the receivers were named.
    pub about: Option<String>,
    pub text: String,
}

pub fn is_live(sent: Time, now: Time) -> bool {
    now < sent + LIFETIME
}

impl Outbox {
    pub fn new(holder: Holder, checkout: String) -> Self {
        Outbox { format: VERSION, holder, checkout, messages: Vec::new() }
    }

    /// Everyone's, as last fetched, each with its ref on the remote.
    pub fn last_known(repo: &Repo, settings: &Settings) -> Result<Vec<(Ref, Outbox)>> {
        let refs = repo.refs(&ledger::local_name(repo, settings, MAIL_REFS))?;
        let all = refs.iter().filter_map(|each| super::read::<Outbox>(repo, each, FILE));
        Ok(all.filter(|(_, outbox)| outbox.format == VERSION).collect())
    }

    pub fn write(&self, repo: &Repo, by: Signature) -> Result<(String, Id)> {
        let commit = super::write(repo, FILE, self, &format!("messages of {}", self.holder), by)?;
        Ok((super::ref_name(repo, MAIL_REFS, &self.holder, &self.checkout)?, commit))
    }
}

/// What the holders of this clone have been shown, each with the time that it was sent.
#[derive(Default, Serialize, Deserialize)]
pub struct Receipts(BTreeMap<Holder, BTreeMap<String, Time>>);

impl Receipts {
    /// Under an OS file lock, so that two commands at once cannot both be the first.
    pub fn edit<T>(repo: &Repo, now: Time, change: impl FnOnce(&mut Receipts) -> T) -> Result<T> {
        let folder = repo.common_dir().join("backlock");
        let _turn = files::take_turn(&folder.join("receipts"), "this clone's inbox")?;
        let mut receipts: Receipts = files::read_json(&folder.join("receipts.json"))?;
        let answer = change(&mut receipts);
        receipts.0.values_mut().for_each(|shown| shown.retain(|_, sent| is_live(*sent, now)));
        receipts.0.retain(|_, shown| !shown.is_empty());
        files::write_json(&folder.join("receipts.json"), &receipts)?;
        Ok(answer)
    }

    pub fn has(&self, reader: &Holder, id: &str) -> bool {
        self.0.get(reader).is_some_and(|shown| shown.contains_key(id))
    }

    pub fn add(&mut self, reader: &Holder, id: String, sent: Time) {
        self.0.entry(reader.clone()).or_default().insert(id, sent);
    }
}
