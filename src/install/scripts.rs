//! The shell text that gets installed, put together from the pieces in `hooks/`. Pure.

use camino::Utf8Path;

use super::marked::HASH;
use crate::values::text::shell_word;

/// Raised when the installed text changes, so that a reader can tell which one they have.
const VERSION: u32 = 2;

/// The start of a hook file that holds nothing but our lines.
pub const MADE: &str = "#!/bin/sh\n# Made by backlock. Lines that you add at the end run too.\n";

/// The folder, beside the hooks folder, for hooks that had to move out of the way.
pub const KEPT_FOLDER: &str = "hooks.backlock";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, derive_more::Display)]
#[display(rename_all = "kebab-case")]
pub enum Event {
    PreCommit,
    PrePush,
    PostMerge,
    PostRewrite,
    PreReceive,
}

/// What runs after our lines in a hook.
pub enum Then<'a> {
    /// The rest of somebody's script.
    OwnLines,
    /// Git LFS, which would have made this hook if we had not.
    Lfs,
    /// The hook's predecessor, which moved from the folder of this name to the kept folder.
    Kept(&'a str),
}

/// The scripts for one backlock binary.
pub struct Scripts {
    binary: String,
}

impl Scripts {
    pub fn new(binary: &Utf8Path) -> Self {
        // Git's sh on Windows takes `C:/dir/file`.
        let path = if cfg!(windows) { binary.as_str().replace('\\', "/") } else { binary.to_string() };
        Scripts { binary: shell_word(&path) }
    }

    /// The lines that go at the top of a shell hook.
    pub fn block(&self, event: Event, then: Then) -> String {
        let piece = |script: &str| code(script).replace("'@EVENT@'", &event.to_string());
        let run = match event {
            Event::PreCommit | Event::PostMerge => piece(include_str!("../../hooks/run.sh")),
            _ => piece(include_str!("../../hooks/run-with-input.sh")),
        };
        let afterwards = match (then, event) {
            (Then::Lfs, Event::PrePush | Event::PostMerge) => piece(include_str!("../../hooks/run-lfs.sh")),
            (Then::Lfs | Then::OwnLines, _) => String::new(),
            (Then::Kept(folder), _) => piece(include_str!("../../hooks/run-kept.sh"))
                .replace("'@KEPT@'", KEPT_FOLDER)
                .replace("'@FOLDER@'", &shell_word(folder)),
        };
        marked(&format!("{}{run}{afterwards}", self.with_binary(&call(event))))
    }

    /// The value of `hook.<name>.command`. Git adds the arguments.
    pub fn hook_command(&self, event: Event) -> String {
        self.with_binary(&format!("{}; backlock_hook", one_line(&call(event))))
    }

    /// The value of `merge.backlock.driver`. Git quotes what it puts for a placeholder, and reads `%%` as `%`.
    pub fn driver(&self) -> String {
        let function = self.with_binary(&one_line(&finding(include_str!("../../hooks/merge-driver.sh"))));
        format!("{}; backlock_merge %O %A %B %L %P %X %Y %S", function.replace('%', "%%"))
    }

    /// Done last, so that nothing in the path is taken for a placeholder.
    fn with_binary(&self, script: &str) -> String {
        script.replace("'@BINARY@'", &self.binary)
    }
}

/// Whether a `merge.backlock.driver` came from some version of [`Scripts::driver`].
pub fn is_our_driver(command: &str) -> bool {
    command.starts_with("backlock_merge()")
}

/// The one line that makes a shared hook call the clone's own copy of [`Scripts::block`].
pub fn link_line() -> String {
    code(include_str!("../../hooks/link.sh"))
}

pub fn marked(lines: &str) -> String {
    format!("{} v{VERSION}: written by `backlock install`\n{lines}{}\n", HASH.begin, HASH.end)
}

fn call(event: Event) -> String {
    const UNCHECKED: &str = "nothing was checked. Install it again and run 'backlock install'.";
    const REFUSED: &str = "this server takes no pushes. Its administrator must install backlock again.";
    let (on_failure, on_missing, consequence) = match event {
        Event::PreCommit | Event::PrePush => ("\"$backlock_status\"", "0", UNCHECKED),
        // These only inform, and must not keep the rest of the hook from running.
        Event::PostMerge | Event::PostRewrite => ("0", "0", UNCHECKED),
        Event::PreReceive => ("\"$backlock_status\"", "1", REFUSED),
    };
    finding(include_str!("../../hooks/call.sh"))
        .replace("'@EVENT@'", &event.to_string())
        .replace("\"@ON_FAILURE@\"", on_failure)
        .replace("\"@ON_MISSING@\"", on_missing)
        .replace("@CONSEQUENCE@", consequence)
}

/// The code of a script that has to find the program.
fn finding(script: &str) -> String {
    let find: String = code(include_str!("../../hooks/find.sh")).lines().flat_map(|line| ["  ", line, "\n"]).collect();
    code(script).replace("  '@FIND@'\n", &find)
}

/// A script without its comments, and with LF line ends however it was checked out.
fn code(script: &str) -> String {
    script.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}

fn one_line(code: &str) -> String {
    let opens = |line: &str| line.ends_with('{') || line.ends_with("then");
    let joined: String = code.lines().flat_map(|line| [line.trim(), if opens(line) { " " } else { "; " }]).collect();
    joined.trim_end_matches("; ").to_owned()
}
