//! The body of a new item. It keeps its Markdown, unless that would become part of the backlog's structure.

use bstr::ByteSlice;

use super::{BacklogFile, Content, Document, Edits, Entry, Filed, Item, Line, Lines, lines, markdown};

/// The file with `body` added to the item at this offset. `None` if no way of writing it reads back.
pub fn with_body(document: &Document, at: usize, body: &str) -> Option<Filed> {
    let item = document.items().find(|item| item.at == at)?;
    let typed = lines_of(body);
    let source = typed.join("\n");
    // As few lines as will do are escaped.
    let ways: [fn(&Line) -> bool; 4] = [
        |_| false,
        |line| !line.is_hidden() && (line.task().is_some() || lines::heading(line.content()).is_some()),
        |line| !line.is_hidden(),
        |_| true,
    ];
    let written = |is_escaped: fn(&Line) -> bool| -> Vec<String> {
        let lines = Lines::of(source.as_bytes()).zip(&typed);
        lines.map(|(line, text)| if is_escaped(&line) { escaped(text) } else { text.clone() }).collect()
    };
    ways.into_iter().map(written).filter(|lines| is_closed(lines)).find_map(|lines| {
        let mut edits = Edits::default();
        item.layout.syntax().add_body(item, &lines, document.source, &mut edits);
        let text = edits.apply(document.source);
        let after = Document::parse(&text, document.file.path, document.file.format).ok()?;
        let last = lines.last()?.trim();
        let has_all = |new: &Item| {
            new.annex().next().is_some()
                || (new.is_file() && new.text.contains_str(last))
                || new.text.trim_ascii_end().ends_with_str(last)
        };
        let is_text = document.items().map(meaning).eq(after.items().map(meaning))
            && after.items().any(|new| new.at == at && has_all(new));
        is_text.then(|| document.filed(text.clone()))
    })
}

/// Whether the item has any line of `body`, however that was written. One that has been edited since still does.
pub fn has_body(file: &BacklogFile, item: &Item, body: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
    let Content { body: below, notes, .. } = Content::of(file, item);
    let own = letters(&format!("{}\n{below}\n{}", item.text.to_str_lossy(), notes.join("\n")));
    let mut wanted = body.lines().map(letters).filter(|line| !line.is_empty()).peekable();
    wanted.peek().is_none() || wanted.any(|line| own.contains(&line))
}

/// Without control characters, and without blank lines at either end.
fn lines_of(body: &str) -> Vec<String> {
    let clean = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', " ").trim_end().to_owned();
    let mut lines: Vec<String> = body.lines().map(clean).skip_while(String::is_empty).collect();
    while lines.pop_if(|line| line.is_empty()).is_some() {}
    lines
}

/// All that the board reads from an item, but for a question that the body may well ask.
fn meaning(item: &Item) -> impl PartialEq + use<> {
    let Entry { id, title, unit, priority, effort, deps, .. } = Entry::of(item);
    (id, title, unit, priority, effort, deps)
}

/// Whether the lines leave no fence or comment open for a later item to close, and pass for no merge conflict.
fn is_closed(lines: &[String]) -> bool {
    let text = lines.join("\n") + "\n\n";
    let (ticks, tildes) = ("`".repeat(64), "~".repeat(64));
    let probed =
        format!("{text}probe\n\n{ticks}\n{ticks}\n{tildes}\n{tildes}\n--> </pre></script></style></textarea>\n");
    markdown::structural(probed.as_bytes()).any(|(at, _)| at == text.len())
        && !lines.iter().any(|line| lines::is_conflict_marker(line.as_bytes()))
}

/// A line that shows the same characters, and means nothing in Markdown or as a field.
fn escaped(line: &str) -> String {
    let words = line.trim_start();
    let (mut result, mut is_leading) = (line[..line.len() - words.len()].to_owned(), true);
    for c in words.chars() {
        if c.is_ascii_punctuation() && (is_leading || "\\:|<>@".contains(c)) {
            result.push('\\');
        }
        result.push(c);
        is_leading &= c.is_ascii_digit();
    }
    result
}
