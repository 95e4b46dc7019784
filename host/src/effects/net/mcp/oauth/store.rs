//! The logins to MCP servers: one private file for each address, whose tokens go to no other.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rmcp::transport::auth::{AuthorizationMetadata, OAuthClientConfig};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, StoredCredentials,
    WWWAuthenticateParams,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::manager_for;
use crate::base::{Cancel, stored};
use crate::config::Folders;
use crate::effects::platform;
use crate::redact::Redactor;

#[derive(Clone)]
pub struct ServerLogins {
    folder: PathBuf,
    /// It learns each token that is read or stored.
    redactor: Arc<Redactor>,
}

/// The place of one server's login, which may not exist.
#[derive(Clone)]
pub struct LoginFile {
    all: ServerLogins,
    address: Url,
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Login {
    /// The server's name for itself in requests for tokens.
    pub resource: Option<String>,
    /// The authorization server as it was at the login. A refresh token goes nowhere else.
    pub metadata: AuthorizationMetadata,
    pub client_secret: Option<String>,
    pub credentials: StoredCredentials,
    /// The scopes that the server has asked for since, which the next login requests.
    pub wanted_scopes: Vec<String>,
}

impl ServerLogins {
    pub fn new(folders: &Folders, redactor: Arc<Redactor>) -> Self {
        let folder = folder(folders);
        Self { folder, redactor }
    }

    /// The tokens of all logins, to be masked. A damaged file is reported when its server starts.
    pub fn secrets(folders: &Folders) -> Vec<String> {
        let logins = files_in(&folder(folders)).filter_map(|path| stored::load(&path).ok()?);
        logins.flat_map(|login: Login| login.secrets()).collect()
    }

    pub fn of(&self, address: &Url) -> LoginFile {
        let digest = stored::sha256(address.as_str().as_bytes());
        LoginFile {
            all: self.clone(),
            address: address.clone(),
            path: self.folder.join(format!("{}.json", &digest[..32])),
        }
    }

    /// Returns how many logins there were.
    pub fn remove_all(&self) -> Result<usize> {
        files_in(&self.folder)
            .map(|path| stored::remove(&path).map(usize::from))
            .sum()
    }
}

impl LoginFile {
    /// When the login was last written, if there is one.
    pub fn stored_at(&self) -> Option<SystemTime> {
        self.path.metadata().ok()?.modified().ok()
    }

    /// Returns whether there was a login.
    pub fn remove(&self) -> Result<bool> {
        stored::remove(&self.path)
    }

    /// Returns what supplies the login's token and renews it, if there is a login.
    pub async fn resume(&self) -> Result<Option<AuthorizationManager>> {
        let Some(login) = self.read()? else {
            return Ok(None);
        };
        let mut manager = manager_for(&self.address).await?;
        if login.resource.is_some_and(|it| it != self.address.as_str()) {
            // The manager learns the server's other name only by looking it up.
            let _ = manager.resolve_metadata().await;
        }
        manager.set_metadata(login.metadata);
        let mut client = OAuthClientConfig::new(login.credentials.client_id, self.address.as_str());
        client.client_secret = login.client_secret;
        manager.configure_client(client)?;
        manager.set_credential_store(self.clone());
        Ok(Some(manager))
    }

    /// Keeps the scopes that a refusal asks for.
    pub async fn note_challenge(&self, challenge: &str) -> Result<()> {
        let Some(scopes) = WWWAuthenticateParams::parse(challenge, &self.address).scope else {
            return Ok(());
        };
        let _lock = self.lock().await?;
        self.change(|login| {
            let mut wanted = std::mem::take(&mut login.wanted_scopes);
            wanted.extend(scopes.split_whitespace().map(String::from));
            login.wanted_scopes = distinct(wanted);
        })
    }

    pub(super) fn read(&self) -> Result<Option<Login>> {
        let login: Option<Login> = stored::load(&self.path)?;
        (login.iter()).for_each(|login| self.all.redactor.add_keys(&login.secrets()));
        Ok(login)
    }

    pub(super) fn write(&self, login: &Login) -> Result<()> {
        self.all.redactor.add_keys(&login.secrets());
        stored::save(&self.path, login)
    }

    /// A refresh token works only once, so processes take turns in renewing a login.
    pub(super) async fn lock(&self) -> Result<File> {
        let folder = &self.all.folder;
        let cannot = || format!("cannot lock {}", folder.display());
        platform::create_private_dir(folder).with_context(cannot)?;
        let lock = File::open(folder).with_context(cannot)?;
        loop {
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Cancel::POLL_INTERVAL).await,
                // A file system without locks must not prevent every login.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(lock),
            }
        }
    }

    /// A login that was removed meanwhile stays removed.
    fn change(&self, change: impl FnOnce(&mut Login)) -> Result<()> {
        self.read()?.map_or(Ok(()), |mut login| {
            change(&mut login);
            self.write(&login)
        })
    }
}

#[async_trait::async_trait]
impl CredentialStore for LoginFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map_err(failed)?.map(|login| login.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        (self.change(|login| login.credentials = credentials)).map_err(failed)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(failed)
    }

    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let lock = self.lock().await.map_err(failed)?;
        Ok(Some(CredentialRefreshGuard::new(lock)))
    }
}

impl Login {
    fn secrets(&self) -> Vec<String> {
        let response = json!(self.credentials.token_response);
        let tokens = ["access_token", "refresh_token", "id_token"].into_iter();
        (tokens.filter_map(|key| response[key].as_str().map(String::from)))
            .chain(self.client_secret.clone())
            .collect()
    }
}

pub(super) fn distinct(mut scopes: Vec<String>) -> Vec<String> {
    scopes.sort();
    scopes.dedup();
    scopes
}

/// It lies beside the providers' keys, where commands cannot enter.
fn folder(folders: &Folders) -> PathBuf {
    folders.data.join("mcp-logins")
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn failed(error: anyhow::Error) -> AuthError {
    AuthError::CredentialStoreError(format!("{error:#}"))
}
