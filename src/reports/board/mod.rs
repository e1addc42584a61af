//! `board`: the whole project at a glance, for whoever leads it. It asks the board, `status`, `next` and `log`, so it
//! cannot disagree with them. The terminal, the page and `--json` only draw what it returns. It writes nothing.

mod attention;
mod card;
mod dates;
mod forgotten;
mod groups;
mod progress;
mod report;
mod week;
mod work;

use std::cmp::Reverse;

pub use attention::Attention;
pub use card::Card;
use card::Sources;
use groups::Groups;
pub use report::Board;
use week::Week;
use work::Signs;
pub use work::Work;

use super::Listing;
use super::log::{Ending, EventKind, HoldEnd, HoldReport};
use crate::backlog::{Content, Item};
use crate::commands::{self, Freshness, Session};
use crate::git::Repo;
use crate::model::{Base, ItemState};
use crate::observe::{Scope, Snapshot};
use crate::reports;
use crate::values::{ItemId, Result, Status, Time};

/// Whether each item's text is wanted, which is much of the work in a large backlog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Summary,
    Text,
}

pub fn board(session: &Session, freshness: Freshness, detail: Detail) -> Result<Board> {
    let (view, fresh) = commands::look(session, freshness)?;
    let week = Week::start_reading(session.repo, &view);
    let (snapshot, now) = (session.snapshot(&view, Scope::All)?, view.now);
    if session.repo.is_shallow() {
        session.warn("this clone is shallow, so dates and holds may be missing; `git fetch --unshallow` brings them");
    }
    let status = reports::status_of(session, &snapshot, Listing::Locked, fresh)?;
    let states = Listing::All.items(&snapshot);
    let texts: Vec<_> = states.iter().map(|state| text(&snapshot, state, detail)).collect::<Result<_>>()?;
    let (since, (trails, dates, forgotten)) = (week.since, week.finish()?);
    let sources = Sources {
        snapshot: &snapshot,
        readiness: snapshot.readiness(Base::Checkout),
        dates,
        forgotten,
        signs: Signs::read(&snapshot, &trails.events)?,
        groups: Groups::of(&states),
    };
    let items: Vec<Card> =
        states.iter().zip(texts).map(|(state, text)| sources.card(state, text)).collect::<Result<_>>()?;
    drop(sources);
    let attention = attention::list(&snapshot, states.iter().copied().zip(&items), &status, &trails);
    Ok(Board {
        project: project(session.repo),
        now,
        fresh: status.fresh,
        trunk: view.trunk.as_ref().map(|trunk| trunk.branch.clone()),
        commit: snapshot.base.map(|commit| commit.to_string()),
        since,
        has_files: snapshot.backlog_files().next().is_some(),
        attention,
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
    let mut offered: Vec<&ItemState> = offered.map(|(state, _)| *state).collect();
    offered.sort_by_cached_key(|state| state.rank());
    offered.into_iter().map(|state| state.id.clone()).collect()
}

fn landed(states: &[&ItemState], items: &[Card], since: Time) -> Vec<ItemId> {
    let is_new = |card: &Card| card.item.status == Status::Done && card.status_since >= Some(since);
    let landed = states.iter().zip(items).filter(|(state, card)| state.is_landed && is_new(card));
    let mut landed: Vec<&Card> = landed.map(|(_, card)| card).collect();
    landed.sort_by_key(|card| Reverse(card.status_since));
    landed.into_iter().map(|card| card.item.id.clone()).collect()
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
