//! Versions that have no parts in common, and so are not merged part by part.

use super::{Merged, Sides, prose};
use crate::backlog::{Document, LayoutName, lines, yaml};

/// `None` if the versions can be merged by their blocks.
pub fn merge(documents: Sides<&Document>) -> Option<Merged> {
    let texts = documents.map(|document| document.source);
    if lines::is_blank(texts.base) && frame(documents.ours).ne(frame(documents.theirs)) {
        let mut unrelated = Merged::default();
        unrelated.push_conflict(texts);
        return Some(unrelated);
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
