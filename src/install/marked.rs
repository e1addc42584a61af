//! Lines of ours in a file of somebody else's, between two marks. Every other byte survives. Pure.

use std::ops::Range;

use bstr::ByteSlice;

use crate::values::text;

/// How the first and the last of our lines start.
#[derive(Clone, Copy)]
pub struct Marks {
    pub begin: &'static str,
    pub end: &'static str,
}

/// For files in which `#` starts a comment.
pub const HASH: Marks = Marks { begin: "# >>> backlock", end: "# <<< backlock" };

impl Marks {
    /// Our lines, marks included. A mark that has lost its partner encloses nothing.
    pub fn find(self, file: &[u8]) -> Option<Range<usize>> {
        let mut at = split_bom(file).0.len();
        let mut begin = None;
        for line in file[at..].lines_with_terminator() {
            if line.starts_with_str(self.begin) {
                begin = Some(at);
            }
            at += line.len();
            if begin.is_some() && line.starts_with_str(self.end) {
                return Some(begin?..at);
            }
        }
        None
    }

    /// The file with `block` in place of our lines, or at its end if it has none.
    pub fn put(self, file: &[u8], block: &str) -> Vec<u8> {
        match self.find(file) {
            Some(ours) => splice(file, ours, block.replace('\n', text::line_end(file))),
            None => append(file, block),
        }
    }

    pub fn remove(self, file: &[u8]) -> Vec<u8> {
        splice(file, self.find(file).unwrap_or_default(), "")
    }
}

pub fn splice(file: &[u8], range: Range<usize>, new: impl AsRef<[u8]>) -> Vec<u8> {
    [&file[..range.start], new.as_ref(), &file[range.end..]].concat()
}

/// The byte order mark, if there is one, and the rest.
pub fn split_bom(file: &[u8]) -> (&[u8], &[u8]) {
    file.split_at(file.len() - text::without_bom(file).len())
}

pub fn prepend(file: &[u8], lines: &str) -> Vec<u8> {
    let (bom, body) = split_bom(file);
    [bom, lines.as_bytes(), body].concat()
}

/// Adds whole lines, with the file's own line ends.
pub fn append(file: &[u8], lines: &str) -> Vec<u8> {
    let gap = if is_unterminated(file) { "\n" } else { "" };
    [file, format!("{gap}{lines}").replace('\n', text::line_end(file)).as_bytes()].concat()
}

/// As [`append`], after a blank line if the file has any text.
pub fn append_paragraph(file: &[u8], lines: &str) -> Vec<u8> {
    append(file, &format!("{}{lines}", if text::without_bom(file).is_empty() { "" } else { "\n" }))
}

pub fn is_unterminated(file: &[u8]) -> bool {
    text::without_bom(file).last().is_some_and(|last| *last != b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "# >>> backlock 1\nnew\n# <<< backlock\n";

    #[test]
    fn a_block_takes_the_files_line_ends_and_is_put_once() {
        let once = HASH.put(b"a\r\nb", BLOCK);
        assert_eq!(once, b"a\r\nb\r\n# >>> backlock 1\r\nnew\r\n# <<< backlock\r\n");
        assert_eq!(HASH.put(&once, BLOCK), once);
    }

    #[test]
    fn a_lone_mark_swallows_no_text() {
        let twice = HASH.put(&HASH.put(b"# >>> backlock 0\nmine\n", BLOCK), BLOCK);
        assert_eq!(HASH.remove(&twice), b"# >>> backlock 0\nmine\n");
    }
}
