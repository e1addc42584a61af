//! Presence: what each holder last published from each checkout. Every one has a ref of its own, pointing at a single
//! commit that is replaced each time, so nothing accumulates. This module reads those refs and writes such commits.

pub mod mail;
pub mod members;

use camino::Utf8PathBuf;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ledger::{self, Claim};
use super::settings::Settings;
use crate::git::{Id, Ref, Repo, Signature};
use crate::values::{Context, Holder, Result, Span, Time};

pub const REFS: &str = "refs/presence/backlock/";
/// Below the presence refs, so that the same fetch brings them and the same server rules let them pass.
const MAIL_REFS: &str = "refs/presence/backlock/mail/";
const FILE: &str = "presence.json";
const VERSION: u32 = 1;

pub const MOST_DIRTY_PATHS: usize = 500;
pub const MOST_REFUSALS: usize = 50;
const MOST_REFS: usize = 200;
const KEPT_FOR: Span = Span::minutes(7 * 24 * 60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Presence {
    format: u32,
    pub holder: Holder,
    pub checkout: String,
    /// `None` for a holder that has only been refused, or that said goodbye.
    pub heartbeat: Option<Time>,
    pub dirty: Vec<Utf8PathBuf>,
    pub refusals: Vec<Refusal>,
}

/// Who was told what, and when.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub at: Time,
    /// Who asked.
    pub holder: Holder,
    /// The items or patterns that were asked for.
    pub wanted: String,
    pub held_by: Option<Holder>,
    pub message: String,
}

impl Presence {
    /// Its ref on the remote, and the commit for that.
    pub fn write(&self, repo: &Repo, by: Signature) -> Result<(String, Id)> {
        let commit = write(repo, FILE, self, &format!("presence of {}", self.holder), by)?;
        Ok((ref_name(repo, REFS, &self.holder, &self.checkout)?, commit))
    }

    fn last_active(&self) -> Option<Time> {
        self.refusals.iter().map(|refusal| refusal.at).chain(self.heartbeat).max()
    }
}

/// Where a fetch or a push keeps this clone's copies of the refs.
pub fn refspec(repo: &Repo, settings: &Settings) -> String {
    format!("+{REFS}*:{}*", ledger::local_name(repo, settings, REFS))
}

/// One of the remote's refs, by its name there, and what it held at the last fetch. `None` if that is anything else.
fn read<T: DeserializeOwned>(repo: &Repo, copy: &Ref, file: &str) -> Option<(Ref, T)> {
    let blob = repo.blob_at(repo.commit(copy.tip).ok()?.tree, file.into()).ok()??;
    let content = serde_json::from_slice(&repo.blob(blob, file.into()).ok()?).ok()?;
    let name = copy.name.strip_prefix(ledger::COPIES).map_or(copy.name.clone(), |rest| format!("refs/{rest}"));
    Some((Ref { name, tip: copy.tip }, content))
}

/// The name is cut to fit a file name; a hash of the holder keeps it apart from others.
fn ref_name(repo: &Repo, folder: &str, holder: &Holder, checkout: &str) -> Result<String> {
    let hash = repo.blob_id(holder.as_str().as_bytes())?.to_hex_with_len(6).to_string();
    Ok(format!("{folder}{:.80}-{hash}-{:.16}", ledger::encoded(holder.as_str()), ledger::encoded(checkout)))
}

fn write(repo: &Repo, file: &str, content: &impl Serialize, subject: &str, by: Signature) -> Result<Id> {
    let text = serde_json::to_string_pretty(content).context(format_args!("write {file}"))? + "\n";
    let tree = repo.edit_tree(repo.tree_of(None)?, [(file.into(), Some(repo.write_blob(text.as_bytes())?))])?;
    // A heartbeat grants nothing, and must not ask for a passphrase or a touch of the key each minute.
    let by = Signature { with_key: false, ..by };
    repo.write_commit(tree, None, &by, &format!("chore(backlog): {subject}\n"))
}

/// Everyone's presence, as last fetched.
pub struct Roster {
    pub all: Vec<Presence>,
    /// The ref of each, in the same order.
    refs: Vec<Ref>,
    offline_after: Span,
}

impl Roster {
    pub fn last_known(repo: &Repo, settings: &Settings) -> Result<Self> {
        let outboxes = ledger::local_name(repo, settings, MAIL_REFS);
        let copies = repo.refs(&ledger::local_name(repo, settings, REFS))?;
        let copies = copies.iter().filter(|each| !each.name.starts_with(&outboxes));
        let published = copies.filter_map(|each| read::<Presence>(repo, each, FILE));
        let (refs, all) = published.filter(|(_, presence)| presence.format == VERSION).unzip();
        Ok(Roster { all, refs, offline_after: settings.claims.offline_after })
    }

    /// What the holder has published from this checkout, which may be nothing yet.
    pub fn of(&self, holder: Holder, checkout: String) -> Presence {
        let known = self.all.iter().find(|each| each.holder == holder && each.checkout == checkout).cloned();
        let (heartbeat, dirty, refusals) = Default::default();
        known.unwrap_or(Presence { format: VERSION, holder, checkout, heartbeat, dirty, refusals })
    }

    /// From any checkout.
    pub fn last_heartbeat(&self, holder: &Holder) -> Option<Time> {
        self.all.iter().filter(|each| each.holder == *holder).filter_map(|each| each.heartbeat).max()
    }

    pub fn is_online(&self, presence: &Presence, now: Time) -> bool {
        presence.heartbeat.is_some_and(|last| now < last + self.offline_after)
    }

    /// When the claim's holder was last heard from, if it has since been silent for too long. A holder that was
    /// already silent when it made the claim is not sending heartbeats, and keeps the claim until its expiry.
    pub fn silent_since(&self, claim: &Claim, now: Time) -> Option<Time> {
        let last = self.last_heartbeat(&claim.lock.holder)?;
        let renewed = claim.renewed.unwrap_or(last);
        let heard = last.max(renewed);
        (renewed <= last + self.offline_after && now >= heard + self.offline_after).then_some(heard)
    }

    /// Whether a claim stands: it has not expired, and its holder has not gone silent.
    pub fn upholds(&self, claim: &Claim, now: Time) -> bool {
        claim.lock.is_live(now) && self.silent_since(claim, now).is_none()
    }

    /// Those that can be deleted: old, or beyond the most that are kept. One stays while its silence voids a claim.
    pub fn outdated(&self, claims: &[Claim], now: Time) -> Vec<Ref> {
        let mut newest_first: Vec<(&Presence, &Ref)> = self.all.iter().zip(&self.refs).collect();
        newest_first.sort_by_key(|(each, _)| std::cmp::Reverse(each.last_active()));
        let is_needed = |each: &Presence| {
            self.is_online(each, now)
                || claims.iter().any(|claim| claim.lock.holder == each.holder && claim.lock.is_live(now))
        };
        let is_old = |each: &Presence| each.last_active().is_none_or(|last| now > last + KEPT_FOR);
        let surplus =
            newest_first.into_iter().enumerate().filter(|(rank, (each, _))| *rank >= MOST_REFS || is_old(each));
        surplus.filter(|(_, (each, _))| !is_needed(each)).map(|(_, (_, at))| at.clone()).collect()
    }
}
