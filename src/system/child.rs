//! A user's command, started so that it can be stopped together with whatever it has started.

use std::ffi::OsString;
use std::fs::File;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use camino::Utf8Path;
use tree::Tree;

use crate::values::{Context, Error, Result};

/// A command whose program has been found.
pub struct Program {
    path: PathBuf,
    arguments: Vec<OsString>,
    /// Looked up once, since a process cannot find its own program after an upgrade.
    backlock: PathBuf,
}

#[derive(Clone, Copy, Debug)]
pub enum Placement<'a> {
    /// In this folder, with this process's input and output.
    Here,
    /// The same, but standard output is kept for backlock's own JSON.
    HereOnStderr,
    /// With no input and no terminal, and with all output going to a file.
    Apart { folder: &'a Utf8Path, log: &'a File },
}

pub struct Child(Tree);

impl Program {
    /// Looks as a shell would, which on Windows finds the `.cmd` files that npm installs.
    pub fn find(words: &[OsString]) -> Result<Self> {
        let (name, arguments) = words.split_first().ok_or_else(|| Error::usage("there is no command after `--`"))?;
        let path = which::which(name).ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            Error::usage(format!("cannot run {}: there is no such program, or it is not executable", name.display()))
        })?;
        Ok(Program { path, arguments: arguments.to_vec(), backlock: std::env::current_exe().context("find backlock")? })
    }

    pub fn start(&self, variables: &[(&str, &str)], placement: Placement) -> Result<Child> {
        let is_tethered = matches!(placement, Placement::Apart { .. });
        let mut command = Command::new(if is_tethered { &self.backlock } else { &self.path });
        match placement {
            Placement::Here => {}
            Placement::HereOnStderr => drop(command.stdout(std::io::stderr())),
            Placement::Apart { folder, log } => {
                let log = || log.try_clone().context("open the command's log");
                command.args(["tether", "--"]).arg(&self.path);
                command.current_dir(folder).env("PWD", folder).stdin(Stdio::piped()).stdout(log()?).stderr(log()?);
            }
        }
        command.args(&self.arguments).envs(variables.iter().copied());
        let has_terminal = !is_tethered && (std::io::stdin().is_terminal() || std::io::stderr().is_terminal());
        let tree = Tree::start(command, has_terminal, is_tethered);
        tree.map(Child).map_err(|cause| Error::usage(format!("cannot run {}: {cause}", self.path.display())))
    }
}

impl Child {
    /// Its exit status, if it ends within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Result<Option<u8>> {
        let start = Instant::now();
        loop {
            match self.0.try_wait().context("wait for the command")? {
                None if start.elapsed() < patience => std::thread::sleep(Duration::from_millis(20)),
                ended => return Ok(ended.map(code_of)),
            }
        }
    }

    /// Asks it and all that it has started to end, and after `grace` makes them.
    pub fn stop(&mut self, grace: Duration) -> Result<u8> {
        self.0.terminate();
        let ended = self.wait(grace)?;
        self.0.kill();
        ended.map_or_else(|| Ok(self.wait(Duration::from_secs(60))?.unwrap_or(1)), Ok)
    }

    /// Ends what the command has left running.
    pub fn clean_up(mut self) {
        self.0.kill();
    }
}

/// The hidden `tether` command, which gives the exit status of the command that it runs.
pub fn tether(words: &[OsString]) -> Result<u8> {
    let (program, arguments) = words.split_first().ok_or_else(|| Error::usage("there is no command after `--`"))?;
    tree::tether(program, arguments).map(code_of).context(format_args!("run {}", program.display()))
}

/// As a shell gives it: 128 plus the number of a signal.
fn code_of(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    let code = status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1)
}

/// A process group, and the descendants that are outside it. Agents start their shells in groups of their own.
#[cfg(unix)]
mod tree {
    use std::ffi::OsString;
    use std::io;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus, Stdio};
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, WaitOptions, getpgid, getpid, kill_process, kill_process_group, setsid, wait};
    use sysinfo::{ProcessRefreshKind, RefreshKind, System};

    pub struct Tree {
        leader: Child,
        /// At a terminal it cannot lead a group, or it could not read the keyboard.
        has_group: bool,
        members: Descendants,
    }

    /// Each process's number and start time. An orphan no longer shows whose it was.
    type Descendants = Vec<(sysinfo::Pid, u64)>;

    impl Tree {
        pub fn start(mut command: Command, has_terminal: bool, is_tethered: bool) -> io::Result<Self> {
            // A tether makes its own group, along with its session.
            if !has_terminal && !is_tethered {
                command.process_group(0);
            }
            Ok(Tree { leader: command.spawn()?, has_group: !has_terminal, members: Vec::new() })
        }

        pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
            self.leader.try_wait()
        }

        pub fn terminate(&mut self) {
            self.signal(Signal::TERM);
        }

        pub fn kill(&mut self) {
            self.signal(Signal::KILL);
        }

        // A signal fails only if the process has already gone.
        fn signal(&mut self, signal: Signal) {
            let (leader, is_running) = (Pid::from_child(&self.leader), matches!(self.try_wait(), Ok(None)));
            // The leader's number counts only while it runs, since it may be given out again.
            let members = find_descendants(is_running.then(|| self.leader.id()), &mut self.members);
            if !(self.has_group && kill_process_group(leader, signal).is_ok()) && is_running {
                kill_process(leader, signal).ok();
            }
            for member in members.into_iter().filter(|member| !self.has_group || getpgid(Some(*member)) != Ok(leader)) {
                kill_process(member, signal).ok();
            }
        }
    }

    /// Drops the `members` that have gone, adds what they and `root` have started, and gives the numbers of all.
    fn find_descendants(root: Option<u32>, members: &mut Descendants) -> Vec<Pid> {
        if root.is_none() && members.is_empty() {
            return Vec::new();
        }
        let wanted = RefreshKind::nothing().with_processes(ProcessRefreshKind::nothing().without_tasks());
        let system = System::new_with_specifics(wanted);
        members.retain(|(id, start)| system.process(*id).is_some_and(|each| each.start_time() == *start));
        let mut parents: Vec<_> = members.iter().map(|(id, _)| *id).chain(root.map(sysinfo::Pid::from_u32)).collect();
        while let Some(parent) = parents.pop() {
            for child in system.processes().values().filter(|each| each.parent() == Some(parent)) {
                if members.iter().all(|(id, _)| *id != child.pid()) {
                    members.push((child.pid(), child.start_time()));
                    parents.push(child.pid());
                }
            }
        }
        members.iter().filter_map(|(id, _)| Pid::from_raw(id.as_u32().try_into().ok()?)).collect()
    }

    /// Stands between backlock and a command that runs unattended. It takes the terminal away, and ends all that the
    /// command has started once the command has ended, or once backlock has died, which closes its standard input.
    pub fn tether(program: &OsString, arguments: &[OsString]) -> io::Result<ExitStatus> {
        setsid()?;
        // Orphans then become this process's children, and can be found.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // A request to end reaches the whole group, and the command's own answer counts.
        ctrlc::set_handler(|| {}).map_err(io::Error::other)?;
        let command = Pid::from_child(&Command::new(program).args(arguments).stdin(Stdio::null()).spawn()?);
        std::thread::spawn(|| {
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            end_descendants();
            kill_process_group(getpid(), Signal::KILL)
        });
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((ended, status))) if ended == command => {
                    end_descendants();
                    return Ok(ExitStatus::from_raw(status.as_raw()));
                }
                Err(error) if error != rustix::io::Errno::INTR => return Err(error.into()),
                _ => {}
            }
        }
    }

    fn end_descendants() {
        let has_children = || loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some(_)) => {}
                other => break other.is_ok(),
            }
        };
        let mut members = Vec::new();
        for signal in [Signal::TERM, Signal::KILL] {
            let start = Instant::now();
            for member in find_descendants(has_children().then(std::process::id), &mut members) {
                kill_process(member, signal).ok();
            }
            while has_children() && start.elapsed() < Duration::from_secs(2) {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

/// A job object, which every descendant is in.
#[cfg(windows)]
mod tree {
    use std::ffi::OsString;
    use std::io;
    use std::process::{Command, ExitStatus, Stdio};
    use std::time::Duration;

    use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

    pub struct Tree(Box<dyn ChildWrapper>);

    impl Tree {
        pub fn start(command: Command, _has_terminal: bool, _is_tethered: bool) -> io::Result<Self> {
            CommandWrap::from(command).wrap(JobObject).spawn().map(Tree)
        }

        /// Of the command alone. The job's own answer would wait for every server that it has left running.
        pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
            self.0.inner_mut().try_wait()
        }

        /// Windows has no way to ask one program to end.
        pub fn terminate(&mut self) {
            self.kill();
        }

        // It fails only if the job has already gone.
        pub fn kill(&mut self) {
            self.0.start_kill().ok();
        }
    }

    /// Stands between backlock and a command that runs unattended. It ends the job once backlock has died, which closes
    /// its standard input.
    pub fn tether(program: &OsString, arguments: &[OsString]) -> io::Result<ExitStatus> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null());
        let mut tree = Tree::start(command, false, false)?;
        let input = std::thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
        loop {
            if input.is_finished() {
                tree.kill();
            }
            match tree.try_wait()? {
                Some(status) => return Ok(status),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        }
    }
}
