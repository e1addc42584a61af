//! Answering the merge's questions about a contested lock: which commits the sides are, and what happened on each.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::{FxHashMap, FxHashSet};

use super::hints::{Hints, Origin};
use super::search::{Version, Versions};
use crate::backlog::Unit;
use crate::git::Id;
use crate::merge::{Ahead, Contest, Evidence, Side, SideLog, Sides};
use crate::model::holds::{Basis, Hold};
use crate::observe::history::{History, Trace};
use crate::values::{ItemId, Result, Span, Time};

const SHALLOW: &str = "this shallow clone lacks the commit; run `git fetch --unshallow`, then `backlock resolve`";
const UNCOMMITTED: &str = "no commit on any branch of this clone shows it";

/// A commit that has a side's version of an item, and the file that it is in.
#[derive(Clone)]
struct Tip {
    commit: Id,
    file: Utf8PathBuf,
}

pub struct Inquiry<'a> {
    history: &'a History<'a>,
    path: &'a Utf8Path,
    texts: Sides<&'a [u8]>,
    origin: Origin<'a>,
    hints: Hints,
    /// For each side, once it has been looked for, a commit with that very file.
    exact: Sides<Option<Option<Tip>>>,
    versions: Option<Versions<'a>>,
    /// The commits that the first reaches and the second does not.
    own: FxHashMap<(Id, Id), Rc<FxHashSet<Id>>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(history: &'a History, path: &'a Utf8Path, texts: Sides<&'a [u8]>, origin: Origin<'a>) -> Self {
        let hints = match origin {
            Origin::Git(_) => Hints::of(history.repo),
            Origin::Commits { ours, theirs, .. } => Hints { head: Some(ours), incoming: vec![theirs], rebase: None },
        };
        Inquiry {
            history,
            path,
            texts,
            origin,
            hints,
            exact: Sides::default(),
            versions: None,
            own: FxHashMap::default(),
        }
    }

    pub fn about(&mut self, contest: &Contest) -> Evidence {
        self.gather(contest).unwrap_or_else(|error| Evidence { gap: error.message, ..Evidence::default() })
    }

    fn gather(&mut self, contest: &Contest) -> Result<Evidence> {
        let mut tips = Sides::<Option<Tip>>::default();
        for side in Side::BOTH {
            tips[side] = self.tip(side, &contest.ids[side], &contest.units[side])?;
        }
        let are_found = tips.ours.is_some() && tips.theirs.is_some();
        Ok(Evidence {
            logs: self.logs(&tips, &contest.ids)?,
            ahead: self.ahead(tips, &contest.ids)?,
            gap: if are_found && self.history.repo.is_shallow() { SHALLOW } else { UNCOMMITTED }.into(),
        })
    }

    fn logs(&mut self, tips: &Sides<Option<Tip>>, ids: &Sides<ItemId>) -> Result<Sides<SideLog>> {
        let traces = tips.as_ref().zip(ids.as_ref()).try_map(|(tip, id)| self.trace(tip.as_ref(), id))?;
        let (mut logs, mut events) = (Sides::<SideLog>::default(), Vec::new());
        for side in Side::BOTH {
            if let (Some(tip), Some(other)) = (&tips[side], &tips[side.other()]) {
                let holds = [side, side.other()].map(|side| traces[side].as_ref().map(|trace| &trace.hold));
                let since = holds[0]
                    .zip(holds[1])
                    .and_then(|(own, rival)| matters_since(own, rival, self.history.settings.max_ttl));
                let (own, id) = (self.own(tip.commit, other.commit)?, self.id_at(tip, &ids[side]));
                let (log, own_events) = self.history.log((tip.commit, &id, &tip.file), &own, since)?;
                logs[side] = log;
                events.extend(own_events);
            }
        }
        for (side, trace) in Side::BOTH.into_iter().filter_map(|side| Some((side, traces[side].as_ref()?))) {
            logs[side].timeline = self.history.timeline_for(trace, &events)?;
            logs[side].earliest = self.history.earliest_acquire(trace)?;
            logs[side].hold = Some(trace.hold.clone());
        }
        Ok(logs)
    }

    fn ahead(&mut self, tips: Sides<Option<Tip>>, ids: &Sides<ItemId>) -> Result<Option<Ahead>> {
        let (Some(rebase), Some(ours), Some(theirs)) = (self.hints.rebase, &tips.ours, &tips.theirs) else {
            return Ok(None);
        };
        let repo = self.history.repo;
        let locate = |commit: Id| self.history.locate(repo.commit(commit)?.tree, &ids.theirs, &theirs.file);
        if rebase.replaying != theirs.commit {
            return Ok(None);
        }
        let Some(last) = locate(rebase.last)? else { return Ok(None) };
        let base = repo.merge_base(ours.commit, rebase.last)?.map(locate).transpose()?.flatten();
        let logs = self.logs(&Sides { theirs: Some(Tip { commit: rebase.last, file: last.file }), ..tips }, ids)?;
        Ok(Some(Ahead {
            base: base.map(|placed| placed.entry.unit).unwrap_or_default(),
            theirs: last.entry.unit,
            logs,
        }))
    }

    /// A file that is one item is named by its path, which may differ between the sides.
    fn id_at(&self, tip: &Tip, id: &ItemId) -> ItemId {
        if id.as_str() == self.path { ItemId::new(tip.file.as_str()) } else { id.clone() }
    }

    fn trace(&self, tip: Option<&Tip>, id: &ItemId) -> Result<Option<Trace>> {
        tip.map_or(Ok(None), |tip| self.history.trace(tip.commit, &self.id_at(tip, id), &tip.file))
    }

    fn own(&mut self, tip: Id, other: Id) -> Result<Rc<FxHashSet<Id>>> {
        if !self.own.contains_key(&(tip, other)) {
            let commits = self.history.repo.commits_between(&[other], &[tip])?;
            self.own.insert((tip, other), Rc::new(commits.into_iter().collect()));
        }
        Ok(Rc::clone(&self.own[&(tip, other)]))
    }

    /// The commit that a side is, or failing that one where the item stands as it does on that side.
    fn tip(&mut self, side: Side, id: &ItemId, unit: &Unit) -> Result<Option<Tip>> {
        let hinted = match side {
            Side::Ours => Vec::from_iter(self.hints.head),
            Side::Theirs => self.hints.incoming.clone(),
        };
        for commit in hinted {
            let placed = self.history.locate(self.history.repo.commit(commit)?.tree, id, self.path)?;
            if let Some(placed) = placed.filter(|placed| placed.entry.unit == *unit) {
                return Ok(Some(Tip { commit, file: placed.file }));
            }
        }
        if self.exact[side].is_none() {
            self.exact[side] = Some(self.with_the_same_file(side)?);
        }
        if let Some(Some(tip)) = &self.exact[side] {
            return Ok(Some(tip.clone()));
        }
        if unit.lock.held().is_none() {
            return Ok(None);
        }
        let history = self.history;
        self.search(|version| {
            Ok(history.file(version.blob, &version.path)?.find(id).any(|item| item.unit().lock == unit.lock))
        })
    }

    fn with_the_same_file(&mut self, side: Side) -> Result<Option<Tip>> {
        let repo = self.history.repo;
        let blob = repo.blob_id(self.texts[side])?;
        // A label is a revision, perhaps followed by a subject or by the file's name on that side.
        let label = match self.origin {
            Origin::Git(labels) => labels[side].as_deref(),
            Origin::Commits { .. } => None,
        };
        let revision = label.and_then(|label| label.split([' ', ':']).next());
        if let Some(commit) = revision.and_then(|revision| repo.parse_revision(revision).ok())
            && repo.blob_at(repo.commit(commit)?.tree, self.path)? == Some(blob)
        {
            return Ok(Some(Tip { commit, file: self.path.to_owned() }));
        }
        self.search(|version| Ok(version.blob == blob))
    }

    fn search(&mut self, wanted: impl FnMut(&Version) -> Result<bool>) -> Result<Option<Tip>> {
        let versions = match &mut self.versions {
            Some(versions) => versions,
            unstarted => {
                let hinted: Vec<Id> = self.hints.incoming.iter().copied().chain(self.hints.head).collect();
                unstarted.insert(Versions::new(self.history, self.path, &hinted)?)
            }
        };
        Ok(versions.find(wanted)?.map(|version| Tip { commit: version.commit, file: version.path }))
    }
}

/// How far back a side's history must be read. Nothing before the rival's acquire can have ended the rival. A typed
/// lock states no acquire time, so for it we also go back one `max-ttl` from its expiry, to see if an equal one ended.
fn matters_since(own: &Hold, rival: &Hold, max_ttl: Span) -> Option<Time> {
    let alike = own.lock.expires - max_ttl;
    rival.exactly_acquired().map(|at| if own.basis == Basis::Stated { at } else { at.min(alike) })
}
