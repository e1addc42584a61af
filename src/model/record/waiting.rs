//! A change that waits in the ledger for `sync` to write it into a backlog file. Each is a file of its own.

use std::fmt;

use camino::{Utf8Component, Utf8PathBuf};

use super::item::Lines;
use crate::backlog::{Draft, NOTE_LABELS};
use crate::model::identity::Name;
use crate::values::text::one_line;
use crate::values::{Holder, Id, ItemId, Time, parse_id};

#[derive(Clone, Debug)]
pub struct Waiting {
    /// The item's name at the time.
    pub name: Name,
    /// Who made it, unless an earlier release did.
    pub by: Option<Holder>,
    pub at: Time,
    /// The trunk as the writer saw it. Whatever the trunk does after that commit is newer.
    pub trunk: Option<Id>,
    pub edit: Edit,
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// A new item for a list, in which `twins` items had its title already.
    Item {
        draft: Draft,
        twins: usize,
    },
    /// A new item that is a whole file.
    File {
        text: String,
    },
    Field(FieldEdit),
    Note {
        label: &'static str,
        text: String,
    },
}

#[derive(Clone, Debug, Default)]
pub struct FieldEdit {
    pub name: String,
    pub value: String,
    /// The trunk's value. `None` if the trunk lacked the item.
    pub was: Option<String>,
    /// The values that waited before this one.
    pub replaced: Vec<String>,
    /// Those that a sync had written by then, and that may yet reach the trunk.
    pub expected: Vec<String>,
}

impl Waiting {
    pub fn is_filing(&self) -> bool {
        matches!(self.edit, Edit::Item { .. } | Edit::File { .. })
    }

    /// What it would write, in one line.
    pub fn summary(&self) -> String {
        one_line(&match &self.edit {
            Edit::Item { draft, .. } if draft.body.is_empty() => draft.title.clone(),
            Edit::Item { draft, .. } => format!("{}: {}", draft.title, draft.body),
            Edit::File { text } => text.clone(),
            Edit::Field(edit) => format!("{}: {}", edit.name, edit.value),
            Edit::Note { label, text } => format!("{label}: {text}"),
        })
    }

    /// `None` for what this version cannot read, which then stays as it is.
    pub fn parse(text: &str) -> Option<Self> {
        let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
        let mut lines = Lines::of(head);
        let all = |lines: &mut Lines, name| lines.take_all(name).into_iter().map(one_line).collect::<Vec<_>>();
        let edit = match lines.take("Change")? {
            "item" => Edit::Item {
                twins: lines.take("Twins").and_then(|number| number.parse().ok()).unwrap_or(0),
                draft: Draft {
                    title: lines.text("Typed")?,
                    status: lines.text("Status"),
                    priority: lines.text("Priority"),
                    effort: lines.text("Effort"),
                    deps: all(&mut lines, "Dep").iter().map(|id| ItemId::new(id)).collect(),
                    body: body.to_owned(),
                },
            },
            "file" => Edit::File { text: body.to_owned() },
            "field" => Edit::Field(FieldEdit {
                name: lines.text("Field")?,
                value: lines.text("Value")?,
                was: lines.text("Was"),
                replaced: all(&mut lines, "Replaced"),
                expected: all(&mut lines, "Expected"),
            }),
            "note" => {
                let label = lines.take("Label")?;
                Edit::Note { label: NOTE_LABELS.into_iter().find(|known| *known == label)?, text: lines.text("Text")? }
            }
            _ => return None,
        };
        let file = Utf8PathBuf::from(lines.take("File")?);
        let is_plain = |part| matches!(part, Utf8Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        file.components().all(is_plain).then_some(Waiting {
            name: Name { id: ItemId::new(lines.take("Item")?), title: lines.text("Title")?, file },
            by: lines.take("By").map(Holder::as_typed),
            at: lines.time("At")?,
            trunk: lines.take("Trunk").and_then(parse_id),
            edit,
        })
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut lines = vec![("Item", self.name.id.to_string()), ("Title", self.name.title.clone())];
        lines.extend([("File", self.name.file.to_string()), ("At", self.at.rfc3339())]);
        lines.extend(self.by.iter().map(|by| ("By", by.to_string())));
        lines.extend(self.trunk.map(|trunk| ("Trunk", trunk.to_string())));
        let body = match &self.edit {
            Edit::Item { draft, twins } => {
                lines.extend([("Change", "item".to_owned()), ("Typed", draft.title.clone())]);
                let given = [("Status", &draft.status), ("Priority", &draft.priority), ("Effort", &draft.effort)];
                lines.extend(given.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))));
                lines.extend(draft.deps.iter().map(|id| ("Dep", id.to_string())));
                lines.extend((*twins > 0).then(|| ("Twins", twins.to_string())));
                draft.body.as_str()
            }
            Edit::File { text } => {
                lines.push(("Change", "file".to_owned()));
                text
            }
            Edit::Field(FieldEdit { name, value, was, replaced, expected }) => {
                lines.extend([("Change", "field".to_owned()), ("Field", name.clone()), ("Value", value.clone())]);
                lines.extend(was.iter().map(|value| ("Was", value.clone())));
                lines.extend(replaced.iter().map(|value| ("Replaced", value.clone())));
                lines.extend(expected.iter().map(|value| ("Expected", value.clone())));
                ""
            }
            Edit::Note { label, text } => {
                lines.extend([("Change", "note".to_owned()), ("Label", (*label).to_owned()), ("Text", text.clone())]);
                ""
            }
        };
        lines.iter().try_for_each(|(name, value)| writeln!(out, "{name}: {}", one_line(value)))?;
        if body.is_empty() { Ok(()) } else { write!(out, "\n{body}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "Item: BL-0004\nTitle: Export\nFile: docs/BACKLOG.md\nAt: 2026-04-18T15:00:00Z\n";

    #[test]
    fn each_kind_reads_back_and_a_body_forges_no_line() {
        for rest in [
            "Change: item\nTyped: Export\nStatus: ready\nDep: BL-0001\nDep: BL-0002\nTwins: 1\n\nPriority: P0\n\n  more\n",
            "Change: file\n\n---\nid: BL-4\n---\n",
            "Change: field\nField: Owner\nValue: ann\nWas: \nReplaced: ben\nExpected: ben\n",
            "Change: note\nLabel: Blocker\nText: needs: a key\n",
        ] {
            let text = format!("{HEAD}{rest}");
            assert_eq!(Waiting::parse(&text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn no_change_names_a_file_outside_the_working_tree() {
        for folder in ["..", "/etc", ".git"] {
            assert!(Waiting::parse(&format!("{}Change: file\n\ntext", HEAD.replace("docs", folder))).is_none());
        }
    }
}
