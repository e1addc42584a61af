//! Dropping the claims of a server that stops. A client may kill the server half a second after asking it to stop, which
//! is less than one push takes, so a process of its own does the work. Item locks stay: the work may be half done.

use std::io::{BufRead, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};

use serde::{Deserialize, Serialize};

use super::agent::Agent;
use super::workplace::Workplace;
use crate::commands::{self, Session};
use crate::store::identity::sessions::{self, ServerId};
use crate::values::{Error, Kind, Result, text};

#[derive(Serialize, Deserialize)]
struct Leaver {
    server: ServerId,
    #[serde(flatten)]
    workplace: Workplace,
}

/// Ends the agent's sessions, by way of `program`. `finish_calls` returns once no call is under way.
pub fn take_leave(agent: &Agent, program: &Path, finish_calls: impl FnOnce()) -> Result<()> {
    let early = leavers(agent);
    let mut helper = if early.is_empty() { None } else { start(program, &early).ok() };
    finish_calls();
    // One of those calls may have joined or moved.
    let all = leavers(agent);
    if !all.is_empty() {
        helper = helper.and_then(|helper| tell(helper, &all).ok()).or_else(|| start(program, &all).ok());
    }
    agent.stop();
    let Some(helper) = helper else { return leave(&all) };
    // Each further signal of the client's may kill a helper that has not yet left this process group.
    let replacements = (0..3).filter_map(|_| start(program, &all).ok());
    let Some(ended) = std::iter::once(helper).chain(replacements).find_map(outcome) else { return leave(&all) };
    if ended.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&ended.stderr);
    let why = said.trim().trim_start_matches("error: ");
    Err(Error::new(Kind::Unreachable, format!("the claims could not be dropped, and will lapse by themselves: {why}")))
}

/// The helper. Its input ends when the server has fallen quiet or has been killed; the last list counts.
pub fn serve() -> Result<()> {
    let lines = std::io::stdin().lock().lines().map_while(std::io::Result::ok);
    leave(&lines.filter_map(|line| serde_json::from_str::<Vec<Leaver>>(&line).ok()).last().unwrap_or_default())
}

fn leavers(agent: &Agent) -> Vec<Leaver> {
    agent.members().iter().map(|member| Leaver { server: agent.server, workplace: member.workplace() }).collect()
}

/// It has none of the client's pipes, which the client may wait for, and is in no group that the client may kill.
fn start(program: &Path, leavers: &[Leaver]) -> std::io::Result<Child> {
    let mut command = Command::new(program);
    command.args(["mcp", "--farewell"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }
    tell(command.spawn()?, leavers)
}

fn tell(mut helper: Child, leavers: &[Leaver]) -> std::io::Result<Child> {
    helper.stdin.iter_mut().try_for_each(|input| input.write_all((text::json(&leavers) + "\n").as_bytes()))?;
    Ok(helper)
}

/// How the helper ended, unless it was killed.
fn outcome(helper: Child) -> Option<Output> {
    helper.wait_with_output().ok().filter(|ended| ended.status.code().is_some())
}

/// Everyone's claims go first, since others may be waiting for them.
fn leave(leavers: &[Leaver]) -> Result<()> {
    let unclaim = |session: &Session| commands::unclaim(session, &[]).map(drop);
    let sign_off = |session: &Session| {
        commands::sign_off(session).or_else(|error| if error.kind == Kind::Denied { Ok(()) } else { Err(error) })
    };
    let mut results = Vec::from_iter(leavers.iter().map(|leaver| unless_resumed(leaver, unclaim)));
    // Where that has failed, the last heartbeat must stay: it is the silence after it that frees the claims.
    for (leaver, result) in leavers.iter().zip(&mut results).filter(|(_, dropped)| dropped.is_ok()) {
        *result = unless_resumed(leaver, sign_off);
    }
    results.into_iter().collect()
}

/// An agent may be back before this is done, and what it then has is its own.
fn unless_resumed(Leaver { server, workplace }: &Leaver, work: impl FnOnce(&Session) -> Result<()>) -> Result<()> {
    workplace.act(|session| {
        let is_resumed = || sessions::is_resumed(session.repo, &workplace.holder, *server);
        session.with_clone_lock(|| if is_resumed()? { Ok(()) } else { work(session) })
    })
}
