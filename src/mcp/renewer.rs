//! The thread that sends the session's heartbeats and renews what it holds, while the agent is busy with other things.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use super::workplace::Workplace;
use crate::commands::{self, Aside, Concern, Session};
use crate::values::{Error, Time};

pub struct Renewer {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Renewer {
    /// The first round is made before this returns, so that the session's first claim is followed by a heartbeat.
    pub fn start(workplace: Workplace, since: Time, news: Sender<Aside>) -> Renewer {
        let mut rounds = Rounds { workplace, since, news, told: Vec::new(), interval: Duration::from_secs(60) };
        rounds.make_one();
        let (running, stopped) = channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(rounds.interval) == Err(RecvTimeoutError::Timeout) {
                rounds.make_one();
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

struct Rounds {
    workplace: Workplace,
    since: Time,
    news: Sender<Aside>,
    /// The topics of the last round. The agent hears of each when it arises, not for as long as it lasts.
    told: Vec<String>,
    interval: Duration,
}

impl Rounds {
    fn make_one(&mut self) {
        let round = |session: Session| {
            self.interval = commands::upkeep_interval(&session)?;
            commands::keep_alive(&session, self.since)
        };
        let concerns: Vec<Concern> = self
            .workplace
            .act(&|_| {}, round)
            .unwrap_or_else(|error| vec![trouble("your locks and claims are not being renewed", &error)]);
        for concern in concerns.iter().filter(|concern| !self.told.contains(&concern.topic)) {
            // The agent outlives this thread.
            self.news.send(Aside::Warning(concern.message.clone())).ok();
        }
        self.told = concerns.into_iter().map(|concern| concern.topic).collect();
    }
}

fn trouble(what: &str, error: &Error) -> Concern {
    Concern { topic: what.to_owned(), message: format!("{what}: {error}") }
}
