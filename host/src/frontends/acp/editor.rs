//! The editor's side of one session.

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};

use super::modes;
use super::rpc::Rpc;
use crate::base::{Workspace, normalized};
use crate::config::Mode;

pub struct Editor {
    pub rpc: Arc<Rpc>,
    pub session: acp::SessionId,
    /// The workspace's `start` as the editor spells it, which may be through a link.
    cwd: PathBuf,
    workspace: Workspace,
}

impl Editor {
    pub fn new(rpc: Arc<Rpc>, session: acp::SessionId, cwd: PathBuf, workspace: Workspace) -> Self {
        Self {
            rpc,
            session,
            cwd,
            workspace,
        }
    }

    pub fn update(&self, update: SessionUpdate) {
        let notification = acp::SessionNotification::new(self.session.clone(), update);
        self.rpc.notify("session/update", notification);
    }

    pub fn show_mode(&self, mode: Mode) {
        modes::updates(mode)
            .into_iter()
            .for_each(|it| self.update(it));
    }

    /// Spells a path that is relative to the workspace as the editor would.
    pub fn place(&self, path: &str) -> PathBuf {
        let real = normalized(&self.workspace.root.join(path));
        (real.strip_prefix(&self.workspace.start)).map_or(real.clone(), |rest| self.cwd.join(rest))
    }
}
