//! The reader against pulldown-cmark, on documents made of lines that are easy to mistake for one another.

use std::cell::Cell;
use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::backlog::markdown::{Kind, Lines};
use crate::property;

const CASES: u32 = 20_000;
const MARGINS: [&str; 16] =
    ["", "", "", "", "", " ", "  ", "   ", "    ", "      ", "\t", "> ", "- ", "* ", "1. ", "12) "];
const LINES: [&str; 27] = [
    "",
    "",
    "",
    "",
    "Words",
    "More words",
    "# One",
    "### Three",
    "#hash",
    "```",
    "````",
    "```rust",
    "``` a ` b",
    "~~~",
    "===",
    "---",
    "***",
    "<!--",
    "-->",
    "<!-- whole -->",
    "<div>",
    "<a id=\"x\">",
    "<a id=\"x\"></a>",
    "- [ ] Task",
    "- [x] Task",
    "-",
    "- Entry",
];
/// Whatever is left open is closed, since there the reader departs from CommonMark on purpose.
const CLOSERS: &str = "\n\nEnd\n\n<!--\n-->\n\n";

/// The numbers of the lines that start a heading or a box, with its depth, and of those that are code or raw HTML.
#[derive(Debug, Default, PartialEq, Eq)]
struct Seen {
    headings: BTreeSet<usize>,
    boxes: BTreeSet<(usize, usize)>,
    fenced: BTreeSet<usize>,
    indented: BTreeSet<usize>,
    html: BTreeSet<usize>,
}

fn documents() -> impl Strategy<Value = String> {
    // pulldown-cmark takes a tab before a quote's mark for less than CommonMark does.
    let line = (vec(select(&MARGINS), 1..3), select(&LINES))
        .prop_map(|(margins, line)| (margins.concat() + line).trim_end().replace("\t>", "    >"));
    // Indented code ends a table on GitHub, but not for pulldown-cmark.
    let table = select(&["", "---", "# One", "- [ ] Task"])
        .prop_map(|next| format!("\n| a | b |\n|---|---|\n| c | d |\n{next}"));
    vec(prop_oneof![24 => line, 1 => table], 2..11).prop_map(|lines| lines.join("\n") + CLOSERS)
}

/// Blank lines and bare marks say nothing, and the two differ on which block they count to.
fn has_content(line: &str) -> bool {
    !line.trim_matches([' ', '\t', '>', '\n']).is_empty()
}

fn by_the_reader(text: &str) -> Seen {
    let (mut seen, mut paragraph) = (Seen::default(), 0);
    for (number, line) in
        Lines::of(text.as_bytes()).enumerate().filter(|(_, line)| has_content(&text[line.at..line.end()]))
    {
        paragraph = if line.kind == Kind::Paragraph { number } else { paragraph };
        seen.boxes.extend(line.task().map(|_| (number, line.depth)));
        match line.kind {
            Kind::Heading => seen.headings.insert(number),
            // Words that are underlined are a heading, and their box is only text.
            Kind::Underline => seen.boxes.remove(&(paragraph, line.depth)) | seen.headings.insert(paragraph),
            Kind::Fenced => seen.fenced.insert(number),
            Kind::Indented => seen.indented.insert(number),
            Kind::Comment | Kind::Html => seen.html.insert(number),
            _ => false,
        };
    }
    seen
}

fn by_pulldown(text: &str) -> Seen {
    let (mut seen, mut depth, lines) = (Seen::default(), 0, text.lines().collect::<Vec<_>>());
    let number = |at: usize| text[..at].matches('\n').count();
    for (event, span) in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter() {
        let all = (number(span.start)..=number(span.start + text[span.clone()].trim_end().len().max(1) - 1))
            .filter(|line| has_content(lines[*line]));
        match event {
            Event::Start(Tag::Item) => depth += 1,
            Event::End(pulldown_cmark::TagEnd::Item) => depth -= 1,
            Event::TaskListMarker(_) => seen.boxes.extend([(number(span.end), depth)]),
            Event::Start(Tag::Heading { .. }) => seen.headings.extend([number(span.start)]),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => seen.indented.extend(all),
            Event::Start(Tag::CodeBlock(_)) => seen.fenced.extend(all),
            Event::Start(Tag::HtmlBlock) => seen.html.extend(all),
            _ => {}
        }
    }
    seen.boxes.retain(|(line, _)| !seen.headings.contains(line));
    seen
}

#[test]
fn the_reader_agrees_with_a_commonmark_parser() {
    let [compared, headings, boxes] = [0; 3].map(Cell::new);
    let cases = property::check(CASES, documents(), |text| {
        let expected = by_pulldown(&text);
        if expected.fenced.contains(&(text.lines().count() - 2)) {
            return;
        }
        assert_eq!(by_the_reader(&text), expected, "in:\n{text}");
        compared.update(|count| count + 1);
        headings.update(|count| count + expected.headings.len());
        boxes.update(|count| count + expected.boxes.len());
    }) as usize;
    let [compared, headings, boxes] = [compared, headings, boxes].map(Cell::into_inner);
    assert!(
        compared > cases / 2 && headings.min(boxes) > cases / 7,
        "{compared} documents, {headings} headings, {boxes} boxes"
    );
}

#[test]
fn deep_and_unclosed_blocks_are_read_in_one_pass() {
    let text =
        ["- ".repeat(50_000), "\n".repeat(50_000), "``` x\n<!--\n<pre>\n".repeat(50_000), "# Last\n".into()].concat();
    assert_eq!(Lines::of(text.as_bytes()).last().map(|line| line.kind), Some(Kind::Heading));
}
