//! Stands in for `sh` under Wine, where MSYS2's hangs. It interprets no script. It runs a plain command, as git does to
//! reach a local remote, and for backlock's hooks and merge driver it makes the one call that they would make.

use std::process::{Command, ExitCode};
use std::{env, fs};

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let Some(words) = command(&arguments) else {
        eprintln!("this stand-in for sh cannot run {arguments:?}");
        return ExitCode::from(127);
    };
    let status = Command::new(&words[0]).args(&words[1..]).status();
    ExitCode::from(status.ok().and_then(|status| u8::try_from(status.code()?).ok()).unwrap_or(127))
}

fn command(arguments: &[String]) -> Option<Vec<String>> {
    match arguments {
        [option, line, ..] if option == "-c" => match line.rsplit_once("; backlock_merge ") {
            Some((_, files)) => shlex::split(&format!("{} merge-driver -- {files}", program(line)?)),
            None if line.contains([';', '|', '&', '$', '>', '<']) => None,
            None => shlex::split(line),
        },
        [file, rest @ ..] => {
            let script = fs::read_to_string(file).ok()?;
            let event = script.split_once("\"$backlock_bin\" hook ")?.1.split(' ').next()?;
            Some([shlex::split(&format!("{} hook {event}", program(&script)?))?, rest.to_vec()].concat())
        }
        [] => None,
    }
}

fn program(script: &str) -> Option<&str> {
    script.split_once("backlock_bin=")?.1.split([';', '\n']).next()
}
