//! The checks that hold backlock to its promises after every step.

use std::collections::BTreeSet;

use chrono::NaiveDateTime;
use serde_json::Value;

use super::promises::Promises;
use crate::backlog::{ARCHIVE, FILE, has_markers};
use crate::episode::{Episode, MOST_SKEW, start};
use crate::team::{LOCK_REF, Protocol};

const A_WEEK: i64 = 7 * 24 * 60;

pub fn minute_of(time: &str) -> i64 {
    (NaiveDateTime::parse_from_str(&time[..16], "%Y-%m-%dT%H:%M").unwrap().and_utc() - start()).num_minutes()
}

impl Episode<'_, Promises> {
    pub fn granted(&mut self, who: usize, id: &str) {
        self.granted_as_seen_by(who, who, id);
    }

    /// A command of `asker` has answered that `who` holds the item. By the asker's clock nobody else may.
    pub fn granted_as_seen_by(&mut self, asker: usize, who: usize, id: &str) {
        self.check_is_not_landed(id, "granted");
        assert!(!self.oracle.done.contains(id), "finished work handed out: {id}");
        self.check_nobody_else_holds(asker, who, id);
        self.overtake_early(asker, id);
        self.oracle.carried[asker].grants.insert((id.to_owned(), who));
        let status = self.turn_of(asker).backlock("status --offline --json");
        let items = status.ok().json()["items"].take();
        let is_theirs = |item: &&Value| item["id"] == id && item["lock"]["holder"] == self.holders[who].name;
        let item = items.as_array().unwrap().iter().find(is_theirs);
        status.expect(item.is_some(), format_args!("the lock on {id} that was just granted"));
        self.oracle.grants.insert((id.to_owned(), who), minute_of(item.unwrap()["lock"]["expires"].as_str().unwrap()));
    }

    pub fn check_nobody_else_holds(&self, asker: usize, who: usize, id: &str) {
        let now = self.clock_of(asker);
        for ((_, other), until) in self.oracle.grants.iter().filter(|((item, other), _)| item == id && *other != who) {
            let names = [*other, who].map(|each| &self.holders[each].name);
            assert!(*until <= now, "two live holders of {id}: {names:?}");
        }
    }

    /// A fast clock ends a lock while its holder still counts on it.
    pub fn overtake_early(&mut self, asker: usize, id: &str) {
        if self.holders[asker].is_fast() {
            let others = self.oracle.grants.iter_mut().filter(|((item, _), _)| item == id);
            others.for_each(|(_, until)| *until = self.minute - MOST_SKEW);
        }
    }

    pub fn refused_to_its_holder(&mut self, who: usize, id: &str) {
        let until = self.oracle.grants.remove(&(id.to_owned(), who)).unwrap();
        assert!(!self.is_live_by_every_clock(until), "a live lock is lost: {id} of {}", self.holders[who].name);
    }

    fn is_live_by_every_clock(&self, until: i64) -> bool {
        until > self.minute + MOST_SKEW
    }

    pub fn check_invariants(&mut self) {
        self.check_text();
        // The other checks read only the remote, so they need doing only when it has changed.
        let refs = self.remote().git("for-each-ref");
        if refs == self.oracle.remote_refs {
            return;
        }
        self.check_trunk_text();
        self.check_lock_ref(&refs);
        self.check_nothing_is_stranded();
        self.oracle.remote_refs = refs;
        // Trial merges are slow, and a disagreement lasts.
        if let Some(id) = self.oracle.last_item.clone().filter(|_| !self.remote_is_away && self.rng.u8(..3) == 0) {
            self.check_one_holder(&id);
        }
    }

    pub fn check_text(&self) {
        for (holder, text) in self.holders.iter().zip(&self.oracle.text) {
            assert_has_all(&holder.repo.backlogs(), text, &holder.name);
        }
    }

    fn check_trunk_text(&self) {
        assert_has_all(&self.trunk_backlogs(), &self.oracle.trunk_text, "the trunk");
    }

    pub fn trunk_backlogs(&self) -> String {
        self.remote().git(&format!("grep -h '' main -- {FILE} {ARCHIVE}"))
    }

    /// Read with plain git, the ledger names each holder who was told that it has an item, and only moves forward.
    fn check_lock_ref(&mut self, refs: &str) {
        if self.team.protocol == Protocol::Branch {
            return;
        }
        let tip = refs.lines().find(|line| line.ends_with(LOCK_REF)).and_then(|line| line.split(' ').next());
        let before = std::mem::replace(&mut self.oracle.lock_tip, tip.map(str::to_owned));
        if before == self.oracle.lock_tip {
            return;
        }
        if let Some(before) = before {
            let forward = self.remote().try_git(&format!("merge-base --is-ancestor {before} {LOCK_REF}"));
            forward.expect(forward.succeeded(), "the lock ref to move only forward");
        }
        let locks = self.remote().try_git(&format!("grep ^Lock: {LOCK_REF}")).stdout;
        for ((id, who), _) in self.oracle.grants.iter().filter(|(_, until)| self.is_live_by_every_clock(**until)) {
            let name = &self.holders[*who].name;
            assert!(locks.contains(&format!("{id}:Lock: {name}@")), "a live lock is lost: {id} of {name}\n{locks}");
        }
    }

    /// What an onlooker would see in a week if everyone stopped now, as each item's ID and Status.
    fn in_a_week(&self) -> Vec<(String, String)> {
        let status = self.onlooker.at(&self.time_at(self.minute + A_WEEK)).backlock("status --all --json");
        let items = status.ok().json()["items"].take();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let read = |item: &Value| {
            assert!(item["lock"]["live"] != true, "item stranded: {item}");
            (text(&item["id"]), text(&item["status"]))
        };
        // The ledger may keep the lock of an item that was deleted with its branch.
        let trunk = self.trunk_backlogs();
        let is_there = |(id, status): &(String, String)| !status.is_empty() || trunk.contains(id);
        items.as_array().unwrap().iter().map(read).filter(is_there).collect()
    }

    fn check_nothing_is_stranded(&self) {
        for item in self.in_a_week() {
            let (id, status) = &item;
            if is_on_offer(status) {
                self.check_is_not_landed(id, status);
            }
            self.check_done_is_earned(id, status);
            let is_open = is_on_offer(status) || status == "backlog";
            assert!(is_open || self.oracle.maybe_set.contains(&item), "item stranded: {id} is {status}");
            assert!(status == "done" || !self.oracle.done.contains(id), "finished work undone: {id} is {status}");
        }
    }

    /// The onlooker's view is put to the proof: `next` hands a newcomer every item on offer on the trunk,
    /// and no other.
    pub fn check_open_items_can_be_taken(&mut self) {
        let items = self.in_a_week();
        self.pass_time(A_WEEK);
        let newcomer = self.team.worker("newcomer");
        let trunk = newcomer.backlogs();
        let is_there = |id: &str| self.only_sync_writes || trunk.contains(id);
        let open = items.into_iter().filter(|(id, status)| is_on_offer(status) && is_there(id));
        let mut open: BTreeSet<String> = open.map(|(id, _)| id).collect();
        while !open.is_empty() {
            let next = newcomer.backlock("next --acquire --json");
            next.expect(next.succeeded(), format_args!("no item stranded, of {open:?}"));
            self.check_is_not_landed(&next.item_id(), "next");
            next.expect(open.remove(&next.item_id()), format_args!("one of {open:?}"));
        }
        newcomer.backlock("next").exits(3);
    }
}

/// With no live lock, `in-progress` counts as `ready`.
fn is_on_offer(status: &str) -> bool {
    matches!(status, "ready" | "in-progress")
}

fn assert_has_all(text: &str, words: &BTreeSet<String>, whose: &str) {
    let missing: Vec<&String> = words.iter().filter(|word| !text.contains(*word)).collect();
    assert!(missing.is_empty(), "text lost: {missing:?} from the backlog of {whose}:\n{text}");
    assert!(!has_markers(text), "markers left in the backlog of {whose}:\n{text}");
}
