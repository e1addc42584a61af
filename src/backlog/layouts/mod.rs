//! The ways in which teams write their items. A layout finds them in a file, reads and sets their fields, adds one, and
//! splits one for the merge. Nothing outside this folder knows how an item is written.

mod find;
mod front_matter;
mod headings;
mod layout;
mod order;
mod outline;
mod rows;
mod story;
mod tasks;

use std::sync::Arc;

use camino::Utf8Path;
use itertools::Itertools;

use super::{Document, File, Format, LayoutName, is_archive};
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
        let forced = format.layout_of(path).or(is_archive(path).then_some(LayoutName::Headings));
        Ok(Document::cut(file, find::items(file, forced.as_ref().map(std::slice::from_ref))))
    }

    /// Versions of one file, each read in the layouts that any of them has, so that they can be compared part by part.
    pub fn read_alike<const N: usize>(versions: [Self; N]) -> [Self; N] {
        let mut all: Vec<LayoutName> = versions.iter().flat_map(Document::layouts).sorted().dedup().collect();
        // Such a version has nothing but headings, or its front matter.
        let stands_alone = |version: &Self| version.items().next().is_some_and(|item| item.is_strict || item.is_file);
        all.truncate(if versions.iter().any(stands_alone) { 1 } else { usize::MAX });
        versions.map(|version| match version.layouts() == all {
            true => version,
            false => Document::cut(version.file, find::items(version.file, Some(&all))),
        })
    }
}
