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
    let own = if patterns.is_empty() { Vec::new() } else { super::own_claims(session, view, patterns)? };
    own.iter().try_for_each(|claim| table.loss(claim)?.map_or(Ok(()), Err))?;
    own.iter().for_each(|claim| table.remove(claim));
    for claim in &own {
        let passed = Claim { lock: Lock { holder: to.clone(), ..claim.lock }, ..claim.clone() };
        table
            .refusal(&passed)?
            .map_or(Ok(()), |error| Err(error.hint("Hand off both patterns together, or unclaim the other first.")))?;
    }
    Ok(own)
}

pub fn hand_off_claims(
    session: &Session,
    patterns: &[Pattern],
    to: &Holder,
    ttl: Option<Span>,
) -> Result<Vec<ClaimReport>> {
    super::change_claims(
        session,
        |view| check_handoff(session, view, patterns, to),
        |table, own| {
            let (lock, renewed) = (table.view.lock_for(to, ttl, table.view.settings.claims.ttl)?, Some(table.view.now));
            own.iter().for_each(|claim| table.remove(claim));
            table.ended.extend_from_slice(own);
            for claim in own {
                table.grant(
                    Verb::Acquired,
                    Claim { lock: lock.clone(), renewed, checkout: String::new(), ..claim.clone() },
                )?;
            }
            table.message.transfer(&Transfer::Handoff, &session.me.holder);
            Ok(table.made.iter().map(ClaimReport::from).collect())
        },
    )
}

/// The standing claims that these patterns name or, failing that, overlap. With `None`, all of them.
pub fn claims_meeting(session: &Session, view: &View, patterns: Option<&Vec<Pattern>>) -> Result<Vec<Claim>> {
    let table = Table::load(session.repo, view)?;
    let standing = table.standing()?;
    let mut named = Vec::new();
    for pattern in patterns.into_iter().flatten() {
        named.push((
            pattern,
            typed::reach(session, view, pattern)?,
            standing.iter().any(|claim| claim.pattern == *pattern),
        ));
    }
    let is_met = |claim: &Claim| {
        named.iter().any(|(pattern, reach, is_exact)| match is_exact {
            true => claim.pattern == **pattern,
            false => pattern::overlap((pattern, *reach), (&claim.pattern, claim.reach), table.case).is_some(),
        })
    };
    Ok(standing.iter().copied().filter(|claim| patterns.is_none() || is_met(claim)).cloned().collect())
}

pub fn override_claims(session: &Session, claims: &[Claim], reason: &str) -> Result<()> {
    super::change_claims(
        session,
        |_| Ok(claims.to_vec()),
        |table, agreed| {
            for claim in agreed {
                let Some(mut claim) = table.find(&claim.lock.holder, &claim.pattern).cloned() else { continue };
                table.end(&claim);
                (claim.lock.expires, claim.overridden) =
                    (table.view.now, Some((session.me.holder.clone(), reason.to_owned())));
                table.claims.all.push(claim);
            }
            table.message.transfer(&Transfer::Override { reason: reason.to_owned() }, &session.me.holder);
            Ok(())
        },
    )
}
