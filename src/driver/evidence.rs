//! Answering the merge's questions about a contested lock: which commits the sides are, and what happened on each.

use std::collections::hash_map::Entry;

use camino::Utf8Path;
use rustc_hash::{FxHashMap, FxHashSet};

use super::hints::{Hints, Origin};
use super::search::{Tip, Versions};
use crate::backlog::Unit;
use crate::git::Id;
use crate::merge::{Ahead, Contest, Evidence, Side, SideLog, Sides};
use crate::model::holds::{Basis, Hold};
use crate::observe::history::History;
use crate::values::{ItemId, Result, Span, Time};

const SHALLOW: &str = "this shallow clone lacks the commit; run `git fetch --unshallow`, then `backlock resolve`";
const UNCOMMITTED: &str = "no commit on any branch of this clone shows it";

pub struct Inquiry<'a> {
    history: &'a History<'a>,
    path: &'a Utf8Path,
    texts: Sides<&'a [u8]>,
    labels: Sides<Option<&'a str>>,
    hints: Hints,
    /// For each side, once it has been looked for, a commit with that very file.
    exact: Sides<Option<Option<Tip>>>,
    versions: Option<Versions<'a>>,
    /// The commits that the first reaches and the second does not.
    own: FxHashMap<(Id, Id), FxHashSet<Id>>,
}

impl<'a> Inquiry<'a> {
    pub fn new(history: &'a History, path: &'a Utf8Path, texts: Sides<&'a [u8]>, origin: Origin<'a>) -> Self {
        let (hints, labels) = match origin {
            Origin::Git(labels) => (Hints::of(history.repo), labels.as_ref().map(Option::as_deref)),
            Origin::Commits { ours, theirs, .. } => {
                (Hints { head: Some(ours), incoming: vec![theirs], rebase: None }, Sides::default())
            }
        };
        let (exact, own) = (Sides::default(), FxHashMap::default());
        Inquiry { history, path, texts, labels, hints, exact, versions: None, own }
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
        let history = self.history;
        let places = tips.as_ref().zip(ids.as_ref()).map(|(tip, id)| {
            let Tip { commit, file } = tip.as_ref()?;
            // A file that is one item is named by its path, which may differ between the sides.
            Some((*commit, if id.as_str() == self.path { ItemId::new(file.as_str()) } else { id.clone() }, file))
        });
        let places = places.as_ref().map(Option::as_ref);
        let traces = places.try_map(|place| place.map_or(Ok(None), |(tip, id, file)| history.trace(*tip, id, file)))?;
        let (mut logs, mut events) = (Sides::<SideLog>::default(), Vec::new());
        for side in Side::BOTH {
            let Some(((tip, id, file), (other, ..))) = places[side].zip(places[side.other()]) else { continue };
            let holds = traces[side].as_ref().zip(traces[side.other()].as_ref());
            let since = holds.and_then(|(own, rival)| matters_since(&own.hold, &rival.hold, history.settings.max_ttl));
            if let Entry::Vacant(unknown) = self.own.entry((*tip, *other)) {
                unknown.insert(history.repo.commits_between(&[*other], &[*tip])?.into_iter().collect());
            }
            let (log, own_events) = history.log((*tip, id, file), &self.own[&(*tip, *other)], since)?;
            logs[side] = log;
            events.extend(own_events);
        }
        for (side, trace) in Side::BOTH.into_iter().filter_map(|side| Some((side, traces[side].as_ref()?))) {
            logs[side].timeline = history.timeline_for(trace, &events)?;
            logs[side].earliest = history.earliest_acquire(trace)?;
            logs[side].hold = Some(trace.hold.clone());
        }
        Ok(logs)
    }

    fn ahead(&mut self, tips: Sides<Option<Tip>>, ids: &Sides<ItemId>) -> Result<Option<Ahead>> {
        let (Some(ours), Some(theirs), repo) = (&tips.ours, &tips.theirs, self.history.repo) else { return Ok(None) };
        let Some(rebase) = self.hints.rebase.filter(|rebase| rebase.replaying == theirs.commit) else {
            return Ok(None);
        };
        let locate = |commit: Id| self.history.locate(repo.commit(commit)?.tree, &ids.theirs, &theirs.file);
        let Some(last) = locate(rebase.last)? else { return Ok(None) };
        let base = repo.merge_base(ours.commit, rebase.last)?.map(locate).transpose()?.flatten();
        let base = base.map(|placed| placed.entry.unit).unwrap_or_default();
        let logs = self.logs(&Sides { theirs: Some(Tip { commit: rebase.last, file: last.file }), ..tips }, ids)?;
        Ok(Some(Ahead { base, theirs: last.entry.unit, logs }))
    }

    /// The commit that a side is, or failing that one where the item stands as it does on that side.
    fn tip(&mut self, side: Side, id: &ItemId, unit: &Unit) -> Result<Option<Tip>> {
        let hinted = if side == Side::Ours { self.hints.head.as_slice() } else { &self.hints.incoming };
        for &commit in hinted {
            let placed = self.history.locate(self.history.repo.commit(commit)?.tree, id, self.path)?;
            if let Some(placed) = placed.filter(|placed| placed.entry.unit == *unit) {
                return Ok(Some(Tip { commit, file: placed.file }));
            }
        }
        if self.exact[side].is_none() {
            self.exact[side] = Some(self.with_the_same_file(side)?);
        }
        let (exact, history) = (self.exact[side].clone().flatten(), self.history);
        if exact.is_some() || unit.lock.held().is_none() {
            return Ok(exact);
        }
        self.search(|blob, path| Ok(history.file(blob, path)?.find(id).any(|item| item.unit().lock == unit.lock)))
    }

    fn with_the_same_file(&mut self, side: Side) -> Result<Option<Tip>> {
        let repo = self.history.repo;
        let blob = repo.blob_id(self.texts[side])?;
        // A label is a revision, perhaps followed by a subject or by the file's name on that side.
        let revision = self.labels[side].and_then(|label| label.split([' ', ':']).next());
        if let Some(commit) = revision.and_then(|revision| repo.parse_revision(revision).ok())
            && repo.blob_at(repo.commit(commit)?.tree, self.path)? == Some(blob)
        {
            return Ok(Some(Tip { commit, file: self.path.to_owned() }));
        }
        self.search(|other, _| Ok(other == blob))
    }

    fn search(&mut self, wanted: impl Fn(Id, &Utf8Path) -> Result<bool>) -> Result<Option<Tip>> {
        let versions = match &mut self.versions {
            Some(versions) => versions,
            unstarted => {
                let hinted: Vec<Id> = self.hints.incoming.iter().copied().chain(self.hints.head).collect();
                unstarted.insert(Versions::new(self.history, self.path, &hinted)?)
            }
        };
        versions.find(wanted)
    }
}

/// How far back a side's history must be read. Nothing before the rival's acquire can have ended the rival. A typed
/// lock states no acquire time, so for it we also go back one `max-ttl` from its expiry, to see if an equal one ended.
fn matters_since(own: &Hold, rival: &Hold, max_ttl: Span) -> Option<Time> {
    let alike = own.lock.expires - max_ttl;
    rival.exactly_acquired().map(|at| if own.basis == Basis::Stated { at } else { at.min(alike) })
}
