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
mod pieces;
mod prose;
mod remarks;
mod renumbering;
mod row_items;
mod rows;
mod sides;
mod summary;
mod verdict;
mod whole;

use std::sync::Arc;

pub use archived::archived_alike;
use camino::Utf8Path;
pub use evidence::{Ahead, Contest, Evidence, Finish, SideLog, Stint};
use form::Form;
pub use journal::merge_journal;
pub use merged::{Decision, DecisionKind, Merged};
pub use renumbering::Renumbering;
pub use sides::{Side, Sides};

use crate::backlog::{Document, Format};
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
        return Ok((Merged::from(whole), Vec::new()));
    }
    let form = Form::of(texts);
    let texts = texts.map(|text| form.level(text));
    let [base, ours, theirs] =
        Document::read_alike(texts.as_ref().try_map(|text| Document::parse(text, path, format))?.all());
    let documents = Sides { base, ours, theirs };
    if let Some(merged) = whole::merge(documents.as_ref()) {
        return Ok((form.restore(merged), Vec::new()));
    }
    let (merged, decisions) = blocks::merge(documents.as_ref(), form.line_end(), inquire);
    Ok((form.restore(merged), decisions))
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
    form.restore(prose::merge(texts.map(|text| form.level(text)).as_ref().map(|text| &**text)))
}

#[cfg(test)]
mod tests;
