//! What the pre-push hook of a running push is doing. Git's messages do not say, but its trace does.

use serde::Deserialize;
use tempfile::{NamedTempFile, TempDir};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrePush {
    Running,
    Failed,
    /// It has passed, or has not run.
    Idle,
}

pub struct Trace {
    /// For `GIT_TRACE2_EVENT`.
    pub file: NamedTempFile,
    /// Once the folder is gone, a git that the hook left running cannot make the file again.
    _folder: TempDir,
}

impl Trace {
    /// `None` where no temporary file can be made, which must not stop a push.
    pub fn new() -> Option<Self> {
        let folder = TempDir::new().ok()?;
        Some(Trace { file: NamedTempFile::new_in(&folder).ok()?, _folder: folder })
    }

    pub fn pre_push(&self) -> PrePush {
        let trace = std::fs::read(self.file.path()).unwrap_or_default();
        let trace = String::from_utf8_lossy(&trace);
        let mut events = trace.lines().filter_map(|line| serde_json::from_str::<Event>(line).ok());
        let mut state = PrePush::Idle;
        // From 2.54, git may run several hooks for one event.
        while let Some(start) = events.find(|each| each.hook_name.as_deref() == Some("pre-push")) {
            let is_its_own = |each: &Event| each.sid == start.sid && each.child_id == start.child_id;
            match events.find(|each| each.event == "child_exit" && is_its_own(each)) {
                None => return PrePush::Running,
                Some(Event { code: Some(0), .. }) => {}
                Some(_) => state = PrePush::Failed,
            }
        }
        state
    }
}

/// One line of git's trace2 event format.
#[derive(Deserialize)]
struct Event {
    event: String,
    /// Names the process. Each git that the hook starts writes here too.
    sid: String,
    child_id: Option<u32>,
    hook_name: Option<String>,
    code: Option<i32>,
}
