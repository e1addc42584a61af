//! A plan's task files in four shapes, as a person's editor sees them. None of it uses backlock's reader.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::world::Repo;

/// Every task file is below this folder.
pub const FOLDER: &str = "plan";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// `- [ ] T001 Title`, with numbers that count only within a file.
    Numbered,
    /// `- [ ] Title`
    Checklist,
    /// `### BL-0001 — Title`, with a table of fields and a body.
    Headings,
    /// One file for each task, with its fields in YAML and a body.
    FrontMatter,
}

impl Shape {
    pub const ALL: [Shape; 4] = [Shape::Numbered, Shape::Checklist, Shape::Headings, Shape::FrontMatter];

    pub fn has_bodies(self) -> bool {
        matches!(self, Shape::Headings | Shape::FrontMatter)
    }

    /// The name of a file of tasks, or of a folder of one-task files.
    fn list_name(self) -> &'static str {
        match self {
            Shape::Numbered => "tasks.md",
            Shape::Checklist => "TODO.md",
            Shape::Headings => "BACKLOG.md",
            Shape::FrontMatter => "tasks",
        }
    }

    /// What the text of each task starts with.
    fn opening(self) -> &'static str {
        match self {
            Shape::Numbered | Shape::Checklist => "- [",
            Shape::Headings => "### ",
            Shape::FrontMatter => "---",
        }
    }

    /// What stands before a task's number, and how many digits that has.
    fn numbering(self) -> Option<(&'static str, usize)> {
        match self {
            Shape::Numbered => Some(("] T", 3)),
            Shape::Checklist => None,
            Shape::Headings => Some(("### BL-", 4)),
            Shape::FrontMatter => Some(("id: TASK-", 1)),
        }
    }
}

/// One task's text, and the area of the plan whose list has it.
#[derive(Clone)]
pub struct Entry {
    pub area: String,
    pub text: String,
}

/// The tasks of all the files, in order.
pub struct Plan {
    pub shape: Shape,
    pub entries: Vec<Entry>,
    /// The name that each one-task file had when it was read, by its text's title line.
    names: BTreeMap<String, String>,
}

impl Plan {
    pub fn new(shape: Shape) -> Plan {
        Plan { shape, entries: Vec::new(), names: BTreeMap::new() }
    }

    pub fn read(shape: Shape, repo: &Repo, commit: &str) -> Plan {
        let mut plan = Plan::new(shape);
        let (mut last_path, mut is_in_entry) = ("", false);
        let lines = repo.try_git(&format!("grep -z '' {commit} -- {FOLDER}"));
        for (path, line) in lines.ok().stdout.lines().map(|line| line.split_once('\0').unwrap()) {
            is_in_entry &= path == last_path;
            last_path = path;
            if line.starts_with(shape.opening()) && !(is_in_entry && shape == Shape::FrontMatter) {
                plan.entries.push(Entry {
                    area: path[commit.len()..].split('/').nth(1).unwrap().to_owned(),
                    text: String::new(),
                });
                is_in_entry = true;
            }
            if is_in_entry {
                plan.entries.last_mut().unwrap().text += &format!("{line}\n");
            }
            if line.starts_with("title:") {
                plan.names.insert(line.to_owned(), path.rsplit('/').next().unwrap().to_owned());
            }
        }
        plan
    }

    /// Each file's path and text. A one-task file is named after its title, so a new title renames it.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in &self.entries {
            let list = self.list_path(&entry.area);
            if let Some(title) = entry.text.lines().find(|line| line.starts_with("title:")) {
                let words = title["title: ".len()..].replace(' ', "-");
                let name = format!("task-{} - {words}.md", self.number(entry).unwrap());
                files.insert(format!("{list}/{}", self.names.get(title).unwrap_or(&name)), entry.text.clone());
                continue;
            }
            let file = files.entry(list).or_insert_with(|| "# Plan\n\n".to_owned());
            if self.shape == Shape::Headings && !file.ends_with("\n\n") {
                file.push('\n');
            }
            *file += &entry.text;
        }
        files
    }

    pub fn list_path(&self, area: &str) -> String {
        format!("{FOLDER}/{area}/{}", self.shape.list_name())
    }

    pub fn position(&self, title: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.text.contains(title))
    }

    /// An open task.
    pub fn entry(&self, area: &str, number: u32, title: &str, body: &str) -> Entry {
        let text = match self.shape {
            Shape::Numbered => format!("- [ ] T{number:03} {title}\n"),
            Shape::Checklist => format!("- [ ] {title}\n"),
            Shape::Headings => format!(
                "### BL-{number:04} — {title}\n\n| Field | Value |\n|---|---|\n| Status | ready |\n| Lock | — |\n\n{body}\n"
            ),
            Shape::FrontMatter => {
                format!("---\nid: TASK-{number}\ntitle: {title}\nstatus: To Do\nlock: none\n---\n\n{body}\n")
            }
        };
        Entry { area: area.to_owned(), text }
    }

    fn digits(&self, entry: &Entry) -> Option<Range<usize>> {
        let (before, _) = self.shape.numbering()?;
        let start = entry.text.find(before)? + before.len();
        Some(start..start + entry.text[start..].bytes().take_while(u8::is_ascii_digit).count())
    }

    pub fn number(&self, entry: &Entry) -> Option<u32> {
        entry.text[self.digits(entry)?].parse().ok()
    }

    pub fn set_number(&mut self, position: usize, number: u32) {
        if let (Some(digits), Some((_, width))) = (self.digits(&self.entries[position]), self.shape.numbering()) {
            self.entries[position].text.replace_range(digits, &format!("{number:0width$}"));
        }
    }

    /// The positions of the tasks whose numbers must differ from that of a task in this area.
    pub fn numbered_with(&self, area: &str) -> Vec<usize> {
        (0..self.entries.len()).filter(|&at| self.shape != Shape::Numbered || self.entries[at].area == area).collect()
    }

    /// `wanted` if it is free. Otherwise one above the highest, which a deleted task may have had.
    pub fn free_number(&self, area: &str, wanted: Option<u32>) -> u32 {
        let taken: Vec<u32> =
            self.numbered_with(area).iter().filter_map(|&at| self.number(&self.entries[at])).collect();
        wanted.filter(|number| !taken.contains(number)).unwrap_or(taken.iter().max().unwrap_or(&0) + 1)
    }

    pub fn is_ticked(&self, position: usize) -> bool {
        let text = self.entries[position].text.to_lowercase();
        ["- [x]", "| status | done", "status: done"].iter().any(|mark| text.contains(mark))
    }

    /// Marks a task done, and clears its Lock.
    pub fn tick(&mut self, position: usize) {
        let ticked = |line: &str| match line.split([':', ' ']).take(2).collect::<Vec<_>>()[..] {
            ["-", _] => Some(format!("- [x]{}\n", &line["- [ ]".len()..])),
            ["|", "Status"] => Some("| Status | done |\n".to_owned()),
            ["|", "Lock"] => Some("| Lock | — |\n".to_owned()),
            ["status", _] => Some("status: Done\n".to_owned()),
            ["lock", _] => Some("lock: none\n".to_owned()),
            _ if line.starts_with("  - ") => None,
            _ => Some(format!("{line}\n")),
        };
        self.entries[position].text = self.entries[position].text.lines().filter_map(ticked).collect();
    }
}
