//! A file's text, with what is needed to read it.

use std::sync::Arc;

use camino::Utf8Path;

use super::{Format, Vocabulary, yaml};
use crate::values::text::without_bom;

#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    pub source: &'a [u8],
    /// The offset after the BOM.
    pub start: usize,
    pub path: &'a Utf8Path,
    /// What its local IDs start with.
    pub scope: &'a str,
    pub format: &'a Arc<Format>,
}

impl<'a> File<'a> {
    pub fn new(source: &'a [u8], path: &'a Utf8Path, format: &'a Arc<Format>) -> Self {
        File { source, start: source.len() - without_bom(source).len(), path, scope: format.scope_of(path), format }
    }

    /// Where the Markdown starts, after any front matter.
    pub fn body(&self) -> usize {
        self.start + yaml::front_matter(&self.source[self.start..]).map_or(0, |(_, end)| end)
    }

    pub fn words(&self, is_strict: bool) -> Vocabulary<'a> {
        Vocabulary { format: self.format, is_strict }
    }
}
