//! People change the plan by hand, straight on the trunk.

use super::files::{Entry, FOLDER, Plan};
use super::oracle::{Oracle, Progress, Replaced, Serial};
use super::words::Title;
use crate::episode::{Episode, Sabotage};

const FEWEST_TASKS: usize = 4;

impl Episode<'_, Oracle> {
    pub fn trunk_plan(&self) -> Plan {
        Plan::read(self.oracle.shape, &self.team.remote, &self.trunk)
    }

    /// Commits one edit. Mostly it is to a task that backlock has a record of.
    pub fn edit_plan(&mut self) {
        let mut plan = self.trunk_plan();
        let listed = self.oracle.living(|task| plan.position(&task.title.text()).is_some());
        let mut touched = listed.clone();
        touched.retain(|&each| self.oracle.tasks[each].has_commits || self.oracle.tasks[each].hold.is_some());
        let among = if touched.is_empty() || self.rng.u8(..4) == 0 { listed } else { touched };
        let serial = self.rng.choice(among).unwrap();
        let title = self.oracle.tasks[serial].title.text();
        let at = plan.position(&title).unwrap();
        let needs_tasks = self.oracle.living(|task| task.progress == Progress::Open).len() < FEWEST_TASKS;
        let kind = match if needs_tasks { self.rng.u8(..5) } else { self.rng.u8(..20) } {
            0 => self.insert(&mut plan, at),
            1 | 2 => self.insert_and_renumber(&mut plan, at),
            3 | 4 => self.add_again(&mut plan, at),
            5..9 => self.reword(&mut plan, at, serial),
            9 | 10 => self.replace(&mut plan, at, serial, 1),
            11 => self.replace(&mut plan, at, serial, 2),
            12 | 13 if plan.entries.len() > FEWEST_TASKS => self.delete(&mut plan, at, serial),
            12..17 => self.move_task(&mut plan, at),
            17 | 18 => self.rename_file(&mut plan, at),
            _ => self.tick(&mut plan, at, serial),
        };
        self.record(&format!("edit: {kind}"), &format!("(at {}: {title})", self.oracle.tasks[serial].name));
        self.commit_on_host(&format!("refs/heads/{}", self.trunk), "Edit", FOLDER, plan.files());
    }

    fn put(&mut self, plan: &mut Plan, at: usize, area: &str, number: Option<u32>, serial: Serial) {
        let task = &self.oracle.tasks[serial];
        let entry = plan.entry(area, plan.free_number(area, number), &task.title.text(), &task.body);
        plan.entries.insert(at, entry);
        if self.sabotage == Some(Sabotage::TickInherited) {
            plan.tick(at);
        }
    }

    fn insert(&mut self, plan: &mut Plan, at: usize) -> &'static str {
        let (title, area) = (self.oracle.new_title(&mut self.rng), plan.entries[at].area.clone());
        let serial = self.oracle.add(title, &mut self.rng);
        self.put(plan, at, &area, None, serial);
        "insert"
    }

    fn insert_and_renumber(&mut self, plan: &mut Plan, at: usize) -> &'static str {
        self.insert(plan, at);
        for (number, each) in (1..).zip(plan.numbered_with(&plan.entries[at].area)) {
            plan.set_number(each, number);
        }
        "insert and renumber"
    }

    /// A new task with the words, the body and if possible the number of a deleted one.
    fn add_again(&mut self, plan: &mut Plan, at: usize) -> &'static str {
        let is_unused = |title: &Title| self.oracle.living(|task| task.title.has_subject_of(title)).is_empty();
        let Some(old) = self.oracle.tasks.iter().rfind(|task| task.is_deleted && is_unused(&task.title)) else {
            return self.insert(plan, at);
        };
        let (title, body, number) = (old.title.clone(), old.body.clone(), old.last_number);
        let (serial, area) = (self.oracle.add(title, &mut self.rng), plan.entries[at].area.clone());
        self.oracle.tasks[serial].body = body;
        self.put(plan, at, &area, number, serial);
        "add again"
    }

    /// The task stays itself. Where it has an ID and a body, it does so under any title.
    fn reword(&mut self, plan: &mut Plan, at: usize, serial: Serial) -> &'static str {
        let old = self.oracle.tasks[serial].title.clone();
        let (new, kind) = if plan.shape.has_bodies() && self.rng.u8(..3) == 0 {
            (self.oracle.new_title(&mut self.rng), "retitle")
        } else {
            (old.reworded(&mut self.rng), "reword")
        };
        plan.entries[at].text = plan.entries[at].text.replace(&old.text(), &new.text());
        self.oracle.tasks[serial].title = new;
        kind
    }

    fn delete(&mut self, plan: &mut Plan, at: usize, serial: Serial) -> &'static str {
        let (entry, task) = (plan.entries.remove(at), &mut self.oracle.tasks[serial]);
        (task.is_deleted, task.last_number) = (true, plan.number(&entry));
        "delete"
    }

    /// Other tasks take its place. The first has its number, and a title that differs only in the subject.
    fn replace(&mut self, plan: &mut Plan, at: usize, serial: Serial, count: usize) -> &'static str {
        let has_work = matches!(self.oracle.tasks[serial].progress, Progress::HandedIn | Progress::Landed);
        let replaces = Replaced { task: serial, had_work: has_work && !plan.is_ticked(at) };
        let area = plan.entries[at].area.clone();
        self.delete(plan, at, serial);
        for offset in 0..count {
            let (fresh, old) = (self.oracle.new_title(&mut self.rng), &self.oracle.tasks[serial]);
            let (title, number) = (if offset == 0 { old.title.about(&fresh) } else { fresh }, old.last_number);
            let new = self.oracle.add(title, &mut self.rng);
            self.oracle.tasks[new].replaces = Some(replaces);
            self.put(plan, at + offset, &area, number, new);
        }
        if count == 1 { "replace" } else { "split" }
    }

    /// Next to any other task, in its own file or another.
    fn move_task(&mut self, plan: &mut Plan, at: usize) -> &'static str {
        let entry = plan.entries.remove(at);
        let to = self.rng.usize(..plan.entries.len());
        let area = plan.entries[to].area.clone();
        let kind = if area == entry.area { "move" } else { "move to another file" };
        let number = plan.free_number(&area, plan.number(&entry));
        plan.entries.insert(to, Entry { area, ..entry });
        plan.set_number(to, number);
        kind
    }

    fn rename_file(&mut self, plan: &mut Plan, at: usize) -> &'static str {
        let old = plan.entries[at].area.clone();
        for entry in plan.entries.iter_mut().filter(|entry| entry.area == old) {
            entry.area = format!("area{}", self.step);
        }
        "rename the file"
    }

    fn tick(&mut self, plan: &mut Plan, at: usize, serial: Serial) -> &'static str {
        plan.tick(at);
        self.oracle.tasks[serial].progress = Progress::SaidDone;
        "tick"
    }
}
