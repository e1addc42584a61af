//! A file's sections and boxes, and what the headings and labels above a place say of the work there.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::backlog::label::PlanPart;
use crate::backlog::{
    Field, FieldBlock, FieldLine, File, Kind, Label, LeftOut, Line, Lines, Meaning, Table, lines, numbering,
};
use crate::values::Status;

/// A heading outside quotes and lists.
pub struct Heading {
    pub span: Range<usize>,
    pub level: usize,
    /// Where its words lie in the file.
    pub words: Range<usize>,
    pub is_underlined: bool,
    /// Whether it is underlined with the `---` that also stands between items.
    pub may_be_text: bool,
    /// The index of the heading that it stands under.
    pub outer: Option<usize>,
    /// The part of a plan that it heads, such as `Phase 2`.
    pub part: Option<PlanPart>,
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
    pub tables: Vec<Table<'a>>,
    has_pipe: bool,
    pub has_list: bool,
}

impl<'a> Outline<'a> {
    pub fn of(file: File<'a>) -> Self {
        let (headings, boxes, labels, lists, tables) = Default::default();
        let mut outline = Outline { file, headings, boxes, labels, lists, tables, has_pipe: false, has_list: false };
        let (mut paragraph, mut in_conflict) = (None, false);
        // The labels whose lists are still open, each with its depth.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for line in Lines::from(file.source, file.body()) {
            outline.has_pipe = outline.has_pipe || line.text.contains(&b'|');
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
                    let start = line.at + line.start;
                    outline.add(&line, line.at, level, start + words.start..start + words.end);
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
        self.headings.push(Heading { span, level, words, is_underlined, may_be_text, outer, part: None, said: None });
    }

    fn add_underlined(&mut self, line: &Line, at: usize, length: usize) {
        let (text, words) = (&self.file.source[at..line.at], self.file.words(false));
        let is_field = |line| FieldLine::labelled(0, line, words).is_some_and(|line| line.field.is_some());
        if !text.lines().any(|line| is_field(line) || line.starts_with(b"|")) {
            let level = 1 + usize::from(line.text.trim_ascii()[0] == b'-');
            self.add(line, at, level, lines::trimmed(self.file.source, at..at + length));
        }
    }

    /// Reads the tables, and what the headings and labels mean. A file of `BL-` items is spared this, and so is a
    /// heading that `is_item` and has none under it, since it speaks for nothing else.
    pub fn interpret(&mut self, is_item: impl Fn(usize) -> bool) {
        if self.has_pipe {
            self.tables = self.file.tables();
        }
        for index in 0..self.headings.len() {
            self.headings[index].part = numbering(&self.name(index));
        }
        let has_parts = self.headings.iter().any(|heading| heading.part.is_some());
        let finished = if has_parts { self.finished_parts() } else { FxHashMap::default() };
        for index in 0..self.headings.len() {
            let heading = &self.headings[index];
            let by_name = || Some((self.meaning_of(index)?, heading.words.clone()));
            let by_summary = || Some((Meaning::Done, finished.get(heading.part.as_ref()?)?.clone()));
            let is_spared =
                is_item(index) && self.headings.get(index + 1).is_none_or(|next| next.level <= heading.level);
            let own = if is_spared { None } else { by_name().or_else(by_summary) };
            self.headings[index].said = innermost(own, heading.level, self.said_around(heading));
        }
        for (label, end) in std::mem::take(&mut self.labels) {
            if end > label.end
                && self.lists.last().is_none_or(|(list, _)| list.end <= label.start)
                && let Some(meaning) = self.file.words(false).named(&self.text(&label))
            {
                let said = innermost(Some((meaning, label.clone())), 2, self.said_at(label.start));
                self.lists.extend(said.map(|said| (label.end..end, said)));
            }
        }
    }

    /// What a heading's own words or Status say.
    fn meaning_of(&self, index: usize) -> Option<Meaning> {
        let (name, words, is_title) = (self.name(index), self.file.words(false), self.is_title(index));
        let label = Label::read(name.as_bytes(), 0..name.len(), self.file.scope);
        let bare = &name[label.words];
        // The tick of `✅ To do` is decoration, and that of `✅ Phase 1` is not.
        let is_ticked = !is_title && label.tick.is_some_and(|tick| tick.start > 0 || numbering(bare).is_some());
        let meaning = words.named(&name).or_else(|| Some(words.marked(bare)?.0));
        let meaning = meaning.or((is_ticked || label.is_struck).then_some(Meaning::Done));
        if is_title { meaning } else { meaning.or_else(|| words.said_by(&self.status_under(index)?)) }
    }

    /// The Status line straight under a heading.
    pub fn status_under(&self, index: usize) -> Option<String> {
        let fields = FieldBlock::parse(&self.file.source[self.below(index)], self.file.words(false));
        // An indented Status is that of the bullet above it.
        Some(fields.get(Field::Status).filter(|own| !own.line[0].is_ascii_whitespace())?.value().into_owned())
    }

    /// The parts such as `Phase 2` that a ticked box or a row of a table of phases calls done, and where it does.
    fn finished_parts(&self) -> FxHashMap<PlanPart, Range<usize>> {
        let mut parts = FxHashMap::default();
        for words in self.boxes.iter().filter(|each| each.is_ticked).map(|each| &each.words) {
            // `Task 1` and `Step 1` start again in each phase, and may be the boxes themselves.
            let part = numbering(&self.text(words)).filter(|part| part.kind == "phase" || part.kind == "milestone");
            parts.extend(part.map(|part| (part, words.clone())));
        }
        for (table, row) in self.tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
            let cell = |column| table.cell(row.line, column).unwrap_or_default().to_str_lossy();
            // A tick beside a phase needs no column name, so it is read in any language.
            if self.file.words(false).status(&cell(table.column(Field::Status).unwrap_or(1))) == Status::Done {
                let first = cell(0).trim_matches('*').to_owned();
                let part = numbering(&format!("{} {first}", table.columns[0].as_bstr())).or_else(|| numbering(&first));
                parts.extend(part.filter(|part| !part.kind.is_empty()).map(|part| (part, row.span())));
            }
        }
        parts
    }

    fn text(&self, span: &Range<usize>) -> Cow<'a, str> {
        self.file.source[span.clone()].to_str_lossy()
    }

    pub fn name(&self, index: usize) -> Cow<'a, str> {
        self.text(&self.headings[index].words)
    }

    /// Whether the heading is the first, and the only one of level 1.
    pub fn is_title(&self, index: usize) -> bool {
        index == 0 && self.headings.iter().rposition(|heading| heading.level == 1) == Some(0)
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

    pub fn said_around(&self, heading: &Heading) -> Option<&Said> {
        self.headings[heading.outer?].said.as_ref()
    }

    /// Whether an offset is outside templates, legends and lists of criteria.
    pub fn is_work(&self, at: usize) -> bool {
        self.said_at(at).is_none_or(|said| said.meaning != Meaning::NotATask)
    }

    /// Why what stands at an offset is no item, if its section or its label says that.
    pub fn left_out(&self, at: usize) -> Option<LeftOut> {
        let said = self.said_at(at).filter(|said| said.meaning == Meaning::NotATask)?;
        Some(LeftOut { at, why: format!("under {}", self.quote(said)) })
    }

    pub fn quote(&self, said: &Said) -> String {
        let text = self.text(&said.by);
        let words = text.trim_matches(|c: char| "*_:|".contains(c) || c.is_whitespace());
        format!("\"{:.40}\"", words.split(" |").next().unwrap_or_default())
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

    /// The boxes in a range that stand for work.
    pub fn tasks_in(&self, range: Range<usize>) -> impl Iterator<Item = &Checkbox> {
        self.boxes_in(range).iter().filter(|each| self.is_work(each.words.start))
    }

    pub fn boxes_in(&self, range: Range<usize>) -> &[Checkbox] {
        let [start, end] = [range.start, range.end].map(|at| self.boxes.partition_point(|each| each.words.start < at));
        &self.boxes[start..end]
    }
}

/// What holds at a heading or label of this level. Nothing inside a template is work, whatever it says itself.
fn innermost(own: Option<(Meaning, Range<usize>)>, level: usize, outer: Option<&Said>) -> Option<Said> {
    match own {
        Some((meaning, by)) if outer.is_none_or(|outer| outer.meaning != Meaning::NotATask) => {
            Some(Said { meaning, by, level: outer.map_or(level, |outer| outer.level) })
        }
        _ => outer.cloned(),
    }
}

/// A line that ends in a colon or is all bold, and so has no value of its own.
pub fn is_label(content: &[u8]) -> bool {
    let text = content.trim_ascii_end();
    let is_bold = || text.strip_prefix(b"**").is_some_and(|rest| rest.find_byte(b'*') == rest.len().checked_sub(2));
    matches!(text.last(), Some(b':' | b'*' | b'_'))
        && (text.trim_end_with(|c| "*_".contains(c)).ends_with(b":") || is_bold())
}
