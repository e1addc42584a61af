//! What backlock shows and offers, compared with what the oracle knows.

use serde_json::Value;

use super::oracle::{Oracle, Progress, Serial, TTL};
use crate::episode::Episode;
use crate::faults::Fault;
use crate::outcome::Outcome;

impl Episode<'_, Oracle> {
    /// Compares every task's Status and holder, if the remote has changed.
    pub fn check_statuses(&mut self) {
        let refs = self.team.remote.git("for-each-ref");
        if refs == self.oracle.remote_refs {
            return;
        }
        self.oracle.remote_refs = refs;
        let mut status = self.onlooker.backlock("status --all --json");
        // A filed task whose ID the trunk has given away is listed again after a `sync`.
        if status.mentions("`backlock sync` gives it a fresh one") {
            self.at_desk(&self.oracle.desks[0].clone(), "sync --push").ok();
            status = self.onlooker.backlock("status --all --json");
        }
        let (json, orphans) = (status.ok().json(), orphans(&status));
        let rows = json["items"].as_array().unwrap();
        let mut shown = Vec::new();
        for serial in self.oracle.living(|_| true) {
            let title = self.oracle.tasks[serial].title.text();
            let is_it = |row: &&Value| row["title"] == title && !orphans.iter().any(|id| row["id"] == *id);
            let mut found: Vec<&Value> = rows.iter().filter(is_it).collect();
            // An expired lock on a deleted task of the same title is listed too.
            if found.len() > 1 {
                let deleted = self.oracle.tasks.iter().filter(|task| task.is_deleted && task.title.text() == title);
                for hold in deleted.filter_map(|task| task.hold.as_ref()) {
                    found.retain(|row| row["lock"]["holder"] != hold.holder);
                }
            }
            status.expect(found.len() == 1, format_args!("{title:?} to be listed once"));
            self.oracle.tasks[serial].name = found[0]["id"].as_str().unwrap().to_owned();
            shown.push((serial, found[0]));
        }
        // The two worst faults come first, so that a failure is reported as what it is.
        shown.iter().for_each(|&(serial, row)| self.check_done_is_true(serial, row, &status));
        shown.iter().for_each(|&(serial, row)| self.check_row(serial, row, &status));
        shown.iter().for_each(|_| self.tally.count("Statuses compared"));
    }

    fn check_done_is_true(&self, serial: Serial, row: &Value, status: &Outcome) {
        let progress = self.oracle.tasks[serial].progress;
        assert!(row["status"] != "done" || progress.is_finished(), "done without its work: {row}{status:?}");
        let is_on_offer = row["status"] == "ready" || row["status"] == "in-progress";
        assert!(!is_on_offer || progress != Progress::Landed, "landed work offered: {row}{status:?}");
    }

    fn check_row(&self, serial: Serial, row: &Value, status: &Outcome) {
        let task = &self.oracle.tasks[serial];
        let allowed = task.statuses(self.minute);
        assert!(allowed.iter().any(|each| row["status"] == *each), "wrong Status, not {allowed:?}: {row}{status:?}");
        let shown = if row["lock"]["live"] == true { row["lock"]["holder"].as_str() } else { None };
        let is_right = shown == task.holder(self.minute)
            || shown.is_some_and(|holder| task.holder(self.minute).is_none() && self.oracle.stray_holders(self.minute).contains(&holder))
            // A tick by hand may or may not have cleared the lock.
            || (shown.is_none() && task.progress == Progress::SaidDone);
        assert!(is_right, "wrong holder, not {:?}: {row}{status:?}", task.holder(self.minute));
    }

    /// The task that a successful `next` gave out.
    pub fn check_offer(&self, next: &Outcome) -> Serial {
        let serial = self.oracle.titled(next.json()["item"]["title"].as_str().unwrap());
        let serial = serial.unwrap_or_else(|| panic!("a deleted task is offered{next:?}"));
        let replaces_work = self.oracle.tasks[serial].replaces.is_some_and(|old| old.had_work);
        assert!(!replaces_work, "offered in the place of finished work, with no question asked{next:?}");
        self.check_grant(serial, next);
        serial
    }

    pub fn check_grant(&self, serial: Serial, grant: &Outcome) {
        let task = &self.oracle.tasks[serial];
        assert!(task.progress != Progress::Landed, "landed work offered{grant:?}");
        assert!(matches!(task.progress, Progress::Open | Progress::Abandoned), "finished work handed out{grant:?}");
        assert!(task.holder(self.minute).is_none(), "two live holders{grant:?}");
    }

    /// Once every lock has expired and every question is answered, `next` hands a newcomer each open task.
    pub fn check_open_tasks_can_be_taken(&mut self) {
        self.pass_time(TTL);
        self.answer_orphans();
        let newcomer = self.team.worker("newcomer");
        let mut open = self.oracle.living(|task| task.progress == Progress::Open);
        loop {
            let next = self.command(&newcomer, "next --acquire --json", &Fault::default());
            if !next.succeeded() {
                let left = Vec::from_iter(open.iter().map(|&serial| &self.oracle.tasks[serial].name));
                next.exits(3).expect(left.is_empty(), format_args!("no task stranded, of {left:?}"));
                return;
            }
            let serial = self.check_offer(&next);
            self.grant(serial, "newcomer-1");
            open.retain(|each| *each != serial);
        }
    }
}

/// The IDs that `status` asks about because their tasks are gone.
pub fn orphans(status: &Outcome) -> Vec<String> {
    let questions = status.rows("questions", &["kind", "item"]);
    questions.iter().filter_map(|question| question.strip_prefix("orphan ")).map(str::to_owned).collect()
}
