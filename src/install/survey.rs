//! How each task file is read, for `init` and `doctor` to show, so that a misreading is seen at once.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;

use crate::backlog::{BacklogFile, Placed, is_archive};
use crate::git::{Repo, Scan};
use crate::store::settings::Settings;
use crate::values::{Result, Status};

#[derive(Serialize)]
pub struct TaskFile {
    pub file: Utf8PathBuf,
    /// The layout of most of its items.
    pub layout: &'static str,
    pub items: usize,
    pub open: usize,
    /// Whether its items can be locked under the `branch` protocol.
    pub takes_locks: bool,
    /// How many items have each Status.
    pub statuses: BTreeMap<String, usize>,
    /// What looks like a task and is none, and the items that are not offered because the file contradicts itself.
    pub left_out: Vec<Omission>,
}

#[derive(Serialize)]
pub struct Omission {
    pub why: String,
    pub lines: Vec<usize>,
}

pub fn backlog(repo: &Repo, settings: &Settings) -> Result<Vec<BacklogFile>> {
    let files = repo.working_files(Scan::Untracked, &|path: &Utf8Path| settings.is_backlog(path))?;
    Ok(files.into_iter().map(|(path, text)| BacklogFile::new(&path, text, &settings.format)).collect())
}

impl TaskFile {
    /// `None` if nothing in the file even looks like a task.
    pub fn of(file: &BacklogFile) -> Option<Self> {
        let (document, items) = (file.document().ok()?, file.placed().collect::<Vec<Placed>>());
        let open =
            Vec::from_iter(items.iter().filter(|item| !item.entry.unit.status.is_closed() && !is_archive(&file.path)));
        let (mut statuses, mut reasons) = (BTreeMap::new(), BTreeMap::<String, Vec<usize>>::new());
        let mut omit = |why: String, line| reasons.entry(why).or_default().push(line);
        document.left_out.iter().for_each(|each| omit(format!("no task, {}", each.why), file.line_at(each.at)));
        // Where all seems finished, the work that is left may be in a plain list.
        if open.is_empty() && items.iter().any(|item| !item.entry.is_strict) {
            for at in document.other_entries() {
                omit("no task, in a list with no boxes".into(), file.line_at(at));
            }
        }
        for item in &items {
            let status = &item.entry.unit.status;
            *statuses.entry(if status.is_known() { status.as_str() } else { "other" }.to_owned()).or_default() += 1;
            if let Some(doubt) = &item.entry.doubt {
                omit(format!("not offered, as {doubt}"), item.line);
            } else if matches!(status, Status::Other(_)) {
                omit(format!("not offered, as the Status \"{status:.30}\" is not known"), item.line);
            }
        }
        let mut left_out: Vec<Omission> = reasons.into_iter().map(|(why, lines)| Omission { why, lines }).collect();
        left_out.sort_by_key(|each| std::cmp::Reverse(each.lines.len()));
        (!items.is_empty() || !left_out.is_empty()).then(|| TaskFile {
            file: file.path.clone(),
            layout: document.layout().as_str(),
            items: items.len(),
            open: open.len(),
            takes_locks: open.iter().all(|item| item.entry.takes_lock),
            statuses,
            left_out,
        })
    }
}
