//! Items that one side archived. Once the other versions have archived them too, a change to one merges like any other.
//! Git gives its driver one file at a time, so only `resolve` and `mend` can do this.

use std::sync::Arc;

use camino::Utf8Path;

use super::{Decision, DecisionKind, Merged, Side, Sides, markers};
use crate::backlog::{Document, Format, Item, archive};
use crate::values::ItemId;
use crate::values::text::NotText;

/// A file's merge, and what is to be told of it.
type Decided = (Merged, Vec<Decision>);

/// Uses `merge` on a file and on the merged `archive` beside it, as if each version had archived what either side did.
/// Returns the file's merge and the new archive; `None` if no item was archived, or if the changes to one conflict
/// there too. An item that the other side reopened is left where it is, for a person to decide.
pub fn merge_with_archive(
    texts: Sides<&[u8]>,
    path: &Utf8Path,
    archive: &[u8],
    format: &Arc<Format>,
    merge: impl Fn(&Utf8Path, Sides<&[u8]>) -> Result<Decided, NotText>,
) -> Option<(Decided, Vec<u8>)> {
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
    let (archive, in_archive) = merge(&beside, moved.as_ref().map(|each| &each.archive[..])).ok()?;
    let (merged, mut decisions) = merge(path, moved.as_ref().map(|each| &each.rest[..])).ok()?;
    let reason = format!("one side archived it, so the other's change is now in {beside}");
    let followed = |item| Decision { item, kind: DecisionKind::Settled, reason: reason.clone() };
    decisions.extend(changed.into_iter().map(followed).chain(in_archive));
    Some(((merged, decisions), archive.into_clean()?))
}
