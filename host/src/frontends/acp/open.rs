//! Starts, loads and lists an editor's sessions. They are the same conversations as the chat's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use serde_json::Value;

use super::editor::Editor;
use super::options::Options;
use super::queue::OpenSession;
use super::rpc::{Rpc, failed, failure, invalid, read};
use super::{login, modes, replay, servers, slash};
use crate::config::{Folders, McpServer};
use crate::frontends::invocation::Cli;
use crate::frontends::models;
use crate::session::{
    ConversationInfo, ConversationStore, Resume, Session, SessionOptions, TurnPolicy,
};

pub struct OpenRequest {
    cwd: PathBuf,
    servers: Vec<Result<McpServer, String>>,
    pub past: OpenMode,
}

pub enum OpenMode {
    None,
    Replayed(acp::SessionId),
    /// The editor still shows this session, so it needs no replay.
    Resumed(acp::SessionId),
}

impl OpenMode {
    pub fn id(&self) -> Option<&acp::SessionId> {
        match self {
            Self::None => None,
            Self::Replayed(id) | Self::Resumed(id) => Some(id),
        }
    }
}

impl OpenRequest {
    /// Reads `session/new`, `session/load` or `session/resume`.
    pub fn read(method: &str, mut params: Value) -> acp::Result<Self> {
        let servers = servers::take_from(&mut params);
        let (cwd, past) = match method {
            "session/load" => read(params)
                .map(|it: acp::LoadSessionRequest| (it.cwd, OpenMode::Replayed(it.session_id))),
            "session/resume" => read(params)
                .map(|it: acp::ResumeSessionRequest| (it.cwd, OpenMode::Resumed(it.session_id))),
            _ => read(params).map(|it: acp::NewSessionRequest| (it.cwd, OpenMode::None)),
        }?;
        Ok(Self { cwd, servers, past })
    }

    /// Opens the session and, on success, responds to `request`.
    pub fn carry_out(
        self,
        cli: &Cli,
        rpc: &Arc<Rpc>,
        request: &acp::RequestId,
    ) -> acp::Result<OpenSession> {
        let settings = cli.settings_at(absolute(&self.cwd)?).map_err(failed)?;
        let project = cli.project_with(settings).map_err(failed)?;
        let template = cli.conversation_prompt(&project).map_err(failed)?;
        let (mode, mut warnings) = (cli.mode(&project), project.settings.warnings.clone());
        // An earlier conversation can be read without a key.
        if let (OpenMode::None, Err(error)) = (&self.past, models::in_use(&project))
            && login::would_mend(&error)
        {
            return Err(login::required(error));
        }
        let servers = self.servers.into_iter();
        let usable = servers.filter_map(|server| server.map_err(|why| warnings.push(why)).ok());
        let options = SessionOptions {
            policy: TurnPolicy::INTERACTIVE,
            mode,
            resume: (self.past.id()).map_or(Resume::Nothing, |id| Resume::Id(id.0.to_string())),
            servers: usable.collect(),
            shows_whole_files: true,
        };
        let session = Session::open(&project, options)
            .map_err(|error| failure(acp::ErrorCode::ResourceNotFound, error))?;

        let status = session.status();
        let id = acp::SessionId::new(status.id);
        let options = Options::new(project.clone(), mode);
        let editor = Editor::new(Arc::clone(rpc), id.clone(), self.cwd, options);
        if let OpenMode::Replayed(_) = self.past {
            let updates = replay::updates(&session.history());
            updates.into_iter().for_each(|update| editor.update(update));
        }
        let (list, options) = (modes::list(mode), editor.options().all());
        if let OpenMode::None = self.past {
            let response = acp::NewSessionResponse::new(id);
            rpc.respond(request, response.modes(list).config_options(options));
        } else {
            let response = acp::LoadSessionResponse::new();
            rpc.respond(request, response.modes(list).config_options(options));
        }
        editor.update(slash::offer(&project, Vec::new()));
        editor.change_usage(|usage| {
            usage.use_model(&editor.options());
            usage.estimate(session.size());
            usage.cost = status.usage.cost;
        });
        Ok(OpenSession {
            warnings,
            editor: Arc::new(editor),
            session: Arc::new(session),
            project,
            template,
        })
    }
}

/// Lists the sessions on one page, since a workspace keeps few.
pub fn list(cli: &Cli, asked: acp::ListSessionsRequest) -> acp::Result<acp::ListSessionsResponse> {
    let stored = match &asked.cwd {
        Some(cwd) => {
            let (workspace, folders) = cli.locate_from(absolute(cwd)?).map_err(failed)?;
            ConversationStore::of(&folders, &workspace, true).list()
        }
        None => ConversationStore::list_all(&Folders::locate().map_err(failed)?),
    };
    let describe = |listed: ConversationInfo| {
        acp::SessionInfo::new(listed.id, asked.cwd.clone().unwrap_or(listed.workspace))
            .title(listed.title)
            .updated_at(humantime::format_rfc3339_seconds(listed.updated).to_string())
    };
    let known = stored
        .into_iter()
        .filter(|listed| listed.workspace.is_absolute());
    Ok(acp::ListSessionsResponse::new(
        known.map(describe).collect(),
    ))
}

fn absolute(cwd: &Path) -> acp::Result<&Path> {
    (cwd.is_absolute() && cwd.is_dir())
        .then_some(cwd)
        .ok_or_else(|| {
            invalid(format!(
                "cwd must be the absolute path of a folder, and {} is not.",
                cwd.display()
            ))
        })
}
