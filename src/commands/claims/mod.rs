//! Claims on paths. They live in the ledger under either protocol, and are echoed in the `.agents/` journal.

pub mod heartbeat;
mod table;
mod transfer;
mod typed;

pub use table::{ClaimReport, Table};
pub use transfer::{check_handoff, hand_off, meeting, override_all};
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
        let claim = |pattern: &Pattern| Ok(Claim::new(pattern.clone(), lock.clone(), reach(session, view, pattern)?));
        patterns.iter().map(claim).collect()
    };
    let grant = |table: &mut Table, wanted: Vec<Claim>| {
        wanted.iter().try_for_each(|claim| table.refusal(claim)?.map_or(Ok(()), Err))?;
        for claim in wanted {
            let old = table.find(holder, &claim.pattern).filter(|old| old.lock.is_live(table.view.now));
            let intent = intent.clone().or(old.map(|old| old.intent.clone())).unwrap_or_default();
            let verb = if old.is_some() { Verb::Refreshed } else { Verb::Acquired };
            let claim = Claim { intent, checkout: checkout.clone(), renewed: Some(table.view.now), ..claim };
            for (Claim { lock, pattern, .. }, heard) in table.grant(verb, claim)? {
                let silent = lock.holder;
                session.note(format!("{silent} has been silent since {heard}, so its claim on {pattern} has lapsed"));
            }
        }
        Ok(table.made.iter().map(ClaimReport::from).collect())
    };
    let attempt = || change_claims(session, |table| wanted(table.view), grant);
    let granted = waiting::retry_while_held(session, &some_of(&patterns, 10), request.wait, attempt);
    session.warn_if_failed(match &granted {
        Ok(_) => identity::remember(session.repo, holder).and_then(|()| heartbeat::follow_claim(session)),
        Err(refusal) if refusal.kind == Kind::Held => {
            View::last_known(session.repo).and_then(|view| note_refusal(session, &view, &wanted(&view)?, refusal))
        }
        Err(_) => Ok(()),
    });
    granted
}

fn note_refusal(session: &Session, view: &View, wanted: &[Claim], refusal: &Error) -> Result<()> {
    let (repo, holder) = (session.repo, &session.me.holder);
    let touching = wanted.iter().filter(|claim| journal::is_touched_by(repo, &view.settings, claim));
    let patterns: Vec<&Pattern> = touching.map(|claim| &claim.pattern).collect();
    if patterns.is_empty() { Ok(()) } else { journal::record_refusal(repo, holder, &patterns, refusal, view.now) }
}

/// With no patterns, all of this holder's claims.
pub fn unclaim(session: &Session, patterns: &[String]) -> Result<Vec<ClaimReport>> {
    let (holder, patterns) = (&session.me.holder, typed::patterns(session, patterns)?);
    end(session, |table| match patterns.is_empty() {
        true => Ok(table.of_holder(holder).cloned().collect()),
        false => table.own(holder, &patterns),
    })
}

/// Ends the claims that `select` picks.
pub fn end(session: &Session, select: impl Fn(&Table) -> Result<Vec<Claim>>) -> Result<Vec<ClaimReport>> {
    change_claims(session, select, |table, claims| {
        claims.iter().for_each(|claim| table.end(claim));
        Ok(claims.iter().map(ClaimReport::from).collect())
    })
}

/// A claim that has been lost is dropped, and the loss is the answer.
pub fn refresh(session: &Session, patterns: &[Pattern], ttl: Option<Span>) -> Result<Vec<ClaimReport>> {
    let holder = &session.me.holder;
    let renew = |table: &mut Table, own: Vec<Claim>| {
        let (lock, renewed) = (table.view.lock_for(holder, ttl, table.view.settings.claims.ttl)?, Some(table.view.now));
        let losses = own.iter().map(|claim| table.loss(claim)).collect::<Result<Vec<_>>>()?;
        for (claim, _) in own.iter().zip(&losses).filter(|(_, loss)| loss.is_none()) {
            table.grant(Verb::Refreshed, Claim { lock: lock.clone(), renewed, ..claim.clone() })?;
        }
        own.iter().zip(&losses).filter(|(_, loss)| loss.is_some()).for_each(|(claim, _)| table.end(claim));
        let made = table.made.iter().map(ClaimReport::from).collect();
        Ok(losses.into_iter().flatten().next().map_or(Ok(made), Err))
    };
    if patterns.is_empty() {
        Ok(Vec::new())
    } else {
        change_claims(session, |table| table.own(holder, patterns), renew)?
    }
}

/// Renews these claims, of any holders, in one commit, and says whether there was one to make. A claim that has been
/// lost or given up meanwhile is passed over, and none is shortened.
pub fn renew(session: &Session, claims: &[Claim]) -> Result<bool> {
    let kept = |_: &Table| Ok(claims.to_vec());
    change_claims(session, kept, |table, kept| {
        for claim in kept {
            let Some(found) = table.find(&claim.lock.holder, &claim.pattern).cloned() else { continue };
            let lock = table.view.lock_for(&found.lock.holder, None, table.view.settings.claims.ttl)?;
            if found.lock.expires < lock.expires && table.loss(&found)?.is_none() {
                table.grant(Verb::Refreshed, Claim { lock, renewed: claim.renewed, ..found })?;
            }
        }
        Ok(!table.made.is_empty())
    })
}

/// Lets `change` work on the claims that `select` picks, on a fresh table, until the result has landed. If they
/// touch `.agents/`, the journal stays locked from before the decision until its lines are written.
fn change_claims<T>(
    session: &Session,
    select: impl Fn(&Table) -> Result<Vec<Claim>>,
    change: impl Fn(&mut Table, Vec<Claim>) -> Result<T>,
) -> Result<T> {
    session.with_clone_lock(|| {
        let mut journal: Option<Journal> = None;
        let (answer, echo) = write::publish(session, Reads::LedgerOnly, |view| {
            let mut table = Table::load(session.repo, view)?;
            let selected = select(&table)?;
            let touches = |claim: &Claim| journal::is_touched_by(session.repo, &view.settings, claim);
            if journal.is_none() && selected.iter().any(touches) {
                let waiting = || session.note(format!("waiting for {}", journal::LOCKS));
                journal = Some(Journal::open(session.repo, waiting)?);
            }
            if let Some(journal) = &journal {
                journal.warnings.iter().take(5).for_each(|warning| session.warn(warning));
                table.foreign = journal.claims(&view.settings);
            }
            let answer = change(&mut table, selected)?;
            let Table { mut claims, message, made, ended, .. } = table;
            if made.is_empty() && ended.is_empty() {
                return Ok((None, (answer, None)));
            }
            // An expired claim stays for a while, so that its holder can renew it or learn who has it now.
            claims.all.retain(|claim| view.now < claim.lock.expires + view.settings.max_ttl);
            claims.all.sort_by(|a, b| a.pattern.cmp(&b.pattern));
            let echo = journal.is_some().then(|| {
                let holders = ended.into_iter().map(|claim| claim.lock.holder).collect();
                let standing = claims.all.iter().filter(|claim| claim.lock.is_live(view.now)).cloned().collect();
                let echo = Echo { made: made.into_iter().filter(touches).collect(), holders, standing };
                (echo, view.settings.clone(), view.now)
            });
            let update = Update { claims: Some(claims), ..Update::default() };
            Ok((Some(write::propose(session, view, &update, message)?), (answer, echo)))
        })?;
        if let Some((mut journal, (echo, settings, now))) = journal.zip(echo)
            && let Err(error) = journal.record(&settings, &echo, now)
        {
            let what = "the ledger has the change, but tools that read only the journal will not see it";
            session.warn(format!("{what}: {error}"));
        }
        Ok(answer)
    })
}
