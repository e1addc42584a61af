//! The steps that finish an item or keep the files in order: `done`, `set`, `sync` and `archive`.

use super::promises::Promises;
use crate::episode::Episode;

impl Episode<'_, Promises> {
    /// Commits some code, says `done` and pushes. Mostly the item is one that the holder was granted.
    pub fn finish(&mut self, anyone: usize) {
        let grant = self.rng.choice(self.oracle.grants.keys().cloned()).filter(|_| self.rng.u8(..5) > 0);
        let (id, who) = grant.unwrap_or_else(|| (self.some_item(anyone), anyone));
        if self.must_catch_up(who) {
            return self.acquire(who);
        }
        let work = format!("work-{}", self.step);
        self.turn_of(who).write(&format!("src/{work}.txt"), format!("{work}\n"));
        self.commit_all(who);
        let outcome = self.run(who, &format!("done {id} --branch {} --json", self.holders[who].branch));
        if outcome.succeeded() {
            self.check_nobody_else_holds(who, who, &id);
            self.check_done_is_earned(&id, &outcome.rows("items", &["status"])[0]);
        }
        if matches!(outcome.code, Some(0) | None) {
            self.said_done(who, &id, outcome.succeeded());
        }
        if self.oracle.grants.contains_key(&(id.clone(), who)) {
            self.gave_up(who, &id, &outcome);
        }
        if outcome.succeeded() && !self.remote_is_away {
            match self.rng.u8(..6) {
                0 | 1 => self.land(who),
                2 => self.abandon(who),
                _ => self.publish(who),
            }
        }
    }

    pub fn set(&mut self, who: usize) {
        let id = self.some_item(who);
        let status = ["", "", "", "ready", "ready", "blocked"][self.rng.usize(..6)];
        let change = match status {
            "" if self.rng.bool() => format!("--priority P{}", self.rng.u8(..4)),
            "" => format!("--field Owner={}", self.holders[who].name),
            _ => format!("--status {status}"),
        };
        let outcome = self.run(who, &format!("set {id} {change}"));
        if status.is_empty() || !matches!(outcome.code, Some(0) | None) {
            return;
        }
        self.status_chosen(&id, status);
        self.oracle.carried[who].chosen.insert(id.clone());
        if status == "blocked" {
            self.oracle.grants.remove(&(id, who));
        }
    }

    pub fn sync(&mut self, who: usize) {
        if self.run(who, "sync --push").succeeded() {
            self.oracle.trunk_text.append(&mut self.oracle.ledger_text);
        }
    }

    /// Archives what is closed on the fresh trunk, and mostly lands that at once.
    pub fn archive(&mut self, who: usize) {
        self.merge(who);
        let outcome = self.run(who, "archive --json");
        if outcome.succeeded() && !outcome.rows("archived", &["id"]).is_empty() {
            self.record("items archived", &outcome.rows("archived", &["id"]).join(" "));
            self.commit_all(who);
            if self.rng.u8(..3) > 0 {
                self.land(who);
            }
        }
    }
}
