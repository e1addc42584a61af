//! `board`: the whole project at a glance, for whoever leads it. It asks the board, `status`, `next` and `log`, so it
//! cannot disagree with them. The terminal, the page and `--json` only draw what it returns. It writes nothing.

mod attention;
mod card;
mod dates;
mod progress;
mod report;
mod week;
mod work;

use std::cmp::Reverse;

pub use attention::Attention;
pub use card::Card;
pub use report::Dashboard;
pub use work::{Work, age};

use crate::backlog::{Content, ItemId, Status};
use crate::board::{Board, Readiness, Row, Scope};
use crate::error::Result;
use crate::git::Repo;
use crate::lock::Time;
use crate::log::{Ending, EventKind, HoldEnd, HoldReport};
use crate::protocol::{self, Freshness, Listing, Session};
use card::Sources;
use progress::Groups;
use week::Week;
use work::Signs;

/// Whether each item's text is wanted, which is much of the work in a large backlog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Summary,
    Text,
}

pub fn dashboard(session: &Session, freshness: Freshness, detail: Detail) -> Result<Dashboard> {
    let (view, fresh) = protocol::look(session, freshness)?;
    let week = Week::start_reading(session.repo, &view);
    let (board, now) = (session.board(&view, Scope::All)?, view.now);
    if session.repo.is_shallow() {
        session.warn("this clone is shallow, so dates and holds may be missing; `git fetch --unshallow` brings them");
    }
    let status = protocol::status_of(session, &board, Listing::Locked, fresh)?;
    let rows = Listing::All.rows(&board);
    let texts: Vec<Content> = rows.iter().map(|row| text(&board, row, detail)).collect::<Result<_>>()?;
    let (since, (trails, dates)) = (week.since, week.finish()?);
    let sources = Sources {
        board: &board,
        readiness: Readiness::of(&board),
        dates,
        signs: Signs::read(&board, &trails.events)?,
        groups: Groups::of(&rows),
    };
    let items: Vec<Card> = rows.iter().zip(texts).map(|(row, text)| sources.card(row, text)).collect::<Result<_>>()?;
    let attention = attention::list(&board, rows.iter().copied().zip(&items), &status, &trails);
    Ok(Dashboard {
        project: project(session.repo),
        now,
        fresh: status.fresh,
        trunk: view.trunk.as_ref().map(|trunk| trunk.branch.clone()),
        commit: board.base.map(|commit| commit.to_string()),
        since,
        has_files: board.sheets().next().is_some(),
        attention,
        columns: progress::columns(&items),
        progress: progress::by_group(&items),
        next: next(&rows, &items),
        landed: landed(&rows, &items, since),
        claims: status.claims,
        holds: with_live(trails.holds, &items, now),
        collisions: trails.events.into_iter().filter(|event| event.kind == EventKind::Collision).collect(),
        items,
    })
}

fn text(board: &Board, row: &Row, detail: Detail) -> Result<Content> {
    if detail == Detail::Summary && row.status != Status::Blocked {
        return Ok(Content::default());
    }
    Ok(board.with_content(row, |_, content| content)?.unwrap_or_default())
}

/// The name of the clone's folder, which all its worktrees share.
fn project(repo: &Repo) -> String {
    let name = repo.common_dir().iter().rfind(|name| *name != ".git").unwrap_or_default();
    name.trim_end_matches(".git").to_owned()
}

fn next(rows: &[&Row], items: &[Card]) -> Vec<ItemId> {
    let is_offered = |card: &Card| card.not_offered.is_none() && !card.item.status.is_closed();
    let offered = rows.iter().zip(items).filter(|(row, card)| is_offered(card) && row.current.is_some());
    let mut offered: Vec<&Row> = offered.map(|(row, _)| *row).collect();
    offered.sort_by_cached_key(|row| row.rank());
    offered.into_iter().map(|row| row.id.clone()).collect()
}

fn landed(rows: &[&Row], items: &[Card], since: Time) -> Vec<ItemId> {
    let is_new = |card: &Card| card.item.status == Status::Done && card.status_since >= Some(since);
    let landed = rows.iter().zip(items).filter(|(row, card)| row.progress.is_landed && is_new(card));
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
