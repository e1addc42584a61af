//! Finding the items that a title in Deps may name, without reading every title for each.

use camino::{Utf8Path, Utf8PathBuf};
use rustc_hash::FxHashMap;

use crate::backlog::plain_words;
use crate::model::ItemState;
use crate::values::ItemId;

/// For each file, its items by their title's words.
pub struct TitleIndex(FxHashMap<Utf8PathBuf, FxHashMap<String, Vec<ItemId>>>);

impl TitleIndex {
    pub fn of<'s>(states: impl Iterator<Item = &'s ItemState>) -> Self {
        let mut files: FxHashMap<_, FxHashMap<_, Vec<_>>> = FxHashMap::default();
        for (id, placed) in states.filter_map(|state| Some((&state.id, state.placed()?))) {
            let titles = files.entry(placed.file.clone()).or_default();
            titles.entry(plain_words(&placed.entry.title).join(" ")).or_default().push(id.clone());
        }
        TitleIndex(files)
    }

    /// The file's items that have this very title, or else a piece like it, or else all.
    pub fn near(&self, file: &Utf8Path, typed: &str) -> Vec<&ItemId> {
        let (Some(titles), words) = (self.0.get(file), plain_words(typed).join(" ")) else { return Vec::new() };
        let having = |piece: &str| {
            titles.iter().filter(|(title, _)| title.contains(piece)).flat_map(|(_, ids)| ids).collect::<Vec<_>>()
        };
        let found = titles.get(&words).map_or_else(|| having(&words), |ids| ids.iter().collect());
        if found.is_empty() { having("") } else { found }
    }
}
