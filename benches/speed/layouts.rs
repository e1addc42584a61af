//! Any number of ready tasks, in each of the four layouts.

use crate::backlog::Backlog;

/// Given a number of tasks, each file's path and text.
pub type Files = fn(usize) -> Vec<(String, String)>;

pub const LAYOUTS: [(&str, Files); 4] =
    [("headings", headings), ("checklist", checklist), ("table", table), ("folder", folder)];

/// The setting that covers all of their files.
pub const PATTERNS: &str = "backlog = [\"TODO.md\", \"backlog/**/*.md\"]\n";

fn headings(tasks: usize) -> Vec<(String, String)> {
    let backlog = Backlog::new(0, tasks);
    vec![(backlog.path.clone(), backlog.text())]
}

fn checklist(tasks: usize) -> Vec<(String, String)> {
    let line = |number: usize| format!("{}- [ ] Improve part {number}\n", if number % 4 == 1 { "" } else { "  " });
    vec![("TODO.md".into(), (1..=tasks).map(line).collect())]
}

fn table(tasks: usize) -> Vec<(String, String)> {
    let rows: String =
        (1..=tasks).map(|number| format!("| JOB-{number} | Improve part {number} | ready | — |\n")).collect();
    vec![("TODO.md".into(), format!("| ID | Title | Status | Lock |\n|---|---|---|---|\n{rows}"))]
}

fn folder(tasks: usize) -> Vec<(String, String)> {
    let file = |number: usize| {
        let keys = format!(
            "id: TASK-{number}\ntitle: Improve part {number}\nstatus: To Do\nlock: none\nlabels:\n  - speed\ndependencies: []\n"
        );
        (
            format!("backlog/tasks/task-{number} - Improve-part.md"),
            format!("---\n{keys}---\n\n## Description\n\nIt is slow.\n"),
        )
    };
    (1..=tasks).map(file).collect()
}
