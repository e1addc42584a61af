//! Running a backlock command while something goes wrong.

use crate::episode::Episode;
use crate::outcome::Outcome;
use crate::shim::PUSH_LANDS_BUT_FAILS;
use crate::world::Repo;

/// The default is no fault.
#[derive(Default)]
pub struct Fault {
    /// Follows the command's name in the tally.
    pub name: &'static str,
    /// Runs before each of the command's calls of git.
    pub script: String,
}

impl Fault {
    /// Three times in four, nothing goes wrong.
    pub fn random(rng: &mut fastrand::Rng) -> Fault {
        let call = rng.u8(1..=5);
        match rng.u8(..100) {
            0..7 => Fault { name: "", script: format!("nth {call} && kill_backlock") },
            7..14 => Fault { name: "", script: format!("nth {call} && {{ git \"$@\"; kill_backlock; }}") },
            14..24 => Fault { name: " with a push that reports failure", script: PUSH_LANDS_BUT_FAILS.to_owned() },
            _ => Fault::default(),
        }
    }
}

impl<Oracle> Episode<'_, Oracle> {
    pub fn command(&mut self, repo: &Repo, args: &str, fault: &Fault) -> Outcome {
        let script = &fault.script;
        let run = || if script.is_empty() { repo.backlock(args) } else { repo.shimmed(args, script).run() };
        let mut outcome = run();
        // Under `branch`, a worker who is told to push their own commits does so at once.
        if outcome.mentions("would go along") || outcome.mentions("counts from your next push") {
            repo.git("push -q -u origin HEAD");
            if outcome.code == Some(2) {
                outcome = run();
            }
        }
        outcome.expect(outcome.code.is_some() || script.contains("kill_backlock"), "an exit code");
        let ending = outcome.code.map_or("killed".to_owned(), |code| format!("exit {code}"));
        let (verb, place) = (args.split(' ').next().unwrap(), repo.root.file_name().unwrap().display());
        self.record(&format!("{verb}{}: {ending}", fault.name), &format!("({place}: {args}) {script:.30}"));
        outcome
    }
}
