//! The reader against pulldown-cmark, on documents made of lines that are easy to mistake for one another.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::backlog::markdown::{Kind, Lines};

const ROUNDS: u64 = 20_000;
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

fn document(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut line = |_| {
        let margins: String = (0..rng.usize(1..3)).map(|_| rng.choice(MARGINS).unwrap()).collect();
        match rng.u8(0..25) {
            // Indented code ends a table on GitHub, but not for pulldown-cmark.
            0 => format!(
                "\n| a | b |\n|---|---|\n| c | d |\n{}",
                rng.choice(["", "---", "# One", "- [ ] Task"]).unwrap()
            ),
            // pulldown-cmark also takes a tab before a quote's mark for less than CommonMark does.
            _ => (margins + rng.choice(LINES).unwrap()).trim_end().replace("\t>", "    >"),
        }
    };
    (0..2 + seed % 9).map(&mut line).collect::<Vec<_>>().join("\n") + CLOSERS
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
    let (mut compared, mut headings, mut boxes) = (0, 0, 0);
    for text in (0..ROUNDS).map(document) {
        let expected = by_pulldown(&text);
        if expected.fenced.contains(&(text.lines().count() - 2)) {
            continue;
        }
        assert_eq!(by_the_reader(&text), expected, "in:\n{text}");
        (compared, headings, boxes) = (compared + 1, headings + expected.headings.len(), boxes + expected.boxes.len());
    }
    assert!(
        compared > ROUNDS / 2 && headings > 3000 && boxes > 3000,
        "{compared} documents, {headings} headings, {boxes} boxes"
    );
}

#[test]
fn deep_and_unclosed_blocks_are_read_in_one_pass() {
    let text =
        ["- ".repeat(50_000), "\n".repeat(50_000), "``` x\n<!--\n<pre>\n".repeat(50_000), "# Last\n".into()].concat();
    assert_eq!(Lines::of(text.as_bytes()).last().map(|line| line.kind), Some(Kind::Heading));
}
