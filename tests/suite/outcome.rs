//! Running a program and asserting on what it did. Every failure shows the command and all of its output.

use std::fmt;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// A command that has not started yet.
pub struct Cmd {
    label: String,
    command: Command,
}

impl Cmd {
    pub fn new(label: String, mut command: Command) -> Cmd {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Cmd { label, command }
    }

    pub fn arg(mut self, arg: impl AsRef<std::ffi::OsStr>) -> Cmd {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Cmd {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Cmd {
        self.command.env_remove(name);
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Cmd {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_ref()).unwrap();
        file.rewind().unwrap();
        self.command.stdin(file);
        self
    }

    /// The sealed process, for a test that needs to wire up its streams itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    pub fn start(mut self) -> Running {
        let child = self.command.spawn().unwrap_or_else(|error| panic!("cannot start {}: {error}", self.label));
        Running { label: self.label, child: Some(child) }
    }

    pub fn run(self) -> Outcome {
        self.start().finish()
    }
}

/// A started command. It is killed if the test ends first.
pub struct Running {
    label: String,
    child: Option<Child>,
}

impl Running {
    pub fn child(&mut self) -> &mut Child {
        self.child.as_mut().unwrap()
    }

    /// Waits until the command shows, on standard error, that it is waiting. What it said so far is dropped.
    pub fn until_progress(&mut self) {
        self.until_warning("aiting");
    }

    /// Waits for this text on standard error. What came so far is dropped.
    pub fn until_warning(&mut self, text: &str) {
        read_until(self.child().stderr.as_mut().unwrap(), text);
    }

    /// Waits for this text on standard output. What came so far is dropped.
    pub fn until_output(&mut self, text: &str) {
        read_until(self.child().stdout.as_mut().unwrap(), text);
    }

    pub fn finish(mut self) -> Outcome {
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        Outcome {
            label: self.label.clone(),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

fn read_until(stream: &mut impl Read, text: &str) {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(text.as_bytes()) {
        assert!(stream.read(&mut byte).unwrap() == 1, "no {text:?} in:\n{}", String::from_utf8_lossy(&seen));
        seen.push(byte[0]);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Starts all the commands, then waits for each.
pub fn race(commands: impl IntoIterator<Item = Cmd>) -> Vec<Outcome> {
    let running: Vec<Running> = commands.into_iter().map(Cmd::start).collect();
    running.into_iter().map(Running::finish).collect()
}

/// What a finished command did. The assertions chain.
#[must_use = "assert on the outcome"]
#[derive(Clone)]
pub struct Outcome {
    label: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn expect(&self, holds: bool, what: impl fmt::Display) -> &Self {
        assert!(holds, "expected {what}\n{self:?}");
        self
    }

    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        self.expect(self.code == Some(code), format_args!("exit code {code}"))
    }

    #[track_caller]
    pub fn fails(&self) -> &Self {
        self.expect(!self.succeeded(), "a failure")
    }

    /// The text is on either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        self.expect(self.mentions(text), format_args!("{text:?} in the output"))
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        self.expect(!self.mentions(text), format_args!("no {text:?} in the output"))
    }

    /// The text is on standard error.
    #[track_caller]
    pub fn warns(&self, text: &str) -> &Self {
        self.expect(self.stderr.contains(text), format_args!("{text:?} on standard error"))
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// Standard output, which must be exactly one JSON object.
    #[track_caller]
    pub fn json(&self) -> Value {
        let value: Value = serde_json::from_str(&self.stdout).unwrap_or_default();
        self.expect(value.is_object(), "one JSON object on standard output");
        value
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Outcome { label, code, stdout, stderr } = self;
        write!(f, "\n{label}\nexit: {code:?}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
