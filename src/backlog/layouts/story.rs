//! A story file, as BMAD writes it: a title such as `# Story 1.2: Mail the export` with a Status under it. The file is
//! one item, and its boxes are its text.

use camino::Utf8Path;

use super::outline::Outline;
use crate::backlog::{Field, Item, Label, LayoutName, numbering};
use crate::values::ItemId;
use crate::values::text::is_list_name;

/// Folders that have a file for each item. There an ID or `Task 3` in the title will do as well.
const FOLDERS: [&str; 5] = ["stories", "tasks", "subtasks", "tickets", "issues"];

pub fn item<'a>(outline: &Outline<'a>) -> Option<Item<'a>> {
    let (file, heading) = (outline.file, outline.headings.first().filter(|first| first.level == 1)?);
    let folder = file.path.parent().and_then(Utf8Path::file_name);
    let is_in_folder = folder.is_some_and(|name| FOLDERS.contains(&name));
    let name = outline.name(0);
    let is_story = name.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("story "));
    let start = heading.words.start + if is_story || name.starts_with("Task ") { name.find(' ')? + 1 } else { 0 };
    let label = Label::read_step(file.source, start..heading.words.end, file.scope);
    let id = label.id.filter(|id| !id.is_standard() && (id.is_numbered() || numbering(&name).is_some()))?;
    if is_list_name(file.path) || !(is_story || is_in_folder) {
        return None;
    }
    let id = match folder {
        Some(folder) if !id.is_numbered() => ItemId::local(folder, id.unscoped()),
        _ => id,
    };
    let [id_span, title] = [label.id_span, label.title].map(|span| span.start - file.start..span.end - file.start);
    let item = Item { id_span, title, ..Item::whole(file, LayoutName::Headings, id) };
    item.written(Field::Status).is_some().then_some(item)
}
