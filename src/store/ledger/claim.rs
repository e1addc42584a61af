//! The ledger's `claims` file: one claim a line, its fields set off by tabs. Pure.

use std::fmt;

use camino::Utf8Path;

use crate::values::pattern::{Case, Pattern, Reach, overlap};
use crate::values::text::one_line;
use crate::values::{Holder, Lock, LockValue, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub pattern: Pattern,
    pub lock: Lock,
    pub reach: Reach,
    /// When it was made or last refreshed.
    pub renewed: Option<Time>,
    /// The checkout that it was made from; empty if unknown.
    pub checkout: String,
    pub intent: String,
    /// Who ended it by an override, and why. It stays in the file, expired, so that its holder can be told.
    pub overridden: Option<(Holder, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claims {
    pub all: Vec<Claim>,
    /// Lines that are not claims, kept as they are.
    pub unreadable: Vec<String>,
}

impl Claim {
    pub fn new(pattern: Pattern, lock: Lock, reach: Reach) -> Self {
        Claim { pattern, lock, reach, renewed: None, checkout: String::new(), intent: String::new(), overridden: None }
    }

    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\t');
        let mut next = || fields.next().unwrap_or_default();
        Some(Claim {
            pattern: Pattern::parse(next()).ok()?,
            lock: LockValue::parse(next()).held()?.clone(),
            reach: if next().trim() == "file" { Reach::File } else { Reach::Tree },
            renewed: next().trim().parse().ok(),
            checkout: one_line(next()),
            intent: one_line(next()),
            overridden: next().trim().parse().ok().map(|by| (by, one_line(next()))),
        })
    }

    /// A path that both claims cover.
    pub fn overlap(&self, other: &Claim, case: Case) -> Option<String> {
        overlap((&self.pattern, self.reach), (&other.pattern, other.reach), case)
    }

    /// `ann-laptop's claim on src/** until … (intent)`, as every refusal and warning puts it.
    pub fn described(&self) -> String {
        let intent = if self.intent.is_empty() { String::new() } else { format!(" (\"{}\")", self.intent) };
        format!("{}'s claim on {}{intent} until {}", self.lock.holder, self.pattern, self.lock.expires)
    }
}

impl Claims {
    /// The claims that cover any of the paths. Every commit asks this, so the other lines are not read in full.
    pub fn covering(text: &str, paths: &[&Utf8Path], case: Case) -> Vec<Claim> {
        let covers =
            |line: &&str| line.split_once('\t').is_some_and(|(pattern, _)| Pattern::text_covers(pattern, paths, case));
        text.lines().filter(covers).filter_map(Claim::parse).collect()
    }

    pub fn parse(text: &str) -> Self {
        let mut claims = Claims::default();
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            match Claim::parse(line) {
                Some(claim) => claims.all.push(claim),
                None => claims.unreadable.push(line.trim_end_matches('\r').to_owned()),
            }
        }
        claims
    }
}

impl fmt::Display for Claims {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for claim in &self.all {
            let reach = if claim.reach == Reach::File { "file" } else { "tree" };
            let renewed = claim.renewed.map(Time::rfc3339).unwrap_or_default();
            let (by, reason) = claim.overridden.as_ref().map_or(("", ""), |(by, reason)| (by.as_str(), reason));
            let rest = [reach, &renewed, &claim.checkout, &claim.intent, by, reason].map(one_line).join("\t");
            writeln!(out, "{}\t{}\t{}", claim.pattern, claim.lock, rest.trim_end())?;
        }
        self.unreadable.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_read_back_and_other_lines_stay() {
        let text = "src/**\tann-1@2026-04-18T16:00Z\ttree\t2026-04-18T15:30:00Z\t0a1b2c3d\tsplit the parser\n\
                    a b.md\tben-1@2026-04-18T16:00Z\tfile\t\t\t\tlead-1\tincident\nnot a claim\n";
        let claims = Claims::parse(text);
        assert_eq!((claims.all.len(), claims.to_string()), (2, text.to_owned()));
        assert_eq!(Claims::parse(&text.replace('\n', "\r\n")), claims);
    }

    #[test]
    fn a_pattern_and_a_lock_are_enough() {
        assert_eq!(Claims::parse("docs\tann-1@2026-04-18T16:00Z").all[0].reach, Reach::Tree);
    }
}
