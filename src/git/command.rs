//! The one place that starts the git program.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use camino::Utf8Path;
use wait_timeout::ChildExt;

use crate::values::{Context, Error, Kind, Result};

const SECOND: Duration = Duration::from_secs(1);

pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    patience: Option<Duration>,
}

pub struct Output {
    /// `None` if git was killed, by a signal or for taking too long.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end().to_owned()
    }
}

impl Git {
    pub fn at(folder: &Utf8Path) -> Self {
        let mut command = Command::new("git");
        // Inside a hook GIT_INDEX_FILE may name the temporary index of a commit in progress.
        command.current_dir(folder).env_remove("GIT_INDEX_FILE");
        // A status must not take the index lock from under the user's own git.
        command.env("GIT_OPTIONAL_LOCKS", "0");
        Git { command, input: None, patience: None }
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// As `git -c`, which could only come before the other arguments. Once for each git.
    pub(super) fn setting(self, key: &str, value: &str) -> Self {
        let given = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
        self.env(&format!("GIT_CONFIG_KEY_{given}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{given}"), value)
            .env("GIT_CONFIG_COUNT", (u32::from(given) + 1).to_string())
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Kills git if it has not finished by then.
    pub fn within(mut self, patience: Duration) -> Self {
        self.patience = Some(patience);
        self
    }

    /// Lets a short local update finish even if backlock's process group is killed, so that it leaves no lock file.
    /// Not for anything that may prompt: such a process cannot use the terminal.
    pub fn shielded(mut self) -> Self {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut self.command, 0);
        // CREATE_NEW_PROCESS_GROUP, which Ctrl-C does not reach.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut self.command, 0x200);
        self.env("GIT_TERMINAL_PROMPT", "0")
    }

    /// Starts git with pipes to its standard input and output, for a conversation.
    pub(super) fn spawn(mut self) -> Result<Child> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().context("run git")
    }

    /// Runs git to its end, whatever its exit status.
    pub fn output(self) -> Result<Output> {
        self.output_while(|| {}, || true)
    }

    /// As [`Git::output`]. With a time limit, `meanwhile` is done while git runs, and `counts` is asked after each
    /// second whether that second counts against the limit.
    pub fn output_while(mut self, meanwhile: impl FnOnce(), mut counts: impl FnMut() -> bool) -> Result<Output> {
        self.command.stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context("run git")?;
        if let Some((mut pipe, input)) = child.stdin.take().zip(self.input) {
            // A git that stops reading early says why through its exit status.
            std::thread::spawn(move || pipe.write_all(&input).ok());
        }
        let Some(patience) = self.patience else {
            let done = child.wait_with_output().context("run git")?;
            return Ok(Output { code: done.status.code(), stdout: done.stdout, stderr: words(&done.stderr) });
        };
        let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
        meanwhile();
        let mut spent = Duration::ZERO;
        while spent < patience {
            match child.wait_timeout(SECOND).context("run git")? {
                Some(status) => return Ok(Output { code: status.code(), stdout: stdout(), stderr: words(&stderr()) }),
                None if counts() => spent += SECOND,
                None => {}
            }
        }
        child.kill().and_then(|()| child.wait()).context("stop git")?;
        Ok(Output { code: None, stdout: Vec::new(), stderr: format!("no answer in {} seconds", patience.as_secs()) })
    }

    /// What git prints, or `None` if it fails.
    pub fn answer(self) -> Result<Option<String>> {
        Ok(Some(self.output()?).filter(Output::succeeded).map(|output| output.text()))
    }

    /// Runs git, which must succeed.
    pub fn run(self) -> Result<Output> {
        let mut args = self.command.get_args().map(OsStr::to_string_lossy);
        let verb = args.find(|arg| !arg.contains('=') && !arg.starts_with('-')).unwrap_or_default().into_owned();
        match self.output()? {
            output if output.succeeded() => Ok(output),
            output => Err(Error::new(Kind::System, format!("`git {verb}` failed: {}", output.stderr))),
        }
    }
}

fn words(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

/// Reads in the background, and gives a way to collect what came. That does not wait for the pipe's end, which an SSH
/// master or a credential daemon may keep open long after git has gone.
fn drain(mut pipe: Option<impl Read + Send + 'static>) -> impl FnOnce() -> Vec<u8> {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Some(Ok(read @ 1..)) = pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
            if sender.send(buffer[..read].to_vec()).is_err() {
                break;
            }
        }
    });
    move || std::iter::from_fn(|| receiver.recv_timeout(SECOND).ok()).flatten().collect()
}
