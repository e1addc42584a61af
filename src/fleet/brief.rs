//! What a command is told of its item: all that an agent needs which has seen nothing of the project.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use camino::Utf8Path;
use pulldown_cmark::{Event, Parser, Tag};

use crate::commands::Session;
use crate::model::ItemState;
use crate::observe::{Scope, Version, View};
use crate::reports::Shown;
use crate::values::text::shell_word;
use crate::values::{ItemId, Result};

/// `setback` says what is wrong with the work that the worktree already has.
pub fn write(session: &Session, id: &ItemId, setback: &str, lands: bool) -> Result<String> {
    let view = View::last_known(session.repo)?;
    let snapshot = session.snapshot(&view, Scope::All)?;
    let state = snapshot.own_item(id, &session.me.holder)?;
    let named = |other: &ItemState| format!("{} ({})", other.id, other.title());
    let mut context = Vec::new();
    if let Some(placed) = &state.trunk {
        let source = snapshot.files(Version::Trunk).get(&placed.file).map_or(&[][..], |file| &file.source);
        let section = headings_above(&String::from_utf8_lossy(source), placed.line).join(" > ");
        let under = if section.is_empty() { section } else { format!(", under {section}") };
        context.push(format!("The plan is in {}{under}.", placed.file));
        let deps = placed.entry.deps.iter().filter_map(|dep| snapshot.dependency(state, dep));
        context.extend(deps.map(|dep| format!("It depends on {}, which is {}.", named(dep), dep.status)));
    }
    let parents = snapshot.family.ancestors(&state.id).filter_map(|id| snapshot.get(id));
    context.extend(parents.map(|parent| format!("It is part of {}.", named(parent))));
    let typed = shell_word(state.id.as_str());
    let then = if lands { " backlock then tests the work and lands it." } else { "" };
    let ending = format!(
        "Work on this item alone, in this folder. When it is finished, commit on this branch and exit.{then}\n\
         If it needs no change: backlock set {typed} --status done\n\
         If you cannot go on: backlock release {typed} --status blocked --blocker 'the reason'"
    );
    let parts = [Shown::of(&snapshot, state)?.text(), context.join("\n"), setback.to_owned(), ending];
    Ok(parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n")
}

/// The headings of the sections that a line is in, the outermost first.
fn headings_above(text: &str, line: usize) -> Vec<&str> {
    let lines = |count: usize| text.split_inclusive('\n').take(count).map(str::len).sum::<usize>();
    let (start, end, mut open) = (lines(line.saturating_sub(1)), lines(line), Vec::new());
    for (event, range) in Parser::new(text).into_offset_iter().take_while(|(_, range)| range.start < end) {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            open.retain(|(above, _)| *above < level);
            if range.start < start {
                open.push((level, text[range].lines().next().unwrap_or_default().trim_matches(['#', ' '])));
            }
        }
    }
    open.into_iter().map(|(_, title)| title).collect()
}

/// The end of a log, without blank lines. Empty if it cannot be read.
pub fn last_lines(log: &Utf8Path, most: usize) -> Vec<String> {
    let (mut end, most_bytes) = (Vec::new(), 400 * most as u64);
    let read = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most_bytes)))?;
        file.take(most_bytes).read_to_end(&mut end)
    });
    let text = String::from_utf8_lossy(&end[..read.unwrap_or(0)]);
    let lines: Vec<&str> = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(most)..].iter().map(|line| (*line).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_section_is_named_without_its_siblings() {
        let text = "# Plan\n## One\n### BL-1\n## Two\n```\n# no\n```\n- [ ] Task\n### BL-2\n### BL-3\n";
        assert_eq!([8, 10].map(|line| super::headings_above(text, line)), [["Plan", "Two"]; 2]);
    }
}
