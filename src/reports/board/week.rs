//! The last week of history. Reading it takes about as long as weighing the board, so it is done beside that.

use std::thread::{self, JoinHandle};

use super::dates::Dates;
use super::forgotten::Forgotten;
use crate::git::Repo;
use crate::observe::View;
use crate::observe::history::History;
use crate::reports::log::{self, Trails};
use crate::store::ledger::Ledger;
use crate::values::{Error, Kind, Result, Span, Time};

const WEEK: Span = Span::minutes(7 * 24 * 60);

pub struct Week {
    pub since: Time,
    reader: JoinHandle<Result<(Trails, Dates, Forgotten)>>,
}

impl Week {
    pub fn start_reading(repo: &Repo, view: &View) -> Self {
        let (git_dir, ledger, now) = (repo.git_dir().to_owned(), view.ledger.tip, view.now);
        let (settings, remote, trunk) = (view.settings.clone(), view.remote.clone(), view.trunk.clone());
        let since = now - WEEK;
        let read = move || {
            let repo = Repo::open(&git_dir)?;
            let view = View { ledger: Ledger::at(&repo, &settings, ledger)?, settings, remote, trunk, now, loss: None };
            let history = History::new(&repo, &view.settings).remembering("week");
            let trails = log::recent(&history, &view, since)?;
            let dates = Dates::read(&history, &view, &trails.statuses, since)?;
            let forgotten = Forgotten::read(&view, &trails.statuses, since)?;
            Ok((trails, dates, forgotten))
        };
        Week { since, reader: thread::spawn(read) }
    }

    pub fn finish(self) -> Result<(Trails, Dates, Forgotten)> {
        self.reader.join().map_err(|_| Error::new(Kind::System, "the week's history could not be read"))?
    }
}
