//! `status`: who holds what, and for how long.

use serde::Serialize;

use super::claims::Table;
use super::conflicts::{self, Conflict};
use super::{ClaimReport, Freshness, Session, fetch};
use crate::backlog::ItemId;
use crate::board::{ItemReport, Row, Scope};
use crate::config::Protocol;
use crate::error::Result;
use crate::landing::Question;
use crate::lock::{Holder, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Items with a lock, live or expired.
    Locked,
    All,
}

#[derive(Debug, Serialize)]
pub struct StatusReport {
    pub holder: Holder,
    pub protocol: Protocol,
    pub now: Time,
    /// Whether the remote was asked and answered, or there is none.
    pub fresh: bool,
    pub items: Vec<ItemReport>,
    pub claims: Vec<ClaimReport>,
    pub conflicts: Vec<Conflict>,
    pub questions: Vec<QuestionReport>,
}

/// Finished work that the trunk does not show, which takes a `done` or a `set`.
#[derive(Debug, Serialize)]
pub struct QuestionReport {
    pub item: ItemId,
    pub kind: &'static str,
    pub message: String,
    pub hint: String,
}

pub fn status(session: &Session, listing: Listing, freshness: Freshness) -> Result<StatusReport> {
    let (view, fresh) = fetch::look(session, freshness)?;
    let (board, table) = (session.board(&view, Scope::All)?, Table::load(session.repo, &view)?);
    board.unread().for_each(|unread| session.warn(unread.to_string()));
    board.rows().for_each(|row| warn_about(session, row, view.now));
    for holder in session.me.names(session.repo)? {
        board.losses(&holder)?.into_iter().for_each(|(_, loss)| session.warn(loss.error.message));
        for claim in table.claims.all.iter().filter(|claim| claim.lock.holder == holder) {
            table.loss(claim)?.into_iter().for_each(|loss| session.warn(loss.message));
        }
    }
    if let Some(line) = table.claims.unreadable.first() {
        session.warn(format!("a line of the ledger's `claims` file is not a claim, and does not count: {line:.200}"));
    }
    let is_listed = |row: &&Row| !row.holds.is_empty() || (listing == Listing::All && row.current.is_some());
    let mut listed: Vec<&Row> = board.rows().filter(is_listed).collect();
    listed.sort_by_key(|row| &row.position);
    Ok(StatusReport {
        holder: session.me.holder.clone(),
        protocol: view.settings.protocol,
        now: view.now,
        fresh: fresh || view.remote.is_none(),
        items: listed.into_iter().map(|row| row.report(view.now)).collect(),
        claims: table.standing()?.into_iter().map(ClaimReport::from).collect(),
        conflicts: conflicts::conflicts(session, &table)?,
        questions: board.rows().filter(|row| row.live(view.now).next().is_none()).filter_map(question).collect(),
    })
}

fn question(row: &Row) -> Option<QuestionReport> {
    let (id, typed) = (&row.id, row.id.typed());
    let (kind, message) = match row.progress.question.as_ref()? {
        Question::BranchGone(name) => (
            "branch-gone",
            format!(
                "{id} was finished on the branch {name}, which is deleted or not pushed yet, and the trunk does not show that work"
            ),
        ),
        Question::Overdue(since) => ("overdue", format!("{id} was finished at {since}, and the trunk still lacks it")),
    };
    let hint = format!(
        "If it has landed, run `backlock done {typed}` on the trunk. If it never will, run `backlock set {typed} --status ready`."
    );
    Some(QuestionReport { item: id.clone(), kind, message, hint })
}

fn warn_about(session: &Session, row: &Row, now: Time) {
    // Tasks with the same words are common, and harmless until someone asks for one.
    let is_twin = row.is_filed_twice && row.placed().is_some_and(|placed| placed.entry.has_no_id);
    row.obstacle().filter(|_| !is_twin).into_iter().for_each(|error| session.warn(error.message));
    if let Some(held) = row.live(now).next().filter(|_| row.placed().is_none()) {
        session.warn(format!(
                "{} has a lock on {}, but no item here is that one: it is not pushed yet, or was removed or changed past recognition",
                held.lock.holder, row.id
            ));
    }
    let live: Vec<String> =
        row.live(now).map(|held| format!("{} {}", held.lock.holder, held.place.located())).collect();
    if live.len() > 1 {
        session.warn(format!(
            "{} is locked more than once: by {}. The first of these stands.",
            row.id,
            live.join(", and by ")
        ));
    }
}
