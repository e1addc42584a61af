//! The thread that sends the session's heartbeats and renews what it holds, while the agent is busy with other things.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use super::workplace::Workplace;
use crate::commands::{self, Concern};
use crate::values::Time;

const TROUBLE: &str = "your locks and claims are not being renewed";

pub struct Renewer {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Renewer {
    /// The first round is made before this returns, so that the session's first claim is followed by a heartbeat.
    pub fn start(workplace: Workplace, since: Time, warn: impl Fn(&str) + Send + 'static) -> Renewer {
        // The topics of the last round. The agent hears of each when it arises, not for as long as it lasts.
        let mut told: Vec<String> = Vec::new();
        let mut interval = Duration::from_secs(60);
        let mut make_round = move || {
            let round = workplace.act(|session| {
                interval = commands::upkeep_interval(session)?;
                commands::keep_alive(session, since)
            });
            let concerns = round.unwrap_or_else(|error| {
                vec![Concern { topic: TROUBLE.into(), message: format!("{TROUBLE}: {error}") }]
            });
            concerns.iter().filter(|each| !told.contains(&each.topic)).for_each(|each| warn(&each.message));
            told = concerns.into_iter().map(|each| each.topic).collect();
            interval
        };
        let mut pause = make_round();
        let (running, stopped) = channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = make_round();
            }
        });
        Renewer { running, thread }
    }

    /// Waits for a round that is under way, so that nothing is renewed afterwards.
    pub fn stop(self) {
        drop(self.running);
        // A panic has been reported on standard error already.
        self.thread.join().ok();
    }
}
