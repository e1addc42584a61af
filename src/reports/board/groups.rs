//! Which file or epic an item is shown under. Pure.

use camino::Utf8Path;
use rustc_hash::FxHashMap;

use crate::backlog::{Placed, is_archive};
use crate::model::ItemState;
use crate::values::text::is_list_name;

/// The name of each file's group: its last part, or its whole path where that would not tell two apart.
pub struct Groups<'b>(FxHashMap<&'b str, &'b str>);

impl<'b> Groups<'b> {
    pub fn of(states: &[&'b ItemState]) -> Self {
        let files: FxHashMap<&str, &Placed> =
            states.iter().filter_map(|state| state.placed()).map(|placed| (placed.file.as_str(), placed)).collect();
        let homes = || files.iter().map(|(file, placed)| (*file, home(placed)));
        let mut only: FxHashMap<Option<&str>, Option<&Utf8Path>> = FxHashMap::default();
        for (_, home) in homes() {
            only.entry(home.file_name()).or_insert(Some(home)).take_if(|other| *other != home);
        }
        let name = |home: &'b Utf8Path| only[&home.file_name()].and_then(Utf8Path::file_name).unwrap_or(home.as_str());
        Groups(homes().map(|(file, home)| (file, name(home))).collect())
    }

    /// Empty for a lock whose item is in no file.
    pub fn name(&self, state: &ItemState) -> &'b str {
        state.placed().and_then(|placed| self.0.get(placed.file.as_str())).copied().unwrap_or_default()
    }
}

/// A folder is an epic if it has a file for each item, or one list and its archive.
fn home(placed: &Placed) -> &Utf8Path {
    let file = &placed.file;
    match file.parent().filter(|folder| !folder.as_str().is_empty()) {
        Some(folder) if placed.entry.is_file || is_list_name(file) || is_archive(file) => folder,
        None if is_archive(file) => "BACKLOG.md".into(),
        _ => file,
    }
}
