//! `log`: the audit trail. Every commit is read for [`mark`]s; [`replay`] matches them to the holds of each item's
//! timeline; and [`trail`] tells those as events. It writes nothing.

mod branches;
mod ledger;
mod mark;
mod name;
mod replay;
mod report;
mod since;
mod stats;
mod trail;

use std::collections::BTreeMap;

use itertools::Itertools;
use mark::{Histories, Mark, Source, Subject};
use name::Name;
use report::Outcome;
pub use report::{Ending, Event, EventKind, HoldEnd, HoldReport, HolderStats, LogReport};
use rustc_hash::FxHashSet;
pub use since::Since;

use crate::commands::{self, Freshness, Session};
use crate::git::Id;
use crate::model::holds;
use crate::observe::history::{History, StatusEvent};
use crate::observe::trunk::{Mentions, closing_ends};
use crate::observe::{Scope, View};
use crate::store::ledger::work_branches;
use crate::store::presence::Roster;
use crate::values::{Holder, Result, Status, Time};

#[derive(Clone, Debug)]
pub struct LogRequest {
    /// An item, or a path or pattern whose claims are wanted.
    pub name: Option<String>,
    pub by: Option<Holder>,
    pub since: Option<Since>,
    /// What to report besides the events.
    pub refusals: bool,
    pub timeline: bool,
    pub stats: bool,
    pub freshness: Freshness,
}

pub fn log(session: &Session, request: &LogRequest) -> Result<LogReport> {
    let (view, fresh) = commands::look(session, request.freshness)?;
    if session.repo.is_shallow() {
        session.warn("this clone is shallow, so earlier events are missing; `git fetch --unshallow` brings them");
    }
    let name = request.name.as_deref().map(|typed| Name::read(session, &view, typed)).transpose()?;
    let history = History::new(session.repo, &view.settings).remembering("log");
    let (ledger, work) = commits(&history, &view, |_| true)?;
    let is_named = |subject: &Subject| name.as_ref().is_none_or(|name| name.covers(subject));
    let mut trails = trails(&history, &view, &ledger, &work, &is_named)?;
    if let Some(name) = name.as_ref().filter(|name| trails.events.is_empty() && name.id.is_numbered()) {
        session.snapshot(&view, Scope::Only(std::slice::from_ref(&name.id)))?.named(&name.id)?;
    }
    let since = request.since.map(|since| since.start(view.now));
    if let Some(since) = since {
        trails.cut(since);
    }
    let Trails { mut events, mut holds, .. } = trails;
    let is_wanted = |holder: &Holder| request.by.as_ref().is_none_or(|by| by == holder);
    events.retain(|event| event.parties().any(is_wanted));
    holds.retain(|hold| is_wanted(&hold.holder));
    let everyone = request.refusals.then(|| Roster::last_known(session.repo, &view.settings)).transpose()?;
    let refusals = everyone.map(|roster| {
        let recent = roster.all.into_iter().flat_map(|each| each.refusals).filter(|each| Some(each.at) >= since);
        let named = recent.filter(|each| name.as_ref().is_none_or(|name| name.was_wanted_in(each)));
        named.filter(|each| is_wanted(&each.holder)).sorted_by_key(|each| each.at).collect()
    });
    let stats = request.stats.then(|| stats::per_holder(&holds, &events, &is_wanted));
    Ok(LogReport { events, refusals, holds: request.timeline.then_some(holds), stats, since, now: view.now, fresh })
}

/// Events and holds, oldest first.
#[derive(Default)]
pub struct Trails {
    pub events: Vec<Event>,
    pub holds: Vec<HoldReport>,
    /// The changes of Status in the commits that were read, parents first.
    pub statuses: Vec<StatusEvent>,
}

impl Trails {
    /// Drops what was over by then. A hold that began earlier stays whole.
    fn cut(&mut self, since: Time) {
        // An expiry has no event of its own, and is told on its hold's last.
        let ran_out = |event: &Event| {
            event.ending.as_ref().is_some_and(|ending| ending.end == HoldEnd::Expired) && event.expires >= Some(since)
        };
        self.events.retain(|event| event.at >= since || ran_out(event));
        self.holds.retain(|hold| hold.until >= since);
    }
}

/// The ledger's commits and the work commits, each parents first, back for as long as they are wanted.
fn commits(history: &History, view: &View, is_wanted: impl Fn(&Id) -> bool) -> Result<(Vec<Id>, Vec<Id>)> {
    let repo = history.repo;
    let ledger = repo.parents_first(view.ledger.tip.as_slice(), &is_wanted)?;
    let (in_ledger, branches) = (FxHashSet::from_iter(&ledger), work_branches(repo, &view.settings)?);
    let trunk = view.trunk.iter().map(|trunk| trunk.tip);
    let tips: Vec<Id> = trunk.chain(branches.iter().map(|each| each.tip)).chain(repo.head()?).collect();
    let work = repo.parents_first(&tips, |commit| !in_ledger.contains(commit) && is_wanted(commit))?;
    Ok((ledger, work))
}

/// The trails from a time on, without reading all of history. No lock that a command writes lasts longer than `max-ttl`,
/// so what was written before that does not matter. An older hold seems to begin with one of its refreshes.
pub fn recent(history: &History, view: &View, since: Time) -> Result<Trails> {
    let repo = history.repo;
    let is_recent = |id: &Id| repo.commit(*id).is_ok_and(|commit| commit.committed + view.settings.max_ttl >= since);
    // A recent merge may have brought the trunk much older commits.
    let tip = view.base(repo)?;
    let older = tip.and_then(|tip| history.mainline(tip).find(|id| !is_recent(id)));
    let landed = FxHashSet::from_iter(repo.commits_between(older.as_slice(), tip.as_slice())?);
    let (ledger, mut work) = commits(history, view, |id| landed.contains(id) || is_recent(id))?;
    // The first commit changes every item, and only shows how things stood.
    work.retain(|id| repo.commit(*id).is_ok_and(|commit| !commit.parents.is_empty()));
    let mut trails = trails(history, view, &ledger, &work, &|_| true)?;
    trails.cut(since);
    Ok(trails)
}

fn trails(
    reader: &History,
    view: &View,
    ledger: &[Id],
    work: &[Id],
    is_wanted: &dyn Fn(&Subject) -> bool,
) -> Result<Trails> {
    let (repo, mut histories) = (reader.repo, Histories { is_wanted, all: BTreeMap::new(), count: 0 });
    ledger::read(repo, view, ledger, &mut histories)?;
    let statuses = branches::read(reader, work, &mut histories)?;
    let (mut events, mut holds) = (Vec::new(), Vec::new());
    let mentions = view.trunk.as_ref().map(|trunk| Mentions::read(reader, trunk.tip)).transpose()?.unwrap_or_default();
    let statements = mentions.statements();
    for (subject, mut history) in histories.all {
        branches::separate_retakes(repo, &mut history.marks)?;
        if let Subject::Item(id) = &subject {
            let timeline = history.marks.iter().map(|mark| mark.event.clone()).collect();
            for (end, commit) in closing_ends(reader, &statements, id, &timeline, view.now)? {
                let mark = Mark::new(holds::Event::Ended(end), Source::Quoted, &commit, None);
                let outcome = Some(Outcome::leaving(Status::Done));
                history.marks.push(Mark { rank: histories.count, outcome, ..mark });
            }
        }
        let (told, granted) = trail::tell(&subject, &history, view.settings.ttl, view.now);
        events.extend(told);
        holds.extend(granted);
    }
    events.sort_by_key(|(rank, event)| (event.at, *rank));
    holds.sort_by_key(|hold| hold.from);
    Ok(Trails { events: events.into_iter().map(|(_, event)| event).collect(), holds, statuses })
}
