//! Merging text line by line as git does, but for two things: padding never conflicts, and the lines of a task list
//! merge one by one.

use std::borrow::Cow;
use std::ops::Range;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::{Merged, Side, Sides};
use crate::backlog::{lines, markdown, table};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Prose,
    Task,
    /// An indented line below a task.
    TaskDetail,
}

#[derive(Clone)]
struct Line<'a> {
    text: &'a [u8],
    /// The line without its padding.
    key: Cow<'a, [u8]>,
    kind: Kind,
}

fn read(text: &[u8]) -> Vec<Line<'_>> {
    let mut structural = markdown::structural(text).map(|(at, _)| at).peekable();
    let mut kind = Kind::Prose;
    let line = |(at, text)| {
        if structural.next_if_eq(&at).is_none() {
            return Line { text, key: lines::without_end(text).into(), kind: Kind::Prose };
        }
        kind = match kind {
            _ if lines::task_text(text).is_some() => Kind::Task,
            Kind::Task | Kind::TaskDetail if text.starts_with(b" ") && !lines::is_blank(text) => Kind::TaskDetail,
            _ => Kind::Prose,
        };
        Line { text, key: without_padding(text), kind }
    };
    lines::with_offsets(text).map(line).collect()
}

fn without_padding(line: &[u8]) -> Cow<'_, [u8]> {
    let cells = || table::cells(line).into_iter().map(|cell| line[cell].trim_ascii());
    if table::is_delimiter(line) {
        let alignment = |cell: &[u8]| [b'|', u8::from(cell.starts_with(b":")), u8::from(cell.ends_with(b":"))];
        cells().flat_map(alignment).collect::<Vec<u8>>().into()
    } else if line.trim_ascii_start().starts_with(b"|") {
        bstr::concat(cells().flat_map(|cell| [b"|", cell])).into()
    } else if let Some(at) = lines::task_text(line).and_then(|_| line.find_byte(b'[')) {
        [&line[..at + 2].to_ascii_lowercase(), line[at + 2..].trim_ascii_end()].concat().into()
    } else {
        line.trim_ascii_end().into()
    }
}

/// Whether two texts differ in nothing but padding.
pub fn is_same(one: &[u8], other: &[u8]) -> bool {
    one == other || keys(&read(one)) == keys(&read(other))
}

fn keys<'l>(lines: &'l [Line]) -> Vec<&'l [u8]> {
    lines.iter().map(|line| &*line.key).collect()
}

fn text(lines: &[Line]) -> Vec<u8> {
    bstr::concat(lines.iter().map(|line| line.text))
}

pub fn merge(texts: Sides<&[u8]>) -> Merged {
    if let Some(text) = texts.resolved() {
        return Merged::clean(text);
    }
    let mut lines = texts.map(read);
    share_ticks(&mut lines);
    let lines = lines.as_deref();
    let mut hunks: Vec<Hunk> = Side::BOTH.into_iter().flat_map(|side| hunks(lines, side)).collect();
    hunks.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));
    let (mut out, mut done, mut rest) = (Merged::default(), Sides::<usize>::default(), &hunks[..]);
    loop {
        let start = rest.first().map_or(lines.base.len(), |hunk| hunk.old.start);
        let unchanged = start - done.base;
        push_alike(lines.zip(done).map(|(lines, done)| &lines[done..done + unchanged]), &mut out);
        let (group @ [_, ..], later) = rest.split_at(clashing(rest)) else { return out };
        let from = done.map(|done| done + unchanged);
        let covered = group.iter().map(|hunk| hunk.old.end).max().unwrap_or(start) - start;
        done = from.map(|from| from + covered);
        for hunk in group {
            done[hunk.side] = done[hunk.side] + hunk.new_length - hunk.old.len();
        }
        push_region(lines.zip(from.zip(done)).map(|(lines, (from, to))| &lines[from..to]), &mut out);
        rest = later;
    }
}

/// Gives a task that all three versions have its merged box in each, so that a tick follows a task that moved.
fn share_ticks(lines: &mut Sides<Vec<Line>>) {
    let mut tasks: FxHashMap<&[u8], [Vec<usize>; 3]> = FxHashMap::default();
    for (version, lines) in lines.as_ref().all().into_iter().enumerate() {
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.kind == Kind::Task) {
            tasks.entry(lines::task_text(line.text).unwrap_or_default()).or_default()[version].push(index);
        }
    }
    for [base, ours, theirs] in tasks.into_values().filter(|[a, b, c]| a.len() == b.len() && b.len() == c.len()) {
        for ((base, ours), theirs) in base.into_iter().zip(ours).zip(theirs) {
            let mut task = lines.as_mut().zip(Sides { base, ours, theirs }).map(|(lines, index)| &mut lines[index]);
            if let Some(side) = task.as_ref().map(|line| &line.key).only_changer() {
                *task.base = task[side].clone();
                *task[side.other()] = task[side].clone();
            }
        }
    }
}

/// Lines of the base that one side replaced.
struct Hunk {
    side: Side,
    old: Range<usize>,
    new_length: usize,
    is_tasks: bool,
}

fn hunks(lines: Sides<&[Line]>, side: Side) -> Vec<Hunk> {
    let (diff, mut hunks) = (capture_diff_slices(Algorithm::Myers, &keys(lines.base), &keys(lines[side])), Vec::new());
    for (_, old, new) in diff.iter().map(DiffOp::as_tag_tuple).filter(|(tag, ..)| *tag != DiffTag::Equal) {
        let mut both = lines.base[old.clone()].iter().chain(&lines[side][new.clone()]);
        let is_tasks = both.all(|line| line.kind != Kind::Prose);
        if is_tasks && (new.is_empty() || new.len() == old.len()) {
            hunks.extend(old.map(|at| Hunk { side, old: at..at + 1, new_length: new.len().min(1), is_tasks }));
        } else {
            hunks.push(Hunk { side, old, new_length: new.len(), is_tasks });
        }
    }
    hunks
}

/// How many of the first hunks must be decided together. For git, changes clash even where they only touch.
fn clashing(hunks: &[Hunk]) -> usize {
    let Some(mut furthest) = hunks.first() else { return 0 };
    let joins = |hunk| {
        let Hunk { old, is_tasks, .. }: &Hunk = hunk;
        let touches = old.start == furthest.old.end && (*old == furthest.old || !(*is_tasks || furthest.is_tasks));
        let clashes = old.start < furthest.old.end || touches;
        if old.end > furthest.old.end {
            furthest = hunk;
        }
        clashes
    };
    1 + hunks[1..].iter().map(joins).take_while(|clashes| *clashes).count()
}

/// Lines that every version has, perhaps padded in its own way.
fn push_alike(lines: Sides<&[Line]>, out: &mut Merged) {
    for index in 0..lines.ours.len() {
        out.push(lines.map(|lines| lines.get(index)).or_default(|line| line.text).either());
    }
}

fn push_region(mut lines: Sides<&[Line]>, out: &mut Merged) {
    if let Some(side) = lines.map(keys).only_changer() {
        return out.push(&text(lines[side]));
    }
    let is_alike = |(ours, theirs): &(&Line, &Line)| ours.key == theirs.key;
    let first = lines.ours.iter().zip(lines.theirs).take_while(is_alike).count();
    push_alike(Sides { base: &[], ours: &lines.ours[..first], theirs: &lines.theirs[..first] }, out);
    (lines.ours, lines.theirs) = (&lines.ours[first..], &lines.theirs[first..]);
    let last = lines.ours.iter().rev().zip(lines.theirs.iter().rev()).take_while(is_alike).count();
    let [ours, theirs] = [lines.ours, lines.theirs].map(|lines| lines.split_at(lines.len() - last));
    let differing = Sides { base: lines.base, ours: ours.0, theirs: theirs.0 };
    if !ours.0.is_empty() || !theirs.0.is_empty() {
        out.append(added_tasks(differing).map_or_else(|| Merged::conflict(differing.map(text)), Merged::clean));
    }
    push_alike(Sides { base: &[], ours: ours.1, theirs: theirs.1 }, out);
}

/// Where both sides added lines in one place: the tasks of both, and then the prose of one.
fn added_tasks<'a>(lines: Sides<&[Line<'a>]>) -> Option<Vec<u8>> {
    let parts = lines.map(|lines| {
        let starts_with_task = lines.first().is_some_and(|line| line.kind == Kind::Task);
        lines.split_at(lines.iter().take_while(|line| starts_with_task && line.kind != Kind::Prose).count())
    });
    let (tasks, prose) = (parts.map(|(tasks, _)| tasks), parts.map(|(_, prose)| prose));
    let is_one_prose = prose.ours.is_empty() || prose.theirs.is_empty();
    if !lines.base.is_empty() || !is_one_prose || (tasks.ours.is_empty() && tasks.theirs.is_empty()) {
        return None;
    }
    let last = Side::with_greatest(|side| tasks[side].iter().map(|line| line.text).collect::<Vec<_>>());
    let entries = |side: Side| tasks[side].chunk_by(|_, next| next.kind != Kind::Task);
    let name = |entry: &[Line<'a>]| lines::task_text(entry[0].text);
    let names: FxHashSet<_> = entries(last.other()).map(name).collect();
    let known: FxHashSet<_> = entries(last.other()).map(keys).collect();
    let further: Vec<&[Line]> = entries(last).filter(|entry| !known.contains(&keys(entry))).collect();
    let is_disputed = further.iter().any(|entry| names.contains(&name(entry)));
    let all = [tasks[last.other()]].into_iter().chain(further).chain(prose.both());
    (!is_disputed).then(|| all.flat_map(text).collect())
}
