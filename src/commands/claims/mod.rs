//! Claims on paths. They live in the ledger under either protocol, and are echoed in the `.agents/` journal.

pub mod heartbeat;
mod table;
mod transfer;
mod typed;

pub use table::{ClaimReport, Table};
pub use transfer::{check_handoff, claims_meeting, hand_off_claims, override_claims};
pub use typed::{pattern, reach};

use super::locks::waiting;
use super::{Reads, Session, write};
use crate::observe::View;
use crate::store::identity;
use crate::store::journal::{self, Echo, Journal};
use crate::store::ledger::{Claim, Update};
use crate::values::message::Verb;
use crate::values::pattern::Pattern;
use crate::values::text::{one_line, some_of};
use crate::values::{Error, Kind, Result, Span};

const MOST_INTENT_BYTES: usize = 500;

#[derive(Default)]
pub struct ClaimRequest {
    pub patterns: Vec<String>,
    pub ttl: Option<Span>,
    pub intent: Option<String>,
    pub wait: Option<Span>,
}

/// An intent as a claim records it.
pub fn intent(typed: &str) -> Result<String> {
    Some(one_line(typed)).filter(|intent| intent.len() <= MOST_INTENT_BYTES).ok_or_else(|| {
        Error::usage(format!("the intent is longer than {MOST_INTENT_BYTES} bytes")).hint("Say it in a sentence.")
    })
}

/// All of the patterns, or none.
pub fn claim(session: &Session, request: &ClaimRequest) -> Result<Vec<ClaimReport>> {
    let patterns = typed::patterns(session, &request.patterns)?;
    let intent = request.intent.as_deref().map(intent).transpose()?;
    let (holder, checkout) = (&session.me.holder, identity::checkout(session.repo)?);
    let wanted = |view: &View| -> Result<Vec<Claim>> {
        let lock = view.lock_for(holder, request.ttl, view.settings.claims.ttl)?;
        let claim =
            |pattern: &Pattern| Ok(Claim::new(pattern.clone(), lock.clone(), typed::reach(session, view, pattern)?));
        patterns.iter().map(claim).collect()
    };
    let attempt = || {
        change_claims(session, wanted, |table, wanted| {
            wanted.iter().try_for_each(|claim| table.refusal(claim)?.map_or(Ok(()), Err))?;
            for claim in wanted {
                let old = table.find(holder, &claim.pattern).filter(|old| old.lock.is_live(table.view.now));
                let intent = intent.clone().or(old.map(|old| old.intent.clone())).unwrap_or_default();
                let verb = if old.is_some() { Verb::Refreshed } else { Verb::Acquired };
                let claim =
                    Claim { intent, checkout: checkout.clone(), renewed: Some(table.view.now), ..claim.clone() };
                for (silent, heard) in table.grant(verb, claim)? {
                    session.note(format!(
                        "{} has been silent since {heard}, so its claim on {} has lapsed",
                        silent.lock.holder, silent.pattern
                    ));
                }
            }
            Ok(table.made.iter().map(ClaimReport::from).collect())
        })
    };
    let granted = waiting::retry_while_held(session, &some_of(&patterns, 10), request.wait, attempt);
    let noted = match &granted {
        Ok(_) => identity::remember(session.repo, holder).and_then(|()| heartbeat::follow_claim(session)),
        Err(refusal) if refusal.kind == Kind::Held => {
            View::last_known(session.repo).and_then(|view| note_refusal(session, &view, &wanted(&view)?, refusal))
        }
        Err(_) => Ok(()),
    };
    noted.unwrap_or_else(|error| session.warn(error.message));
    granted
}

fn note_refusal(session: &Session, view: &View, wanted: &[Claim], refusal: &Error) -> Result<()> {
    let touching = wanted.iter().filter(|claim| journal::is_touched_by(session.repo, &view.settings, claim));
    let patterns: Vec<&Pattern> = touching.map(|claim| &claim.pattern).collect();
    if patterns.is_empty() {
        Ok(())
    } else {
        journal::record_refusal(session.repo, &session.me.holder, &patterns, refusal, view.now)
    }
}

/// With no patterns, all of this holder's claims.
pub fn unclaim(session: &Session, patterns: &[String]) -> Result<Vec<ClaimReport>> {
    let patterns = typed::patterns(session, patterns)?;
    change_claims(
        session,
        |view| own_claims(session, view, &patterns),
        |table, own| {
            own.iter().for_each(|claim| table.end(claim));
            Ok(own.iter().map(ClaimReport::from).collect())
        },
    )
}

fn own_claims(session: &Session, view: &View, patterns: &[Pattern]) -> Result<Vec<Claim>> {
    let table = Table::load(session.repo, view)?;
    match patterns {
        [] => Ok(table.claims.all.into_iter().filter(|claim| claim.lock.holder == session.me.holder).collect()),
        _ => patterns.iter().map(|pattern| table.own(&session.me.holder, pattern).cloned()).collect(),
    }
}

/// A claim that has been lost is dropped, and the loss is the answer.
pub fn refresh_claims(session: &Session, patterns: &[Pattern], ttl: Option<Span>) -> Result<Vec<ClaimReport>> {
    change_claims(
        session,
        |view| own_claims(session, view, patterns),
        |table, own| {
            let lock = table.view.lock_for(&session.me.holder, ttl, table.view.settings.claims.ttl)?;
            let losses = own.iter().map(|claim| table.loss(claim)).collect::<Result<Vec<_>>>()?;
            for (claim, _) in own.iter().zip(&losses).filter(|(_, loss)| loss.is_none()) {
                table.grant(
                    Verb::Refreshed,
                    Claim { lock: lock.clone(), renewed: Some(table.view.now), ..claim.clone() },
                )?;
            }
            own.iter().zip(&losses).filter(|(_, loss)| loss.is_some()).for_each(|(claim, _)| table.end(claim));
            Ok(losses
                .into_iter()
                .flatten()
                .next()
                .map_or_else(|| Ok(table.made.iter().map(ClaimReport::from).collect()), Err))
        },
    )?
}

/// Renews these claims, of any holders, in one commit, and says whether there was one to make. A claim that has been
/// lost or given up meanwhile is passed over, and none is shortened.
pub fn renew(session: &Session, claims: &[Claim]) -> Result<bool> {
    change_claims(
        session,
        |_| Ok(claims.to_vec()),
        |table, claims| {
            for claim in claims {
                let Some(found) = table.find(&claim.lock.holder, &claim.pattern).cloned() else { continue };
                let lock = table.view.lock_for(&found.lock.holder, None, table.view.settings.claims.ttl)?;
                if found.lock.expires < lock.expires && table.loss(&found)?.is_none() {
                    table.grant(Verb::Refreshed, Claim { lock, renewed: claim.renewed, ..found })?;
                }
            }
            Ok(!table.made.is_empty())
        },
    )
}

/// Lets `change` work on the claims that `select` picks, on a fresh table, until the result has landed. If they
/// touch `.agents/`, the journal stays locked from before the decision until its lines are written.
pub fn change_claims<T>(
    session: &Session,
    select: impl Fn(&View) -> Result<Vec<Claim>>,
    change: impl Fn(&mut Table, &[Claim]) -> Result<T>,
) -> Result<T> {
    session.with_clone_lock(|| {
        let mut journal: Option<Journal> = None;
        let (answer, echo) = write::publish(session, Reads::LedgerOnly, |view| {
            let (selected, mut table) = (select(view)?, Table::load(session.repo, view)?);
            let touches = |claim: &Claim| journal::is_touched_by(session.repo, &view.settings, claim);
            if journal.is_none() && selected.iter().any(touches) {
                journal =
                    Some(Journal::open(session.repo, || session.note(format!("waiting for {}", journal::LOCKS)))?);
            }
            if let Some(journal) = &journal {
                journal.warnings.iter().take(5).for_each(|warning| session.warn(warning));
                table.foreign = journal.claims(&view.settings);
            }
            let answer = change(&mut table, &selected)?;
            let Table { mut claims, message, made, ended, .. } = table;
            if made.is_empty() && ended.is_empty() {
                return Ok((None, (answer, None)));
            }
            // An expired claim stays for a while, so that its holder can renew it or learn who has it now.
            claims.all.retain(|claim| view.now < claim.lock.expires + view.settings.max_ttl);
            claims.all.sort_by(|a, b| a.pattern.cmp(&b.pattern));
            let echo = Echo {
                made: made.into_iter().filter(touches).collect(),
                holders: ended.into_iter().map(|claim| claim.lock.holder).collect(),
                standing: claims
                    .all
                    .iter()
                    .filter(|claim| journal.is_some() && claim.lock.is_live(view.now))
                    .cloned()
                    .collect(),
            };
            let proposal =
                write::propose(session, view, &Update { claims: Some(claims), ..Update::default() }, message)?;
            Ok((Some(proposal), (answer, Some((echo, view.settings.clone(), view.now)))))
        })?;
        if let Some((mut journal, (echo, settings, now))) = journal.zip(echo)
            && let Err(error) = journal.record(&settings, &echo, now)
        {
            session.warn(format!(
                "the ledger has the change, but tools that read only the journal will not see it: {error}"
            ));
        }
        Ok(answer)
    })
}
