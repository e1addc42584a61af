//! A user's command, started so that it can be stopped together with whatever it has started.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::error::{Context, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stdout {
    Inherited,
    /// Standard output is kept for backlock's own JSON.
    ToStderr,
}

pub struct Child {
    process: std::process::Child,
    /// Whether it leads a process group. At a terminal it cannot, or it could not read the keyboard.
    has_group: bool,
}

impl Child {
    pub fn start(words: &[OsString], variables: &[(&str, &str)], stdout: Stdout) -> Result<Self> {
        let (program, arguments) = words.split_first().ok_or_else(|| Error::usage("there is no command after `--`"))?;
        let mut command = Command::new(program);
        command.args(arguments).envs(variables.iter().copied());
        if stdout == Stdout::ToStderr {
            command.stdout(std::io::stderr());
        }
        let has_group = cfg!(unix) && !std::io::stdin().is_terminal() && !std::io::stderr().is_terminal();
        #[cfg(unix)]
        if has_group {
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let process =
            command.spawn().map_err(|cause| Error::usage(format!("cannot run {}: {cause}", program.display())))?;
        Ok(Child { process, has_group })
    }

    /// Its exit status, if it ends within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Result<Option<u8>> {
        Ok(self.process.wait_timeout(patience).context("wait for the command")?.map(code_of))
    }

    /// Asks it to end, and after `grace` makes it.
    pub fn stop(&mut self, grace: Duration) -> Result<u8> {
        self.signal(false);
        let ended = self.wait(grace)?;
        if ended.is_none() || self.has_group {
            self.signal(true);
        }
        ended.map_or_else(|| self.process.wait().map(code_of).context("wait for the command"), Ok)
    }

    // A signal fails only if the process has already gone.
    #[cfg(unix)]
    fn signal(&mut self, is_final: bool) {
        use rustix::process::{Pid, Signal, kill_process, kill_process_group};
        let send = if self.has_group { kill_process_group } else { kill_process };
        send(Pid::from_child(&self.process), if is_final { Signal::KILL } else { Signal::TERM }).ok();
    }

    #[cfg(not(unix))]
    fn signal(&mut self, _is_final: bool) {
        self.process.kill().ok();
    }
}

/// As a shell gives it: 128 plus the number of a signal.
fn code_of(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}
