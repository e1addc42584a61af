//! What looks like an item and is none, and what to tell of a backlog file that has such a thing, or no item at all.

use bstr::ByteSlice;
use derive_more::Display;

use super::lookup::looks_like_an_id;
use super::{BacklogFile, Document, Field, Kind, Label, Line, Lines, Table, is_archive, lines, plain_words};
use crate::values::ItemId;
use crate::values::text::{count, has_stem};

#[derive(Debug, Display)]
#[display("{message}. {mend}")]
pub struct Unread {
    pub message: String,
    /// The smallest edit or setting that would do.
    pub mend: String,
}

impl BacklogFile {
    /// `None` for an archive that is merely empty so far, and for the README in a folder of items.
    pub fn unread(&self) -> Option<Unread> {
        let place = |at: usize| format!("{}:{}", self.path, self.line_at(at));
        let (message, mend) = if let Some((at, id)) = in_html(&self.source).next() {
            let message = format!("{}: {id} is no item, because the HTML above its heading runs on over it", place(at));
            (message, "Put a blank line above the heading.")
        } else if let Some(at) = unspaced(&self.source) {
            let message = format!("{}: this is no task, because a no-break space follows its bullet", place(at));
            (message, "Type an ordinary space there.")
        } else if self.count() == 0 {
            let (seen, mend) = why_empty(&self.document().ok()?)?;
            (format!("no item was found in {}: {seen}", self.path), mend)
        } else {
            return None;
        };
        Some(Unread { message, mend: mend.to_owned() })
    }

    /// The IDs that its summary tables list, since an item may have no more than its row, and those that HTML hides.
    pub fn listed_ids(&self) -> Vec<ItemId> {
        let document = self.source.contains(&b'|').then(|| self.document().ok()).flatten();
        let rows = document.iter().flat_map(Document::summaries).flat_map(|table| table.rows);
        rows.map(|row| row.id()).chain(in_html(&self.source).map(|(_, id)| id)).collect()
    }

    /// The line of a box that has this title and is no item, such as one under "Done when" or in a story.
    pub fn line_of_other_box(&self, title: &str) -> Option<usize> {
        let words = plain_words(title);
        let has_title = |line: &Line| {
            let Some((_, own)) = line.task() else { return false };
            let below = self.source[line.at + Label::read(line.text, own, "").title.start..].lines();
            let first = |lines| plain_words(&bstr::join(" ", below.clone().take(lines)).to_str_lossy());
            // A title may be wrapped.
            words.starts_with(&first(1)) && first(8).starts_with(&words)
        };
        let is_item = |line: &Line| self.items().any(|item| item.at == line.at);
        Lines::of(&self.source).find(|line| has_title(line) && !is_item(line)).map(|line| self.line_at(line.at))
    }
}

/// What a file has in place of items, and how to mend that.
fn why_empty(document: &Document) -> Option<(String, &'static str)> {
    let (path, file) = (document.file.path, document.file);
    let lines: Vec<_> = Lines::from(file.source, file.body()).collect();
    let has_boxes = lines.iter().any(|line| line.task().is_some());
    let entries = lines.iter().filter(|line| line.opens_entry()).count();
    let headings = lines.iter().filter(|line| matches!(line.kind, Kind::Heading | Kind::Underline)).count();
    let lists_items = |table: &Table| table.rows.iter().any(|row| table.is_summary() || looks_like_an_id(&row.id()));
    let table = file.tables().into_iter().find(lists_items);
    Some(match table {
        _ if file.format.layout_of(path).is_some() => (
            format!("the settings give it the layout `{}`", document.layout().as_str()),
            "Correct `[layouts]` in .backlock.toml.",
        ),
        _ if has_stem(path, &["README"]) => return None,
        None if is_archive(path) && !has_boxes => return None,
        _ if is_archive(path) => (
            "only headings are items in a file of this name".into(),
            "Give each a heading such as `### BL-0001 — Title`.",
        ),
        Some(table) if table.column(Field::Status).is_none() => (
            "its table has no Status column".into(),
            "Add one, or name yours in .backlock.toml: `status = [\"Stage\"]` under `[fields]`.",
        ),
        Some(_) => ("no row of its table starts with an ID".into(), "Put an ID such as `T-01` in each first cell."),
        None if file.body() > file.start => ("its front matter has no `id`".into(), "Add a key such as `id: T-01`."),
        None if entries > 0 => {
            (format!("its list has {} and no box", count(entries, "line")), "Put `[ ]` after the bullet of each task.")
        }
        None if headings > 1 => (
            format!("none of its {headings} headings has an ID or a Status line"),
            "Start each task's heading with an ID, as in `## T-01 - Title`, or put `Status: ready` under it.",
        ),
        None => (
            "it has no list, table or heading of tasks".into(),
            "Add a line `- [ ] Title`, or run `backlock new TITLE`.",
        ),
    })
}

/// The headings with an ID that stand straight under a tag such as `</details>`, where GitHub shows them as plain text.
fn in_html(source: &[u8]) -> impl Iterator<Item = (usize, ItemId)> {
    let has_tags = source.starts_with(b"<") || source.contains_str("\n<");
    let lines = Lines::of(if has_tags { source } else { b"" }).filter(|line| line.kind == Kind::Html);
    lines.filter_map(|line| Some((line.at, ItemId::leading(&line.text[lines::heading(line.text)?.1])?.0)))
}

/// The first box that a no-break space parts from its bullet, as pasting leaves it. GitHub shows it as plain text.
fn unspaced(source: &[u8]) -> Option<usize> {
    const GAP: &str = "\u{a0}[";
    let has_box = |line: &Line| {
        let Some((bullet, after)) = line.content().split_once_str(GAP) else { return false };
        matches!(bullet.trim_start_with(|c| c.is_ascii_digit()), [b'-' | b'*' | b'+' | b'.' | b')'])
            && after.chars().nth(1) == Some(']')
    };
    source.find(GAP)?;
    Lines::of(source).find(|line| !line.is_hidden() && has_box(line)).map(|line| line.at)
}
