//! A running `git cat-file --batch`, for the objects that gix cannot find: those in a push's quarantine, and those
//! that a partial clone has been promised.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};

use super::Id;
use crate::values::text::MAX_FILE_BYTES;

pub struct CatFile {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl CatFile {
    pub fn new(mut child: Child) -> Option<Self> {
        child.stdout.take().map(|answers| CatFile { child, answers: BufReader::new(answers) })
    }

    pub fn read(&mut self, id: Id) -> std::io::Result<Option<Vec<u8>>> {
        writeln!(self.child.stdin.as_mut().ok_or(std::io::ErrorKind::BrokenPipe)?, "{id}")?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let mut data = Vec::new();
        // One byte past the limit is enough for the caller to refuse it.
        let kept = size.min(MAX_FILE_BYTES + 1);
        self.answers.by_ref().take(kept).read_to_end(&mut data)?;
        std::io::copy(&mut self.answers.by_ref().take(size - kept + 1), &mut std::io::sink())?;
        Ok(Some(data))
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        self.child.wait().ok();
    }
}
