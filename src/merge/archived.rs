//! Items that one side archived. Once the other versions have archived them too, a change to one merges like any other.

use std::sync::Arc;

use camino::Utf8Path;

use super::{Side, Sides, markers};
use crate::backlog::{Document, Format, Item, archive};
use crate::values::ItemId;

pub struct Alike {
    pub files: Sides<Vec<u8>>,
    pub archives: Sides<Vec<u8>>,
    /// The archived items that the other side changed.
    pub changed: Vec<ItemId>,
}

/// The versions of a file, and of the merged `archive` beside it, had each archived what either side did. An item that
/// the other side reopened is left where it is, for a person to decide.
pub fn archived_alike(texts: Sides<&[u8]>, path: &Utf8Path, archive: &[u8], format: &Arc<Format>) -> Option<Alike> {
    let beside = archive::beside(path);
    if beside == path || !markers::read(archive).is_clean() {
        return None;
    }
    let documents = texts.try_map(|text| Document::parse(text, path, format)).ok()?;
    let archive = Document::parse(archive, &beside, format).ok()?;
    let (items, in_archive) = (documents.as_ref().map(Document::by_id), archive.by_id());
    let (mut archived, mut changed) = (Vec::new(), Vec::new());
    for old in documents.base.items().filter(|item| in_archive.contains_key(&item.id)) {
        let versions: Vec<&&Item> = Side::BOTH.iter().filter_map(|side| items[*side].get(&old.id)).flatten().collect();
        let [kept] = versions[..] else { continue };
        if kept.unit().status.is_closed() || kept.unit().status == old.unit().status {
            archived.push(old.id.clone());
            changed.extend((kept.text != old.text).then(|| old.id.clone()));
        }
    }
    if archived.is_empty() {
        return None;
    }
    let moved = documents.as_ref().zip(items).map(|(document, items)| {
        let own: Vec<ItemId> = archived.iter().filter(|id| items.contains_key(id)).cloned().collect();
        archive::moved(document, &Document::parse(&archive::without(&archive, &own), &beside, format).ok()?, &own)
    });
    let moved = moved.transpose()?;
    Some(Alike { files: moved.clone().map(|each| each.rest), archives: moved.map(|each| each.archive), changed })
}
