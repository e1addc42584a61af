//! Which repository the server works in. Some clients start it elsewhere, and name the open folders as MCP roots.

#![expect(deprecated, reason = "clients still send roots, and some have no other way to name the project")]

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use percent_encoding::percent_decode_str;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, InputRequest, InputRequiredResult, ListRootsResult};
use rmcp::service::RequestContext;

use super::workplace;
use crate::git::Repo;
use crate::store::settings;
use crate::values::{Context, Result};

const PATIENCE: Duration = Duration::from_secs(5);
const QUESTION: &str = "roots";

pub struct Home {
    pub folder: Utf8PathBuf,
    is_settled: bool,
}

impl Home {
    pub fn new(named: Option<Utf8PathBuf>) -> Result<Home> {
        let is_settled = named.is_some();
        let doing =
            named.as_ref().map_or("read the current folder".into(), |path| format!("open {path}, which --repo names"));
        let folder = dunce::canonicalize(named.unwrap_or(".".into())).context(&doing)?.try_into().context(&doing)?;
        Ok(Home { folder, is_settled })
    }

    /// Asks the client for its roots until a repository has been found. Since the revision of 2026-07-28 a server asks by
    /// its answer, which is then returned, and the client repeats the call.
    pub async fn settle(
        &mut self,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Option<InputRequiredResult> {
        if self.is_settled || context.client_capabilities().is_none_or(|client| client.roots.is_none()) {
            return None;
        }
        let listed: Option<ListRootsResult> = match &request.input_responses {
            Some(answers) => answers.get(QUESTION).and_then(|answer| serde_json::from_value(answer.clone()).ok()),
            None if context.protocol_version().is_none_or(|version| version.has_initialize()) => {
                tokio::time::timeout(PATIENCE, context.peer.list_roots()).await.ok().and_then(|answer| answer.ok())
            }
            None => {
                let question = (QUESTION.to_owned(), InputRequest::ListRoots(Default::default()));
                return Some(InputRequiredResult::from_input_requests([question].into()));
            }
        };
        let roots = listed.into_iter().flat_map(|listed| listed.roots).filter_map(|root| path_of(&root.uri));
        if let Some(folder) = choose(&self.folder, roots) {
            *self = Home { folder, is_settled: true };
        }
        None
    }
}

/// Where the server was started, unless the roots are all in other clones. Then the first that has settings, or the first.
fn choose(started_in: &Utf8Path, roots: impl Iterator<Item = Utf8PathBuf>) -> Option<Utf8PathBuf> {
    let open: Vec<Repo> = roots.filter_map(|root| workplace::open(&root).ok()).collect();
    let is_open = |here: &Repo| {
        let is_around = |root: &Repo| root.common_dir() == here.common_dir() || here.start().starts_with(root.start());
        open.is_empty() || open.iter().any(is_around)
    };
    let here = workplace::open(started_in).ok().filter(is_open);
    let has_settings = |repo: &&Repo| repo.top().is_ok_and(|top| top.join(settings::FILE).exists());
    here.as_ref().or(open.iter().find(has_settings)).or(open.first()).map(|repo| repo.start().to_owned())
}

/// The path in a `file:` URI of this machine.
fn path_of(uri: &str) -> Option<Utf8PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8().ok()?;
    match path.as_bytes() {
        [b'/', _, b':', ..] if cfg!(windows) => Some(path[1..].into()),
        [b'/', ..] | [_, b':', ..] => Some(path.as_ref().into()),
        _ => cfg!(windows).then(|| format!("//{path}").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_is_read_as_clients_write_it() {
        assert_eq!(path_of("file:///work/my%20caf%C3%A9").unwrap(), "/work/my café");
        assert_eq!(path_of("file://localhost/work").unwrap(), "/work");
        assert_eq!(path_of("file:///c%3A/work").unwrap(), if cfg!(windows) { "c:/work" } else { "/c:/work" });
        assert_eq!(path_of("https://example.com/work"), None);
    }
}
