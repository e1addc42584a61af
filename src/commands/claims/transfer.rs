//! Handing claims on, and breaking them.

use super::{ClaimReport, Table, typed};
use crate::commands::Session;
use crate::observe::View;
use crate::store::ledger::Claim;
use crate::values::message::{Transfer, Verb};
use crate::values::pattern::{self, Pattern};
use crate::values::{Holder, Lock, Result, Span};

/// Whether these claims can pass to `to`. One that overlaps a claim that stays behind cannot.
pub fn check_handoff(session: &Session, view: &View, patterns: &[Pattern], to: &Holder) -> Result<Vec<Claim>> {
    let mut table = Table::load(session.repo, view)?;
    let own = table.own(&session.me.holder, patterns)?;
    own.iter().try_for_each(|claim| table.loss(claim)?.map_or(Ok(()), Err))?;
    own.iter().for_each(|claim| table.remove(claim));
    for claim in &own {
        let passed = Claim { lock: Lock { holder: to.clone(), ..claim.lock }, ..claim.clone() };
        if let Some(error) = table.refusal(&passed)? {
            return Err(error.hint("Hand off both patterns together, or unclaim the other first."));
        }
    }
    Ok(own)
}

pub fn hand_off(session: &Session, patterns: &[Pattern], to: &Holder, ttl: Option<Span>) -> Result<Vec<ClaimReport>> {
    let own = |table: &Table| check_handoff(session, table.view, patterns, to);
    let pass = |table: &mut Table, own: Vec<Claim>| {
        let (lock, renewed) = (table.view.lock_for(to, ttl, table.view.settings.claims.ttl)?, Some(table.view.now));
        own.iter().for_each(|claim| table.remove(claim));
        table.ended.extend_from_slice(&own);
        for claim in own {
            table.grant(Verb::Acquired, Claim { lock: lock.clone(), renewed, checkout: String::new(), ..claim })?;
        }
        table.message.transfer(&Transfer::Handoff, &session.me.holder);
        Ok(table.made.iter().map(ClaimReport::from).collect())
    };
    if patterns.is_empty() { Ok(Vec::new()) } else { super::change_claims(session, own, pass) }
}

/// The standing claims that these patterns name or, failing that, overlap.
pub fn meeting(session: &Session, view: &View, patterns: &[Pattern]) -> Result<Vec<Claim>> {
    let table = Table::load(session.repo, view)?;
    let (standing, mut loose) = (table.standing()?, Vec::new());
    for pattern in patterns.iter().filter(|pattern| standing.iter().all(|claim| claim.pattern != **pattern)) {
        loose.push((pattern, typed::reach(session, view, pattern)?));
    }
    let is_met = |claim: &&Claim| {
        patterns.contains(&claim.pattern)
            || loose.iter().any(|each| pattern::overlap(*each, (&claim.pattern, claim.reach), table.case).is_some())
    };
    Ok(standing.into_iter().filter(is_met).cloned().collect())
}

pub fn override_all(session: &Session, claims: &[Claim], reason: &str) -> Result<()> {
    let (agreed, by) = (|_: &Table| Ok(claims.to_vec()), &session.me.holder);
    super::change_claims(session, agreed, |table, agreed| {
        for claim in agreed {
            let Some(mut claim) = table.find(&claim.lock.holder, &claim.pattern).cloned() else { continue };
            table.end(&claim);
            (claim.lock.expires, claim.overridden) = (table.view.now, Some((by.clone(), reason.to_owned())));
            table.claims.all.push(claim);
        }
        table.message.transfer(&Transfer::Override { reason: reason.to_owned() }, by);
        Ok(())
    })
}
