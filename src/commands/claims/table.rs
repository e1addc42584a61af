//! The ledger's claims at one moment, with who is still there to hold them, and a change being made to them.

use std::cell::OnceCell;

use itertools::Itertools;
use serde::Serialize;

use crate::git::Repo;
use crate::observe::View;
use crate::store::ledger::{Claim, Claims};
use crate::store::presence::Roster;
use crate::values::message::{Message, Verb};
use crate::values::pattern::{Case, Pattern};
use crate::values::text::{shell_word, some_of};
use crate::values::{Error, Holder, Kind, Result, Time};

#[derive(Clone, Debug, Serialize)]
pub struct ClaimReport {
    pub pattern: Pattern,
    pub holder: Holder,
    pub expires: Time,
    pub intent: String,
}

impl From<&Claim> for ClaimReport {
    fn from(claim: &Claim) -> Self {
        let Claim { pattern, lock, intent, .. } = claim.clone();
        ClaimReport { pattern, holder: lock.holder, expires: lock.expires, intent }
    }
}

pub struct Table<'a> {
    pub view: &'a View<'a>,
    pub claims: Claims,
    pub case: Case,
    repo: &'a Repo,
    roster: OnceCell<Roster>,
    /// Claims of other tools, from the journal.
    pub foreign: Vec<Claim>,
    pub message: Message,
    pub made: Vec<Claim>,
    pub ended: Vec<Claim>,
}

impl<'a> Table<'a> {
    pub fn load(repo: &'a Repo, view: &'a View<'a>) -> Result<Self> {
        let (claims, case) = (view.ledger.claims()?, repo.case());
        let (roster, foreign, message, made, ended) = Default::default();
        Ok(Table { view, claims, case, repo, roster, foreign, message, made, ended })
    }

    pub fn roster(&self) -> Result<&Roster> {
        if let Some(known) = self.roster.get() {
            return Ok(known);
        }
        let roster = Roster::last_known(self.repo, &self.view.settings)?;
        Ok(self.roster.get_or_init(|| roster))
    }

    fn stands(&self, claim: &Claim) -> Result<bool> {
        Ok(claim.lock.is_live(self.view.now) && self.roster()?.upholds(claim, self.view.now))
    }

    pub fn standing(&self) -> Result<Vec<&Claim>> {
        self.claims.all.iter().map(|claim| Ok(self.stands(claim)?.then_some(claim))).flatten_ok().collect()
    }

    pub fn lapsed(&self) -> Result<Vec<Claim>> {
        self.claims.all.iter().map(|claim| Ok((!self.stands(claim)?).then(|| claim.clone()))).flatten_ok().collect()
    }

    pub fn of_holder(&self, holder: &Holder) -> impl Iterator<Item = &Claim> {
        self.claims.all.iter().filter(move |claim| claim.lock.holder == *holder)
    }

    pub fn find(&self, holder: &Holder, pattern: &Pattern) -> Option<&Claim> {
        self.claims.all.iter().find(|claim| claim.pattern == *pattern && claim.lock.holder == *holder)
    }

    /// Why `wanted` cannot be granted, if it cannot.
    pub fn refusal(&self, wanted: &Claim) -> Result<Option<Error>> {
        let all = self.claims.all.iter().chain(&self.foreign);
        for other in all.filter(|other| other.lock.holder != wanted.lock.holder && other.lock.is_live(self.view.now)) {
            let Some(example) = other.overlap(wanted, self.case) else { continue };
            if self.foreign.contains(other) || self.stands(other)? {
                let message = format!("{} overlaps {}; both cover {example}", wanted.pattern, other.described());
                let mut hint =
                    "Work on other files, claim a narrower pattern, or wait for it with `backlock claim --wait`."
                        .to_owned();
                if !self.foreign.contains(other) {
                    hint += &format!(" To ask: `backlock say TEXT --to {}`.", shell_word(other.lock.holder.as_str()));
                }
                return Ok(Some(Error::held(&other.lock, message).hint(hint)));
            }
        }
        Ok(None)
    }

    /// Why a claim is no longer its holder's to renew or pass on.
    pub fn loss(&self, claim: &Claim) -> Result<Option<Error>> {
        let (holder, pattern) = (&claim.lock.holder, &claim.pattern);
        if let Some((by, reason)) = &claim.overridden {
            let message =
                format!("{holder}'s claim on {pattern} was overridden by {by} at {}: {reason}", claim.lock.expires);
            return Ok(Some(Error::new(Kind::NotHeld, message).hint("Stop work on those files, or claim them again.")));
        }
        let taken = if self.stands(claim)? { None } else { self.refusal(claim)? };
        Ok(taken.map(|error| Error { message: format!("{holder}'s claim lapsed, and now {error}"), ..error }))
    }

    /// This holder's claims on exactly these patterns.
    pub fn own(&self, holder: &Holder, patterns: &[Pattern]) -> Result<Vec<Claim>> {
        patterns.iter().map(|pattern| self.own_on(holder, pattern).cloned()).collect()
    }

    fn own_on(&self, holder: &Holder, pattern: &Pattern) -> Result<&Claim> {
        if let Some(claim) = self.find(holder, pattern) {
            return Ok(claim);
        }
        let hint = match some_of(self.of_holder(holder).map(|claim| &claim.pattern), 5) {
            own if own.is_empty() => "See who holds what with `backlock status`.".to_owned(),
            own => format!("Name a pattern as it was claimed. Yours are: {own}."),
        };
        let message = format!("{holder} has no claim on {pattern}");
        Err(match self.standing()?.into_iter().find(|other| other.pattern == *pattern) {
            Some(other) => Error::held(&other.lock, format!("{message}; it is {}", other.described())).hint(hint),
            None => Error::new(Kind::NotHeld, message).hint(hint),
        })
    }

    /// Adds or renews a claim. Those in its way that have lapsed through silence expire, so that no late heartbeat
    /// brings them back; they are returned with the last time that their holders were heard.
    pub fn grant(&mut self, verb: Verb, claim: Claim) -> Result<Vec<(Claim, Time)>> {
        let now = self.view.now;
        let mut displaced = Vec::new();
        for index in 0..self.claims.all.len() {
            let other = &self.claims.all[index];
            if other.lock.holder != claim.lock.holder
                && other.lock.is_live(now)
                && other.overlap(&claim, self.case).is_some()
                && let Some(heard) = self.roster()?.silent_since(other, now)
            {
                displaced.push((other.clone(), heard));
                self.ended.push(other.clone());
                self.claims.all[index].lock.expires = now;
            }
        }
        self.message.claim(verb, claim.pattern.as_str(), Some(&claim.lock));
        self.remove(&claim);
        self.claims.all.push(claim.clone());
        self.made.push(claim);
        Ok(displaced)
    }

    pub fn end(&mut self, claim: &Claim) {
        self.message.claim(Verb::Released, claim.pattern.as_str(), None);
        self.remove(claim);
        self.ended.push(claim.clone());
    }

    pub fn remove(&mut self, claim: &Claim) {
        self.claims.all.retain(|other| other.pattern != claim.pattern || other.lock.holder != claim.lock.holder);
    }
}
