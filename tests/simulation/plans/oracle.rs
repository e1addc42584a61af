//! Which task is which and which work was really made. The steps write this down as they act; backlock is never asked.

use super::files::Shape;
use super::words::{Title, body};
use crate::world::Repo;

pub const WORKERS: usize = 4;
/// How many minutes a lock lasts.
pub const TTL: i64 = 90;

/// A task's place in [`Oracle::tasks`]. It lasts through every edit, and is never used again.
pub type Serial = usize;

pub struct Task {
    pub title: Title,
    pub body: String,
    /// The number that it had when it was deleted.
    pub last_number: Option<u32>,
    pub is_deleted: bool,
    pub progress: Progress,
    /// The latest lock that was granted on it and not given up.
    pub hold: Option<Hold>,
    /// Whether anyone has committed work for it, on any branch.
    pub has_commits: bool,
    /// The branch that was handed in last. It supersedes any that was sent back.
    pub handed_in_on: Option<String>,
    /// Those that have not been reverted.
    pub landings: Vec<Landing>,
    /// The task whose place it took, until a person has answered for that one.
    pub replaces: Option<Replaced>,
    /// Its ID when `status` last showed it. Commands are typed with this, and no check relies on it.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Open,
    /// `done` was said, and the trunk lacks the work.
    HandedIn,
    /// The same, but the branch was then deleted.
    Abandoned,
    Landed,
    /// A person ticked it, set its Status, or said `done` while there was no work.
    SaidDone,
}

impl Progress {
    pub fn is_finished(self) -> bool {
        matches!(self, Progress::Landed | Progress::SaidDone)
    }
}

/// The trunk's commit that brought a branch.
pub struct Landing {
    pub commit: String,
    pub branch: String,
}

#[derive(Clone)]
pub struct Hold {
    pub holder: String,
    pub until: i64,
}

#[derive(Clone, Copy)]
pub struct Replaced {
    pub task: Serial,
    /// True if the old task had work that was handed in or had landed, and no tick to show for it.
    pub had_work: bool,
}

/// What a worker is doing on its present branch.
#[derive(Clone)]
pub struct Job {
    pub task: Serial,
    /// The task's ID when it was granted.
    pub name: String,
    pub is_committed: bool,
    /// Whether nobody had committed work for the task before.
    pub is_first: bool,
}

/// A pushed branch whose work was handed in.
#[derive(Clone)]
pub struct Request {
    pub task: Serial,
    pub branch: String,
    pub clone: usize,
}

pub struct Oracle {
    pub shape: Shape,
    pub tasks: Vec<Task>,
    pub jobs: [Option<Job>; WORKERS],
    pub requests: Vec<Request>,
    /// Each clone's first checkout, which stays on the trunk.
    pub desks: Vec<Repo>,
    /// The remote's refs when they were last checked.
    pub remote_refs: String,
    titles_made: usize,
}

impl Oracle {
    pub fn new(shape: Shape) -> Oracle {
        let (tasks, requests, desks) = Default::default();
        Oracle { shape, tasks, jobs: Default::default(), requests, desks, remote_refs: String::new(), titles_made: 0 }
    }

    pub fn new_title(&mut self, rng: &mut fastrand::Rng) -> Title {
        self.titles_made += 1;
        Title::new(self.titles_made - 1, rng)
    }

    pub fn add(&mut self, title: Title, rng: &mut fastrand::Rng) -> Serial {
        self.tasks.push(Task {
            title,
            body: body(rng),
            last_number: None,
            is_deleted: false,
            progress: Progress::Open,
            hold: None,
            has_commits: false,
            handed_in_on: None,
            landings: Vec::new(),
            replaces: None,
            name: String::new(),
        });
        self.tasks.len() - 1
    }

    /// The tasks that have not been deleted and pass the test.
    pub fn living(&self, test: impl Fn(&Task) -> bool) -> Vec<Serial> {
        (0..self.tasks.len()).filter(|&serial| !self.tasks[serial].is_deleted && test(&self.tasks[serial])).collect()
    }

    pub fn titled(&self, title: &str) -> Option<Serial> {
        self.living(|task| task.title.text() == title).pop()
    }

    /// The holders of live locks on deleted tasks. Such a lock may follow a likeness to another task.
    pub fn stray_holders(&self, minute: i64) -> Vec<&str> {
        self.tasks.iter().filter(|task| task.is_deleted).filter_map(|task| task.holder(minute)).collect()
    }
}

impl Task {
    pub fn holder(&self, minute: i64) -> Option<&str> {
        self.hold.as_ref().filter(|hold| hold.until > minute).map(|hold| hold.holder.as_str())
    }

    pub fn finish(&mut self, how: Progress) {
        (self.progress, self.hold) = (how, None);
    }

    /// Every Status that backlock may show for it.
    pub fn statuses(&self, minute: i64) -> &'static [&'static str] {
        match self.progress {
            Progress::Landed | Progress::SaidDone => &["done"],
            Progress::HandedIn => &["under-review"],
            // Under `branch`, the `done` went with the branch.
            Progress::Abandoned => &["under-review", "ready"],
            Progress::Open if self.holder(minute).is_some() => &["in-progress"],
            // With no live lock, `in-progress` counts as `ready`.
            Progress::Open => &["ready", "in-progress"],
        }
    }
}
