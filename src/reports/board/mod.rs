//! `board`: the whole project at a glance, for whoever leads it. It asks the board, `status`, `next` and `log`, so it
//! cannot disagree with them. The terminal, the page and `--json` only draw what it returns. It writes nothing.

mod attention;
mod card;
mod progress;
mod week;
mod work;

use std::cmp::Reverse;

use attention::Attention;
pub use card::Card;
use itertools::Itertools;
use progress::{Column, Group};
use rustc_hash::FxHashMap;
use serde::Serialize;
use week::Week;
use work::Work;

use super::log::{Ending, Event, EventKind, HoldEnd, HoldReport};
use super::status::{Listing, status_of};
use crate::backlog::{Content, Item};
use crate::commands::{self, ClaimReport, Freshness, Session};
use crate::git::Repo;
use crate::model::ItemState;
use crate::observe::{Scope, Snapshot};
use crate::values::{Error, ItemId, Kind, Result, Span, Status, Time};

const WEEK: Span = Span::minutes(7 * 24 * 60);

#[derive(Debug, Serialize)]
pub struct Board {
    /// In the order of their files.
    pub items: Vec<Card>,
    /// The most pressing first.
    pub attention: Vec<Attention>,
    /// What `next` would offer to someone new, the best first.
    pub next: Vec<ItemId>,
    /// What has landed `since`, the latest first.
    pub landed: Vec<ItemId>,
    pub columns: Vec<Column>,
    pub progress: Vec<Group>,
    pub claims: Vec<ClaimReport>,
    /// The holds and the collisions `since`, oldest first.
    pub holds: Vec<HoldReport>,
    pub collisions: Vec<Event>,
    pub since: Time,
    pub project: String,
    pub trunk: Option<String>,
    /// The trunk's last commit.
    pub commit: Option<String>,
    pub now: Time,
    /// False if this is only the last known state.
    pub fresh: bool,
    #[serde(skip)]
    pub has_files: bool,
}

impl Board {
    pub fn cards_by_id(&self) -> FxHashMap<&str, &Card> {
        self.items.iter().map(|card| (card.item.id.as_str(), card)).collect()
    }

    pub fn short_commit(&self) -> Option<&str> {
        self.commit.as_ref()?.get(..7)
    }

    pub fn open(&self) -> usize {
        self.items.iter().filter(|card| !card.item.status.is_closed()).count()
    }

    /// The oldest hold first.
    pub fn at_work(&self) -> Vec<(&Card, &Work)> {
        let held = self.items.iter().filter_map(|card| Some((card, card.work.as_ref()?)));
        held.sorted_by_key(|(_, work)| work.since).collect()
    }

    /// What has been handed in, and that nobody is looking at. What has waited longest comes first.
    pub fn in_review(&self) -> Vec<&Card> {
        let idle = self.items.iter().filter(|card| card.work.is_none());
        let waiting = idle.filter(|card| matches!(card.item.status, Status::UnderReview | Status::ToBeTested));
        waiting.sorted_by_key(|card| card.status_since).collect()
    }

    /// For a project with no items: commands, and what each is for.
    pub fn first_steps(&self) -> Vec<(&'static str, &'static str)> {
        let init = ("backlock init", "finds your task files, or starts a BACKLOG.md.");
        let file = ("backlock new 'A title' --status ready", "files an item.");
        let take = ("backlock next --acquire", "takes it.");
        if self.has_files { vec![file, take] } else { vec![init, file, take] }
    }
}

/// Whether each item's text is wanted, which is much of the work in a large backlog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Summary,
    Text,
}

pub fn board(session: &Session, freshness: Freshness, detail: Detail) -> Result<Board> {
    let (view, fresh) = commands::look(session, freshness)?;
    let (now, since) = (view.now, view.now - WEEK);
    let reader = Week::start_reading(session.repo, &view, since);
    let snapshot = session.snapshot(&view, Scope::All)?;
    if session.repo.is_shallow() {
        session.warn("this clone is shallow, so dates and holds may be missing; `git fetch --unshallow` brings them");
    }
    let status = status_of(session, &snapshot, Listing::Locked, fresh)?;
    let states = Listing::All.items(&snapshot);
    let texts: Vec<_> = states.iter().map(|state| text(&snapshot, state, detail)).collect::<Result<_>>()?;
    let week = reader.join().map_err(|_| Error::new(Kind::System, "the week's history could not be read"))??;
    let (items, trails) = (card::cards(&snapshot, &week, &states, texts)?, week.trails);
    Ok(Board {
        project: project(session.repo),
        now,
        fresh: status.fresh,
        trunk: view.trunk.as_ref().map(|trunk| trunk.branch.clone()),
        commit: snapshot.base.map(|commit| commit.to_string()),
        since,
        has_files: snapshot.backlog_files().next().is_some(),
        attention: attention::list(&snapshot, states.iter().copied().zip(&items), &status, &trails),
        columns: progress::columns(&items),
        progress: progress::by_group(&items),
        next: next(&states, &items),
        landed: landed(&states, &items, since),
        claims: status.claims,
        holds: with_live(trails.holds, &items, now),
        collisions: trails.events.into_iter().filter(|event| event.kind == EventKind::Collision).collect(),
        items,
    })
}

/// The item's text, and its section.
fn text(snapshot: &Snapshot, state: &ItemState, detail: Detail) -> Result<(Content, String)> {
    if detail == Detail::Summary && state.status != Status::Blocked {
        return Ok(Default::default());
    }
    let section =
        |item: &Item| if detail == Detail::Text && item.depth() == 0 { item.under().to_owned() } else { String::new() };
    Ok(snapshot.with_content(state, |item, content| (content, section(item)))?.unwrap_or_default())
}

/// The name of the clone's folder, which all its worktrees share.
fn project(repo: &Repo) -> String {
    let name = repo.common_dir().iter().rfind(|name| *name != ".git").unwrap_or_default();
    name.trim_end_matches(".git").to_owned()
}

fn next(states: &[&ItemState], items: &[Card]) -> Vec<ItemId> {
    let is_offered = |card: &Card| card.not_offered.is_none() && !card.item.status.is_closed();
    let offered = states.iter().zip(items).filter(|(state, card)| is_offered(card) && state.current.is_some());
    offered.map(|(state, _)| *state).sorted_by_cached_key(|state| state.rank()).map(|state| state.id.clone()).collect()
}

fn landed(states: &[&ItemState], items: &[Card], since: Time) -> Vec<ItemId> {
    let is_new = |card: &Card| card.item.status == Status::Done && card.status_since >= Some(since);
    let landed = states.iter().zip(items).filter(|(state, card)| state.is_landed && is_new(card));
    landed.sorted_by_key(|(_, card)| Reverse(card.status_since)).map(|(_, card)| card.item.id.clone()).collect()
}

/// The week's commits do not show when an older hold began, nor any lock that was typed to last longer.
fn with_live(mut holds: Vec<HoldReport>, items: &[Card], now: Time) -> Vec<HoldReport> {
    for (card, work) in items.iter().filter_map(|card| Some((card, card.work.as_ref()?))) {
        let Some(from) = work.since.map(|since| since.min(now)) else { continue };
        let (item, holder) = (card.item.id.to_string(), work.holder.clone());
        holds.retain(|hold| !(hold.ending.end == HoldEnd::Live && hold.item == item && hold.holder == holder));
        let ending = Ending { end: HoldEnd::Live, held_seconds: (now - from).seconds(), outcome: None };
        holds.push(HoldReport { item, claim: false, holder, from, until: now, ending, forgotten: false });
    }
    holds.sort_by_key(|hold| hold.from);
    holds
}
