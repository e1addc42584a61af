//! Merging three versions of a backlog or of an append-only file. Pure: what history has to say comes in as data.
//!
//! Every tie is broken by the text itself, never by which side is "ours".

mod archived;
mod blocks;
mod evidence;
mod fields;
mod form;
mod item;
mod journal;
mod keyed;
mod keys;
pub mod markers;
mod meaning;
mod merged;
mod misaligned;
mod outcomes;
mod pieces;
mod prose;
mod remarks;
mod renumbering;
mod row_items;
mod rows;
mod sides;
mod summary;
mod verdict;

use std::sync::Arc;

pub use archived::merge_with_archive;
use camino::Utf8Path;
pub use evidence::{Ahead, Contest, Evidence, Finish, SideLog, Stint};
use form::Form;
pub use journal::merge_journal;
pub use merged::Merged;
pub use outcomes::{Decision, DecisionKind};
pub use renumbering::Renumbering;
pub use sides::{Side, Sides};

use crate::backlog::{Document, Format, LayoutName, lines, yaml};
use crate::values::text::NotText;

/// Merges a backlog file. `inquire` is asked only about items where a lock is contested.
pub fn merge_backlog(
    texts: Sides<&[u8]>,
    path: &Utf8Path,
    format: &Arc<Format>,
    inquire: &mut dyn FnMut(&Contest) -> Evidence,
) -> Result<(Merged, Vec<Decision>), NotText> {
    texts.try_map(crate::values::text::check)?;
    if let Some(whole) = texts.resolved() {
        return Ok((Merged::clean(whole), Vec::new()));
    }
    let form = Form::of(texts);
    let texts = texts.map(|text| form.level(text));
    let [base, ours, theirs] =
        Document::read_alike(texts.as_ref().try_map(|text| Document::parse(text, path, format))?.all());
    let documents = Sides { base, ours, theirs };
    let (merged, decisions) = match merge_whole(documents.as_ref()) {
        Some(merged) => (merged, Vec::new()),
        None => blocks::merge(documents.as_ref(), form.line_end, inquire),
    };
    Ok((form.restore(merged), decisions))
}

/// The merge of versions that have no blocks in common; `None` for any others.
fn merge_whole(documents: Sides<&Document>) -> Option<Merged> {
    let texts = documents.map(|document| document.source);
    if lines::is_blank(texts.base) && frame(documents.ours).ne(frame(documents.theirs)) {
        return Some(Merged::conflict(texts));
    }
    // One side may have deleted a `---`, which turns the keys into prose.
    let has_keys = documents.all().iter().any(|document| document.layouts() == [LayoutName::FrontMatter]);
    let lacks_keys = texts.all().iter().any(|text| !lines::is_blank(text) && yaml::front_matter(text).is_none());
    (has_keys && lacks_keys).then(|| prose::merge(texts))
}

/// The lines around a file's items and tables. Two files that were started apart are one document if these are the
/// same, as when each side has begun an archive.
fn frame<'a>(document: &'a Document) -> impl Iterator<Item = &'a [u8]> {
    let texts = document.blocks.iter().filter(|block| block.part.item().is_none()).map(|block| block.part.text());
    texts.flat_map(lines::split).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty() && !line.starts_with(b"|"))
}

/// Whether `by_lines`, a clean merge made line by line, has every lock, Status and ID as the two sides mean them.
pub fn can_stand(by_lines: &[u8], texts: Sides<&[u8]>, path: &Utf8Path, format: &Arc<Format>) -> bool {
    let parse = |text| Document::parse(text, path, format);
    let documents = texts.try_map(parse).ok().zip(parse(by_lines).ok());
    documents.is_some_and(|(documents, result)| meaning::is_kept(documents.as_ref(), &result))
}

/// Merges any text line by line.
pub fn merge_text(texts: Sides<&[u8]>) -> Merged {
    let form = Form::of(texts);
    form.restore(prose::merge(texts.map(|text| form.level(text)).as_deref()))
}

#[cfg(test)]
mod tests;
