//! The editor's side of one session.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use agent_client_protocol_schema::v1::{self as acp, SessionUpdate};

use super::options::Options;
use super::rpc::Rpc;
use super::usage::SessionUsage;
use crate::base::{Workspace, lock, normalized};
use crate::config::Mode;

pub struct Editor {
    pub rpc: Arc<Rpc>,
    pub session: acp::SessionId,
    /// The workspace's `start` as the editor spells it, which may be through a link.
    cwd: PathBuf,
    workspace: Workspace,
    options: Mutex<Options>,
    usage: Mutex<SessionUsage>,
}

impl Editor {
    pub fn new(rpc: Arc<Rpc>, session: acp::SessionId, cwd: PathBuf, options: Options) -> Self {
        Self {
            rpc,
            session,
            cwd,
            workspace: options.project.settings.workspace.clone(),
            options: Mutex::new(options),
            usage: Mutex::default(),
        }
    }

    pub fn options(&self) -> MutexGuard<'_, Options> {
        lock(&self.options)
    }

    pub fn update(&self, update: SessionUpdate) {
        let notification = acp::SessionNotification::new(self.session.clone(), update);
        self.rpc.notify("session/update", notification);
    }

    pub fn show_mode(&self, mode: Mode) {
        let update = acp::CurrentModeUpdate::new(mode.to_string());
        self.update(SessionUpdate::CurrentModeUpdate(update));
        self.change_options(|options| options.mode = mode);
    }

    /// Tells the editor if `change` has changed what it shows.
    pub fn change_options<T>(&self, change: impl FnOnce(&mut Options) -> T) -> T {
        let mut options = self.options();
        let before = options.all();
        let (result, after) = (change(&mut options), options.all());
        if after != before {
            let update = acp::ConfigOptionUpdate::new(after);
            self.update(SessionUpdate::ConfigOptionUpdate(update));
        }
        result
    }

    /// Tells the editor if `change` has changed a figure.
    pub fn change_usage(&self, change: impl FnOnce(&mut SessionUsage)) {
        let mut usage = lock(&self.usage);
        let before = *usage;
        change(&mut usage);
        if let Some(update) = usage.update().filter(|_| *usage != before) {
            self.update(update);
        }
    }

    /// Spells a path that is relative to the workspace as the editor would.
    pub fn place(&self, path: &str) -> PathBuf {
        let real = normalized(&self.workspace.root.join(path));
        (real.strip_prefix(&self.workspace.start)).map_or(real.clone(), |rest| self.cwd.join(rest))
    }
}
