//! The block that teaches agents the order of work, and which instruction files get it.

use bstr::ByteSlice;

use crate::git::Repo;
use crate::install::edit::contents;
use crate::install::marked::{self, Marks};
use crate::values::text;

pub const MARKS: Marks = Marks { begin: "<!-- backlock:begin", end: "<!-- backlock:end" };
const SHARED: &str = "AGENTS.md";
/// Codex reads no further than this.
const READ_BYTES: usize = 32 * 1024;

/// Each file that gets the guide, with its text: `AGENTS.md`, and one of a client's `own` files unless they lead there.
pub fn blocks(repo: &Repo, own: &[String]) -> Vec<(String, String)> {
    let place = |name: &str| repo.working_path(name.into()).ok();
    let is_shared = |name: &str| place(name) == place(SHARED);
    let guide = include_str!("../../../hooks/agents-guide.md").replace('\r', "");
    // OpenCode reads CLAUDE.md only where there is no AGENTS.md, so a new AGENTS.md must not hide it.
    let has_text = |name: &str| !remove(&contents(repo, name)).trim().is_empty();
    let hides_claude = !has_text(SHARED) && has_text("CLAUDE.md") && !imports_shared(&contents(repo, "CLAUDE.md"));
    let pointer =
        if hides_claude { "\nThis project's other instructions are in CLAUDE.md. Read it too.\n" } else { "" };
    let mut blocks = vec![(SHARED.to_owned(), guide.replace(MARKS.end, &format!("{pointer}{}", MARKS.end)))];

    let has_guide = own.iter().find(|name| MARKS.find(&contents(repo, name)).is_some());
    let reaches_shared = own.iter().any(|name| is_shared(name) || imports_shared(&contents(repo, name)));
    // A link that leads out of the working tree is not the team's file.
    let target = if reaches_shared { has_guide } else { has_guide.or(own.first()) };
    let target = target.filter(|name| !is_shared(name) && place(name).is_some());
    blocks.extend(target.map(|name| (name.clone(), guide)));
    blocks
}

/// By a line `@AGENTS.md`, or as a symbolic link that git has checked out as a plain file.
fn imports_shared(file: &[u8]) -> bool {
    let names_shared = |path: &[u8]| path.trim_start_with(|c| c == '.' || c == '/') == SHARED.as_bytes();
    let file = text::without_bom(file);
    names_shared(file) || file.fields().filter_map(|word| word.strip_prefix(b"@")).any(names_shared)
}

/// A new block goes last, unless it would not be read there.
pub fn put(file: &[u8], block: &str) -> Vec<u8> {
    if MARKS.find(file).is_some() {
        return MARKS.put(file, block);
    }
    let appended = marked::append_paragraph(file, block);
    let at_the_top = || marked::prepend(file, &format!("{block}\n").replace('\n', text::line_end(file)));
    if appended.len() <= READ_BYTES { appended } else { at_the_top() }
}

/// The blank line that sets the block apart goes with it.
pub fn remove(file: &[u8]) -> Vec<u8> {
    let Some(mut ours) = MARKS.find(file) else { return file.to_vec() };
    let line_end = text::line_end(file);
    if file[..ours.start].ends_with_str(line_end.repeat(2)) {
        ours.start -= line_end.len();
    } else if text::without_bom(&file[..ours.start]).is_empty() && file[ours.end..].starts_with_str(line_end) {
        ours.end += line_end.len();
    }
    marked::splice(file, ours, "")
}
