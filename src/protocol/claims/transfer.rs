//! Handing claims on, and breaking them.

use super::{ClaimReport, Table};
use crate::error::Result;
use crate::ledger::Claim;
use crate::lock::message::{Transfer, Verb};
use crate::lock::{Holder, Lock, Span};
use crate::pattern::{self, Pattern};
use crate::protocol::{Session, View};

impl Session<'_> {
    /// Whether these claims can pass to `to`. One that overlaps a claim that stays behind cannot.
    pub(in crate::protocol) fn check_handoff(
        &self,
        view: &View,
        patterns: &[Pattern],
        to: &Holder,
    ) -> Result<Vec<Claim>> {
        let mut table = Table::load(self.repo, view)?;
        let own = if patterns.is_empty() { Vec::new() } else { self.own_claims(view, patterns)? };
        own.iter().try_for_each(|claim| table.loss(claim)?.map_or(Ok(()), Err))?;
        own.iter().for_each(|claim| table.remove(claim));
        for claim in &own {
            let passed = Claim { lock: Lock { holder: to.clone(), ..claim.lock }, ..claim.clone() };
            table.refusal(&passed)?.map_or(Ok(()), |error| {
                Err(error.hint("Hand off both patterns together, or unclaim the other first."))
            })?;
        }
        Ok(own)
    }

    pub(in crate::protocol) fn hand_off_claims(
        &self,
        patterns: &[Pattern],
        to: &Holder,
        ttl: Option<Span>,
    ) -> Result<Vec<ClaimReport>> {
        self.change_claims(
            |view| self.check_handoff(view, patterns, to),
            |table, own| {
                let (lock, renewed) =
                    (table.view.lock_for(to, ttl, table.view.settings.claims.ttl)?, Some(table.view.now));
                own.iter().for_each(|claim| table.remove(claim));
                table.ended.extend_from_slice(own);
                for claim in own {
                    table.grant(
                        Verb::Acquired,
                        Claim { lock: lock.clone(), renewed, checkout: String::new(), ..claim.clone() },
                    )?;
                }
                table.message.transfer(&Transfer::Handoff, &self.me.holder);
                Ok(table.made.iter().map(ClaimReport::from).collect())
            },
        )
    }

    /// The standing claims that these patterns name or, failing that, overlap. With `None`, all of them.
    pub(in crate::protocol) fn claims_meeting(
        &self,
        view: &View,
        patterns: Option<&Vec<Pattern>>,
    ) -> Result<Vec<Claim>> {
        let table = Table::load(self.repo, view)?;
        let standing = table.standing()?;
        let mut named = Vec::new();
        for pattern in patterns.into_iter().flatten() {
            named.push((pattern, self.reach(view, pattern)?, standing.iter().any(|claim| claim.pattern == *pattern)));
        }
        let is_met = |claim: &Claim| {
            named.iter().any(|(pattern, reach, is_exact)| match is_exact {
                true => claim.pattern == **pattern,
                false => pattern::overlap((pattern, *reach), (&claim.pattern, claim.reach), table.case).is_some(),
            })
        };
        Ok(standing.iter().copied().filter(|claim| patterns.is_none() || is_met(claim)).cloned().collect())
    }

    pub(in crate::protocol) fn override_claims(&self, claims: &[Claim], reason: &str) -> Result<()> {
        self.change_claims(
            |_| Ok(claims.to_vec()),
            |table, agreed| {
                for claim in agreed {
                    let Some(mut claim) = table.find(&claim.lock.holder, &claim.pattern).cloned() else { continue };
                    table.end(&claim);
                    (claim.lock.expires, claim.overridden) =
                        (table.view.now, Some((self.me.holder.clone(), reason.to_owned())));
                    table.claims.all.push(claim);
                }
                table.message.transfer(&Transfer::Override { reason: reason.to_owned() }, &self.me.holder);
                Ok(())
            },
        )
    }
}
