//! The ways in which teams write their items. A layout finds them in a file, reads and sets their fields, adds one, and
//! splits one for the merge. Nothing outside this folder knows how an item is written.

mod front_matter;
mod headings;
mod layout;
mod rows;
mod tasks;

use std::sync::Arc;

use camino::Utf8Path;

use super::document::Found;
use super::source::File;
use super::{Document, Format, LayoutName, is_archive};
use crate::values::text::{self, NotText};

impl LayoutName {
    pub(super) fn syntax(self) -> &'static dyn layout::Layout {
        match self {
            LayoutName::FrontMatter => &front_matter::FrontMatter,
            LayoutName::Headings => &headings::Headings,
            LayoutName::Table => &rows::Rows,
            LayoutName::Tasks => &tasks::Tasks,
        }
    }
}

impl<'a> Document<'a> {
    /// `path` gives a name to items that have no ID of their own.
    pub fn parse(source: &'a [u8], path: &'a Utf8Path, format: &'a Arc<Format>) -> Result<Self, NotText> {
        text::check(source)?;
        let file = File::new(source, path, format);
        let (layout, found) = choose(file);
        Ok(Document::cut(file, layout, found))
    }

    /// Versions of one file, all in the first layout that any of them has, so that they can be compared part by part.
    pub fn in_one_layout<const N: usize>(versions: [Self; N]) -> [Self; N] {
        let with_items = versions.iter().filter(|version| version.items().next().is_some());
        let Some(layout) = with_items.map(|version| version.layout).min() else {
            return versions;
        };
        versions.map(|version| match version.layout == layout {
            true => version,
            false => Document::cut(version.file, layout, layout.syntax().find(version.file)),
        })
    }
}

/// The first layout that fits. A file with no items gets headings, as do archives whatever they hold.
fn choose(file: File<'_>) -> (LayoutName, Found<'_>) {
    let by_name = is_archive(file.path).then_some(LayoutName::Headings);
    if let Some(layout) = file.format.layout_of(file.path).or(by_name) {
        return (layout, layout.syntax().find(file));
    }
    let mut doubtful = None;
    for (layout, found) in LayoutName::ALL.into_iter().map(|layout| (layout, layout.syntax().find(file))) {
        match found.has_items() {
            true if !found.is_doubtful => return (layout, found),
            true => doubtful = doubtful.or(Some((layout, found))),
            false => {}
        }
    }
    doubtful.unwrap_or_else(|| (LayoutName::Headings, LayoutName::Headings.syntax().find(file)))
}
