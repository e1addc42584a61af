//! The commits that would land: the base, one commit for each item, and the task files brought up to date. They are only
//! objects until they are pushed.

use bstr::ByteSlice;
use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

use super::queue::Queued;
use crate::commands::Session;
use crate::commands::write::files;
use crate::driver::{CommitMerge, merge_commits};
use crate::git::{Id, PlainMerger, Ref, Signature, Trunk};
use crate::hooks;
use crate::merge::markers::USUAL_SIZE;
use crate::model::mention::Mention;
use crate::model::record::{Record, Tries, Work};
use crate::model::rules::Level;
use crate::observe::{Scope, Snapshot, Version, View, work};
use crate::store::ledger::{Ledger, Update};
use crate::values::message::Message;
use crate::values::text::some_of;
use crate::values::{Error, ItemId, Result};

/// A commit, or the reason why the work cannot be merged.
pub type Merged = Result<Id, String>;

pub struct Candidate {
    pub tip: Id,
    /// Each item's name in the ledger, and its work as the commit that lands it has it.
    pub works: Vec<(ItemId, Work)>,
}

pub struct Builder<'a> {
    session: &'a Session<'a>,
    snapshot: &'a Snapshot<'a>,
    base: &'a Trunk,
    squash: bool,
    merger: PlainMerger<'a>,
    merges: FxHashMap<(Id, Id), Merged>,
}

impl<'a> Builder<'a> {
    pub fn new(session: &'a Session<'a>, snapshot: &'a Snapshot<'a>, base: &'a Trunk, squash: bool) -> Result<Self> {
        let merger = PlainMerger::new(session.repo)?;
        Ok(Builder { session, snapshot, base, squash, merger, merges: FxHashMap::default() })
    }

    pub fn merge(&mut self, onto: Id, work: &Queued) -> Result<Merged> {
        if let Some(known) = self.merges.get(&(onto, work.tip)) {
            return Ok(known.clone());
        }
        let merged = self.merge_anew(onto, work)?;
        self.merges.insert((onto, work.tip), merged.clone());
        Ok(merged)
    }

    fn merge_anew(&self, onto: Id, work: &Queued) -> Result<Merged> {
        let (repo, history, base) = (self.session.repo, &self.snapshot.history, &self.base.branch);
        match repo.merge_base(onto, work.tip)? {
            // Two items were handed in with one commit.
            Some(fork) if fork == work.tip => return Ok(Ok(onto)),
            Some(_) => {}
            None if repo.is_shallow() => {
                return Err(Error::input(format!("this clone is too shallow to merge the work for {}", work.id))
                    .hint("Run `git fetch --unshallow`, then try again."));
            }
            None => return Ok(Err(format!("it shares no history with {base}"))),
        }
        let tree = match merge_commits(history, &self.merger, onto, work.tip)? {
            CommitMerge::Clean { tree } | CommitMerge::Settled { tree, .. } => tree,
            CommitMerge::Conflicted { files, .. } => {
                return Ok(Err(format!("it conflicts with {base} in {}", some_of(&files, 10))));
            }
        };
        if let marked @ [_, ..] = &self.with_new_markers(repo.commit(onto)?.tree, tree)?[..] {
            return Ok(Err(format!("it has conflict markers in {}", some_of(marked, 10))));
        }
        let by = self.session.signature(self.snapshot.view);
        let commit = repo.write_commit(tree, [onto, work.tip], &by, &message(work, ""))?;
        let broken = hooks::check_commit(history, commit)?.findings.into_iter().find(|each| each.level == Level::Deny);
        Ok(broken.map_or(Ok(commit), |broken| Err(format!("its merge would break a rule: {}", broken.message))))
    }

    /// A file that is meant to have such lines gives git's own another length, with a `conflict-marker-size` attribute.
    fn with_new_markers(&self, before: Id, after: Id) -> Result<Vec<Utf8PathBuf>> {
        let (repo, mut found) = (self.session.repo, Vec::new());
        // The length of each marker.
        let markers = |blob: Option<Id>| -> Result<Vec<usize>> {
            let text = blob.map(|blob| repo.blob_within_limit(blob)).transpose()?.flatten().unwrap_or_default();
            let words = text.lines().filter_map(|line| Some(line.split_once_str(" ")?.0));
            let is_marker = |word: &&[u8]| b"<>".iter().any(|sign| word.iter().all(|byte| byte == sign));
            Ok(words.filter(is_marker).map(<[u8]>::len).filter(|length| *length > 2).collect())
        };
        for file in repo.diff(before, after)? {
            let new = markers(file.after)?;
            if new.is_empty() {
                continue;
            }
            let said = repo.git(["check-attr", "conflict-marker-size", "--", file.path.as_str()]).run()?.text();
            let size = said.rsplit(' ').next().and_then(|size| size.parse().ok()).unwrap_or(USUAL_SIZE);
            let count = |all: &[usize]| all.iter().filter(|length| **length == size).count();
            found.extend((count(&new) > count(&markers(file.before)?)).then_some(file.path));
        }
        Ok(found)
    }

    pub fn build(&mut self, works: &[&Queued]) -> Result<Result<Candidate, String>> {
        // A squash takes its tree from a true merge, so that work which is stacked on other work merges cleanly.
        let (mut merged, mut candidate) = (self.base.tip, Candidate { tip: self.base.tip, works: Vec::new() });
        let mut last = None;
        for work in works {
            let next = match self.merge(merged, work)? {
                Ok(next) => next,
                Err(reason) => return Ok(Err(reason)),
            };
            if next != merged {
                let commit = if self.squash { self.squashed(next, candidate.tip, work)? } else { next };
                last = work::work_of(&self.snapshot.history, candidate.tip, commit)?;
                (merged, candidate.tip) = (next, commit);
            }
            candidate.works.extend(last.clone().map(|last| (work.record.clone(), last)));
        }
        if !works.is_empty() {
            candidate.tip = self.with_task_files(&candidate)?;
        }
        Ok(Ok(candidate))
    }

    /// The merge as one commit by the work's author, with the work's own messages.
    fn squashed(&self, merge: Id, parent: Id, work: &Queued) -> Result<Id> {
        let (repo, merge, mut body) = (self.session.repo, self.session.repo.commit(merge)?, String::new());
        for id in repo.commits_between(&merge.parents[..1], &[work.tip])? {
            let commit = repo.commit(id)?;
            if commit.parents.len() == 1 && !work::is_bookkeeping(repo, &self.snapshot.view.settings, &commit)? {
                body += &format!("* {}\n\n", commit.message.trim_end());
            }
        }
        let email = repo.git(["log", "-1", "--no-show-signature", "--format=%ae", &work.tip.to_string(), "--"]);
        let (name, email) = (repo.commit(work.tip)?.author.clone(), email.run()?.text());
        let by = Signature { name, email, ..self.session.signature(self.snapshot.view) };
        repo.write_commit(merge.tree, [parent], &by, &message(work, &body))
    }

    /// What `sync --push` would make of the candidate, had it landed.
    fn with_task_files(&self, candidate: &Candidate) -> Result<Id> {
        let (session, repo, now, tip) = (self.session, self.session.repo, self.snapshot.view, candidate.tip);
        let update = Update { records: landed_records(session, now, &candidate.works)?, ..Update::default() };
        let unsigned = Signature { with_key: false, ..session.signature(now) };
        let ledger = now.ledger.commit(&update, Message::default(), &unsigned)?;
        let mut then = View::of(repo, Ledger::at(repo, &now.settings, Some(ledger))?, now.settings.clone())?;
        then.trunk = Some(Trunk { tip, reference: Ref { tip, ..self.base.reference.clone() }, ..self.base.clone() });
        let snapshot = session.snapshot(&then, Scope::All)?;
        let changes = files::changes(&snapshot, Version::Trunk, &snapshot.synced(Version::Trunk)?.files);
        if changes.is_empty() { Ok(tip) } else { files::commit(session, &snapshot, tip, &changes) }
    }
}

/// The records with the commits that land them, by which the work is known even after a squash.
pub fn landed_records(session: &Session, view: &View, works: &[(ItemId, Work)]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for (id, work) in works {
        let Some(mut record) = view.ledger.record(id)? else { continue };
        let Some(finish) = record.outcome.as_mut().and_then(|outcome| outcome.finish.as_mut()) else { continue };
        finish.versions.push(work.clone());
        (record.tries, record.base) = (Tries::default(), view.base_branch(session.repo).map(str::to_owned));
        records.push(record);
    }
    Ok(records)
}

/// A title such as "Retry the upload (fixes BL-7)" is left out, since it would close that item.
fn message(Queued { id, title, tip, .. }: &Queued, body: &str) -> String {
    let titled = format!("Land {id}: {title}");
    let subject = if Mention::of(*tip, &titled, *tip).closes.is_empty() { titled } else { format!("Land {id}") };
    format!("{subject}\n\n{body}Backlock-Work: {tip}\n")
}
