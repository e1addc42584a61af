//! The steps that run the lock commands.

use super::promises::Promises;
use crate::backlog::FILE;
use crate::episode::{Episode, Holder, Sabotage};
use crate::faults::Fault;
use crate::outcome::Outcome;
use crate::team::Protocol;

const FORCE_THE_PUSH: &str = r#"
is push && for word; do shift; case $word in --force-with-lease*) word=--force ;; esac; set -- "$@" "$word"; done"#;

impl Episode<'_, Promises> {
    /// Runs a command, now and then with a fault.
    pub fn run(&mut self, who: usize, args: &str) -> Outcome {
        // Nobody would know which lock a fast clock had taken over early.
        let fault = if self.holders[who].is_fast() { Fault::default() } else { Fault::random(&mut self.rng) };
        self.run_with(who, args, fault)
    }

    fn run_with(&mut self, who: usize, args: &str, mut fault: Fault) -> Outcome {
        if self.sabotage == Some(Sabotage::ForcedPush) {
            fault.script += FORCE_THE_PUSH;
        }
        let repo = self.turn_of(who);
        let outcome = self.command(&repo, args, &fault);
        let verb = args.split(' ').next().unwrap();
        let is_answered = match outcome.code {
            None | Some(0 | 3) => true,
            Some(1) => verb == "mend",
            // Where only `sync` writes, a release as done asks for uncommitted work as `done` does.
            Some(2) if verb == "release" && self.only_sync_writes && args.contains("--status done") => {
                outcome.mentions("no work is committed") && !repo.git("status --porcelain src").is_empty()
            }
            Some(4) => self.remote_is_away,
            _ => false,
        };
        outcome.expect(is_answered, "no command to be blocked");
        if matches!(outcome.code, None | Some(0)) && !matches!(verb, "new" | "sync" | "mend" | "archive") {
            self.holders[who].was_interrupted = outcome.code.is_none();
        }
        if let Some(id) = args.split(' ').find(|word| word.starts_with("BL-")) {
            self.oracle.last_item = Some(id.to_owned());
        }
        outcome
    }

    /// One of the items in a holder's files, with open ones far more likely.
    pub fn some_item(&mut self, who: usize) -> String {
        let text = self.holders[who].repo.backlogs();
        let mut ids: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("### ")?.split(' ').next()).collect();
        self.rng.shuffle(&mut ids);
        let any_will_do = self.rng.u8(..10) == 0;
        ids.iter().find(|id| any_will_do || !self.oracle.done.contains(**id)).unwrap_or(&ids[0]).to_string()
    }

    pub fn acquire(&mut self, who: usize) {
        let id = self.some_item(who);
        self.acquire_item(who, &id);
    }

    pub fn acquire_item(&mut self, who: usize, id: &str) {
        if !self.only_sync_writes && !self.holders[who].repo.backlogs().contains(id) {
            return self.acquire(who);
        }
        let rival = self.rng.usize(..self.holders.len());
        let outcome = if self.rng.bool() && self.can_race(who, rival) {
            self.race(who, rival, id)
        } else {
            self.run(who, &format!("acquire {id}"))
        };
        if outcome.succeeded() {
            self.granted(who, id);
        }
    }

    /// Commands in one clone queue. Under `branch`, the racer with the earlier clock waits seconds for the other to
    /// back off, which would be most of the run's time if it were not rare.
    fn can_race(&mut self, who: usize, rival: usize) -> bool {
        let (who, rival) = (&self.holders[who], &self.holders[rival]);
        let is_quick = self.team.protocol == Protocol::Shared || rival.skew < who.skew;
        who.clone != rival.clone && (is_quick || self.rng.u8(..6) == 0)
    }

    /// The rival asks for the same item between the other's decision and its push. The other may be killed after that
    /// push, and then runs it again, perhaps after trying a `refresh`.
    fn race(&mut self, who: usize, rival: usize, id: &str) -> Outcome {
        let (won, now) = (self.team.world.path("rival-won"), self.time_at(self.clock_of(rival)));
        let (place, name) = (self.turn_of(rival).root, &self.holders[rival].name);
        let command = format!("BACKLOCK_NOW={now} backlock acquire {id} --holder {name}");
        let (fault, then) = match self.rng.u8(..3) {
            0 if !self.holders[who].is_fast() => (" in a race, killed after its push", "git \"$@\"; kill_backlock;"),
            _ => (" in a race", ""),
        };
        let script =
            format!("is push && nth 1 && {{ (cd {place:?} && {command} && : >{won:?}) >/dev/null 2>&1; {then} }}");
        let outcome = self.run_with(who, &format!("acquire {id}"), Fault { name: fault, script });
        if std::fs::remove_file(won).is_ok() {
            self.record("race won by the rival", &self.holders[rival].name.clone());
            self.granted(rival, id);
        }
        if outcome.code.is_some() {
            return outcome;
        }
        let retry = || Fault { name: " after a kill in a race", script: String::new() };
        self.onlooker.backlock("status").ok();
        self.check_one_holder(id);
        if self.rng.bool() && self.run_with(who, &format!("refresh {id}"), retry()).succeeded() {
            self.granted(who, id);
        }
        self.run_with(who, &format!("acquire {id}"), retry())
    }

    pub fn acquire_next(&mut self, who: usize) {
        let outcome = self.run(who, "next --acquire --json");
        if outcome.succeeded() {
            self.granted(who, &outcome.item_id());
        }
    }

    /// An item and someone who was granted it, whether or not that has since run out.
    fn some_grant(&mut self) -> Option<(String, usize)> {
        let grants: Vec<_> = self.oracle.grants.keys().cloned().collect();
        let chosen = self.rng.choice(grants);
        if chosen.is_none() {
            let who = self.rng.usize(..self.holders.len());
            self.acquire(who);
        }
        chosen
    }

    pub fn refresh(&mut self) {
        let Some((id, who)) = self.some_grant() else { return };
        match self.run(who, &format!("refresh {id}")).code {
            Some(0) => self.granted(who, &id),
            Some(3) => self.refused_to_its_holder(who, &id),
            _ => {}
        }
    }

    pub fn release(&mut self) {
        let Some((id, who)) = self.some_grant() else { return };
        let status = ["", "", "ready", "ready", "under-review", "to-be-tested", "done"][self.rng.usize(..7)];
        let note = format!("note-{}.", self.step);
        let options = if status.is_empty() { String::new() } else { format!("--status {status} --note {note}") };
        let outcome = self.run(who, &format!("release {id} {options}"));
        self.gave_up(who, &id, &outcome);
        if matches!(outcome.code, Some(0) | None) && !status.is_empty() {
            self.withdraw_finishes(&id);
            // Under `branch`, a holder cannot tell that a fast clock has taken the item over and finished it.
            if self.team.protocol == Protocol::Branch && self.holders.iter().any(Holder::is_fast) {
                self.oracle.done.retain(|each| *each != id || self.oracle.landed.contains(each));
            }
            self.oracle.carried[who].chosen.insert(id.clone());
        } else if matches!(outcome.code, Some(0) | None) {
            self.oracle.carried[who].released.insert(id.clone());
        }
        if matches!(outcome.code, Some(0) | None) && !matches!(status, "" | "ready") {
            self.oracle.maybe_set.insert((id.clone(), status.to_owned()));
        }
        // Where only `sync` writes, such a release waits for the work, as `done` does.
        let may_wait = status == "done" && self.only_sync_writes && !outcome.stdout.contains("as done");
        if may_wait && matches!(outcome.code, Some(0) | None) {
            self.said_done(who, &id, false);
        } else if outcome.succeeded() && status == "done" {
            self.oracle.carried[who].released_as_done.insert(id.clone());
            self.oracle.done.insert(id);
        }
        if outcome.succeeded() && !status.is_empty() && self.only_sync_writes {
            self.oracle.ledger_text.insert(note.clone());
        }
        self.keep_if_written(who, note);
    }

    pub fn handoff(&mut self, to: usize) {
        let Some((id, who)) = self.some_grant().filter(|(_, who)| *who != to) else { return };
        // Under `branch`, a lock command needs the item on its own branch.
        if self.team.protocol == Protocol::Branch && !self.holders[to].repo.backlogs().contains(&id) {
            return self.acquire(to);
        }
        let outcome = self.run(who, &format!("handoff {id} --to {}", self.holders[to].name));
        self.gave_up(who, &id, &outcome);
        if outcome.succeeded() {
            self.granted_as_seen_by(who, to, &id);
        }
    }

    /// Breaks a lock. Its holder may take the item again at once, by a clock that puts this before the override.
    pub fn override_lock(&mut self, who: usize) {
        let Some((id, victim)) = self.some_grant().filter(|(_, victim)| *victim != who) else { return };
        let outcome = self.run(who, &format!("override {id} --of {} --reason stuck --yes", self.holders[victim].name));
        if matches!(outcome.code, Some(0) | None) {
            self.oracle.grants.remove(&(id.clone(), victim));
        }
        if outcome.succeeded() && self.rng.bool() && self.run(victim, &format!("acquire {id}")).succeeded() {
            self.granted(victim, &id);
        }
    }

    pub fn gave_up(&mut self, who: usize, id: &str, outcome: &Outcome) {
        match outcome.code {
            Some(0) | None => drop(self.oracle.grants.remove(&(id.to_owned(), who))),
            Some(3) => self.refused_to_its_holder(who, id),
            _ => {}
        }
    }

    /// Files an item and publishes it at once, since under `branch` an unpublished ID is anyone's.
    pub fn file(&mut self, who: usize) {
        let title = format!("title-{}.", self.step);
        if self.run(who, &format!("new {title} --file {FILE}")).succeeded() {
            let text = if self.only_sync_writes { &mut self.oracle.ledger_text } else { &mut self.oracle.text[who] };
            text.insert(title.clone());
        }
        self.keep_if_written(who, title);
        self.publish(who);
    }

    fn keep_if_written(&mut self, who: usize, word: String) {
        if self.holders[who].repo.backlogs().contains(&word) {
            self.oracle.text[who].insert(word);
        }
    }
}
