//! A file's sections and boxes, and what the headings and labels above a place say of the work there.

use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::backlog::document::LeftOut;
use crate::backlog::fields::{FieldBlock, FieldLine};
use crate::backlog::format::Meaning;
use crate::backlog::label::{Label, numbering};
use crate::backlog::markdown::{Kind, Line, Lines};
use crate::backlog::source::File;
use crate::backlog::summary::{SummaryRow, Table};
use crate::backlog::{Field, lines};
use crate::values::Status;

/// A heading outside quotes and lists.
pub struct Heading {
    pub span: Range<usize>,
    pub level: usize,
    /// Where its words lie in its own text.
    pub words: Range<usize>,
    pub is_underlined: bool,
    /// Whether it is underlined with the `---` that also stands between items.
    pub may_be_text: bool,
    /// The index of the heading that it stands under.
    pub outer: Option<usize>,
    /// What it says of its section, or else what an outer heading does.
    pub said: Option<Said>,
}

#[derive(Clone, Debug)]
pub struct Said {
    pub meaning: Meaning,
    /// Where the heading or label that says so lies in the file.
    pub by: Range<usize>,
    /// The level of a heading that would end its reach.
    pub level: usize,
}

pub struct Checkbox {
    pub words: Range<usize>,
    pub is_ticked: bool,
}

pub struct Outline<'a> {
    pub file: File<'a>,
    pub headings: Vec<Heading>,
    pub boxes: Vec<Checkbox>,
    /// Each line such as `**Done when:**` that has a list under it, and where that list ends.
    labels: Vec<(Range<usize>, usize)>,
    /// The lists whose label has a meaning. None is inside another.
    lists: Vec<(Range<usize>, Said)>,
    pub has_table: bool,
    pub has_list: bool,
}

impl<'a> Outline<'a> {
    pub fn of(file: File<'a>) -> Self {
        let (headings, boxes, labels, lists) = Default::default();
        let mut outline = Outline { file, headings, boxes, labels, lists, has_table: false, has_list: false };
        let (mut paragraph, mut in_conflict) = (None, false);
        // The labels whose lists are still open, each with its depth.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for line in Lines::from(file.source, file.body()) {
            outline.has_table |= line.kind == Kind::Row || (!outline.has_table && line.text.contains(&b'|'));
            if matches!(line.kind, Kind::Row | Kind::Blank) {
                continue;
            }
            outline.has_list |= line.opens_entry();
            // CommonMark counts a label straight under a list into its last entry. Its author does not.
            let depth = if line.start == 0 && is_label(line.text) { 0 } else { line.depth };
            open.retain(|(_, outer)| line.inherited >= *outer && depth > *outer);
            open.iter().for_each(|(label, _)| outline.labels[*label].1 = line.end());
            // Between git's markers, `=======` is git's too.
            in_conflict = if lines::is_conflict_marker(line.text) { line.text[0] == b'<' } else { in_conflict };
            match (line.kind, paragraph, line.task()) {
                (Kind::Heading, ..) if line.is_unmarked() => {
                    let (level, words) = lines::heading(line.content()).unwrap_or_default();
                    outline.add(&line, line.at, level, line.start + words.start..line.start + words.end);
                }
                (Kind::Underline, Some((at, length)), _) if !in_conflict => outline.add_underlined(&line, at, length),
                (.., Some((mark, words))) => {
                    let words = line.at + words.start..line.at + words.end;
                    outline.boxes.push(Checkbox { words, is_ticked: mark.eq_ignore_ascii_case(&b'x') });
                }
                (Kind::Paragraph | Kind::Continuation, ..) if is_label(line.content()) => {
                    open.push((outline.labels.len(), depth));
                    outline.labels.push((line.at + line.start..line.end(), line.end()));
                }
                _ => {}
            }
            if line.kind == Kind::Paragraph {
                paragraph = line.is_unmarked().then_some((line.at, line.text.len()));
            }
        }
        outline
    }

    fn add(&mut self, line: &Line, start: usize, level: usize, words: Range<usize>) {
        let is_underlined = line.kind == Kind::Underline;
        let may_be_text = is_underlined && line.text.trim_ascii() == b"---";
        let outer = self.enclosing(start).find(|index| self.headings[*index].level < level);
        let span = start..line.end();
        self.headings.push(Heading { span, level, words, is_underlined, may_be_text, outer, said: None });
    }

    fn add_underlined(&mut self, line: &Line, at: usize, length: usize) {
        let (text, words) = (&self.file.source[at..line.at], self.file.words(false));
        let is_field = |line| FieldLine::labelled(0, line, words).is_some_and(|line| line.field.is_some());
        if !text.lines().any(|line| is_field(line) || line.starts_with(b"|")) {
            let level = 1 + usize::from(line.text.trim_ascii()[0] == b'-');
            self.add(line, at, level, lines::trimmed(text, 0..length));
        }
    }

    /// Reads what the headings and labels mean. A file of `BL-` items is spared this, and so is a heading that
    /// `is_item` and has none under it, since it speaks for nothing else.
    pub fn interpret(&mut self, is_item: impl Fn(usize) -> bool) {
        let words = self.file.words(false);
        let has_parts = (0..self.headings.len()).any(|index| numbering(&self.name(index)).is_some());
        let finished = if has_parts { self.finished_parts() } else { FxHashMap::default() };
        for index in 0..self.headings.len() {
            let (name, heading) = (self.name(index), &self.headings[index]);
            let outer = heading.outer.and_then(|outer| self.headings[outer].said.clone());
            if is_item(index) && self.headings.get(index + 1).is_none_or(|next| next.level <= heading.level) {
                self.headings[index].said = outer;
                continue;
            }
            let label = Label::read(name.as_bytes(), 0..name.len(), self.file.scope);
            // The tick of `✅ To do` is decoration, and that of `✅ Phase 1` is not.
            let is_ticked = label.tick.is_some_and(|tick| {
                !self.is_title(index) && (tick.start > 0 || numbering(&name[label.words.clone()]).is_some())
            });
            let meaning = words.named(&name).or_else(|| Some(words.marked(&name[label.words.clone()])?.0));
            let meaning = meaning.or((is_ticked || label.is_struck).then_some(Meaning::Done));
            let stated = || words.said_by(&self.status_under(index).filter(|_| !self.is_title(index))?);
            let meaning = meaning.or_else(stated);
            let by = heading.span.start + heading.words.start..heading.span.start + heading.words.end;
            let level = outer.as_ref().map_or(heading.level, |outer| outer.level);
            let (meaning, by) = match numbering(&name).and_then(|part| finished.get(&part)) {
                Some(line) if meaning.is_none() => (Some(Meaning::Done), line.clone()),
                _ => (meaning, by),
            };
            self.headings[index].said = innermost(meaning.map(|meaning| Said { meaning, by, level }), outer);
        }
        for (by, end) in std::mem::take(&mut self.labels) {
            if end > by.end && self.lists.last().is_none_or(|(list, _)| list.end <= by.start) {
                let meaning = words.named(&self.file.source[by.clone()].to_str_lossy());
                let outer = self.said_at(by.start).cloned();
                let level = outer.as_ref().map_or(2, |outer| outer.level);
                let said = meaning.and_then(|meaning| innermost(Some(Said { meaning, by: by.clone(), level }), outer));
                self.lists.extend(said.map(|said| (by.end..end, said)));
            }
        }
    }

    /// The Status line straight under a heading.
    pub fn status_under(&self, index: usize) -> Option<String> {
        let fields = FieldBlock::parse(&self.file.source[self.below(index)], self.file.words(false));
        // An indented Status is that of the bullet above it.
        Some(fields.get(Field::Status).filter(|own| !own.line[0].is_ascii_whitespace())?.value().into_owned())
    }

    /// The parts such as `Phase 2` that a ticked box or a row of a table of phases calls done, and where it does.
    fn finished_parts(&self) -> FxHashMap<(String, String), Range<usize>> {
        let (source, words) = (self.file.source, self.file.words(false));
        let ticked = self.boxes.iter().filter(|each| each.is_ticked);
        let mut named: Vec<_> =
            ticked.map(|each| (numbering(&source[each.words.clone()].to_str_lossy()), each.words.clone())).collect();
        // `Task 1` and `Step 1` start again in each phase, and may be the boxes themselves.
        named.retain(|(part, _)| part.as_ref().is_some_and(|(kind, _)| kind == "phase" || kind == "milestone"));
        for table in Table::all_in(if self.has_table { source } else { b"" }, 0, words) {
            // A tick beside a phase needs no column name, so it is read in any language.
            let column = table.column(Field::Status).unwrap_or(1);
            let is_done = |row: &&SummaryRow| {
                words.status(&table.cell(row.line, column).unwrap_or_default().to_str_lossy()) == Status::Done
            };
            for row in table.rows.iter().filter(is_done) {
                let cell = table.cell(row.line, 0).unwrap_or_default().trim_with(|c| c == '*').to_str_lossy();
                let part =
                    numbering(&format!("{} {cell}", table.columns[0].to_str_lossy())).or_else(|| numbering(&cell));
                named.push((part.filter(|(kind, _)| !kind.is_empty()), row.at..row.at + row.line.len()));
            }
        }
        named.into_iter().filter_map(|(part, line)| Some((part?, line))).collect()
    }

    pub fn name(&self, index: usize) -> std::borrow::Cow<'a, str> {
        let heading = &self.headings[index];
        self.file.source[heading.span.clone()][heading.words.clone()].to_str_lossy()
    }

    /// Whether the heading is the first, and the only one of level 1.
    pub fn is_title(&self, index: usize) -> bool {
        index == 0 && self.headings[0].level == 1 && self.headings[1..].iter().all(|other| other.level > 1)
    }

    /// The indexes of the headings whose sections hold an offset, the innermost first.
    pub fn enclosing(&self, at: usize) -> impl Iterator<Item = usize> {
        let last = self.headings.partition_point(|heading| heading.span.start <= at).checked_sub(1);
        std::iter::successors(last, |index| self.headings[*index].outer)
    }

    pub fn said_at(&self, at: usize) -> Option<&Said> {
        let list = self.lists[..self.lists.partition_point(|(list, _)| list.start <= at)].last();
        let labelled = list.filter(|(list, _)| list.contains(&at)).map(|(_, said)| said);
        labelled.or_else(|| self.headings[self.enclosing(at).next()?].said.as_ref())
    }

    /// Whether an offset is outside templates, legends and lists of criteria.
    pub fn is_work(&self, at: usize) -> bool {
        self.said_at(at).is_none_or(|said| said.meaning != Meaning::NotATask)
    }

    /// Why what stands at an offset is no item, if its section or its label says that.
    pub fn left_out(&self, at: usize) -> Option<LeftOut> {
        let said = self.said_at(at).filter(|said| said.meaning == Meaning::NotATask)?;
        Some(LeftOut { at, why: format!("under \"{}\"", self.quote(said)) })
    }

    pub fn quote(&self, said: &Said) -> String {
        format!(
            "{:.40}",
            self.file.source[said.by.clone()]
                .to_str_lossy()
                .trim_matches(|c: char| "*_:|".contains(c) || c.is_whitespace())
                .split(" |")
                .next()
                .unwrap_or_default()
        )
    }

    /// What stands between a heading and the next.
    pub fn below(&self, index: usize) -> Range<usize> {
        let end = self.headings.get(index + 1).map_or(self.file.source.len(), |next| next.span.start);
        self.headings[index].span.end..end
    }

    /// The same, with the sections under it.
    pub fn section(&self, index: usize) -> Range<usize> {
        let next = self.headings[index + 1..].iter().find(|next| next.level <= self.headings[index].level);
        self.headings[index].span.end..next.map_or(self.file.source.len(), |next| next.span.start)
    }

    pub fn boxes_in(&self, range: Range<usize>) -> &[Checkbox] {
        let [start, end] = [range.start, range.end].map(|at| self.boxes.partition_point(|each| each.words.start < at));
        &self.boxes[start..end]
    }
}

/// Nothing inside a template is work, whatever it says itself.
fn innermost(own: Option<Said>, outer: Option<Said>) -> Option<Said> {
    if outer.as_ref().is_some_and(|outer| outer.meaning == Meaning::NotATask) { outer } else { own.or(outer) }
}

/// A line that ends in a colon or is all bold, and so has no value of its own.
pub fn is_label(content: &[u8]) -> bool {
    let text = content.trim_ascii_end();
    let is_bold = || text.strip_prefix(b"**").is_some_and(|rest| rest.find_byte(b'*') == rest.len().checked_sub(2));
    matches!(text.last(), Some(b':' | b'*' | b'_'))
        && (text.trim_end_with(|c| "*_".contains(c)).ends_with(b":") || is_bold())
}
