//! What `brass-agent login` stores: for each server, a key that is sent to no other.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use url::Url;

use super::keys::is_for;
use crate::base::stored;
use crate::config::Folders;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Logins {
    /// The latest comes first.
    logins: Vec<Login>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub provider: String,
    /// The base URL.
    pub address: String,
    /// A local server needs none.
    pub key: Option<String>,
    /// The model for when no setting names one.
    pub model: Option<String>,
}

impl Logins {
    pub fn load(folders: &Folders) -> Result<Self> {
        Ok(stored::load(&file(folders))?.unwrap_or_default())
    }

    /// Replaces the provider's login at the same server.
    pub fn add(folders: &Folders, login: Login) -> Result<()> {
        let (mut all, server) = (Self::load(folders)?, Url::parse(&login.address)?);
        all.logins
            .retain(|old| !old.is_at(&login.provider, &server));
        all.logins.insert(0, login);
        stored::save(&file(folders), &all)
    }

    /// Removes the logins of one provider, or all, and returns them.
    pub fn remove(folders: &Folders, provider: Option<&str>) -> Result<Vec<Login>> {
        let mut all = Self::load(folders)?;
        let is_meant = |login: &mut Login| provider.is_none_or(|name| name == login.provider);
        let removed = Vec::from_iter(all.logins.extract_if(.., is_meant));
        if !removed.is_empty() {
            stored::save(&file(folders), &all)?;
        }
        Ok(removed)
    }

    pub fn all(&self) -> &[Login] {
        &self.logins
    }

    pub(super) fn at(&self, provider: &str, server: &Url) -> Option<&Login> {
        self.logins.iter().find(|it| it.is_at(provider, server))
    }
}

impl Login {
    fn is_at(&self, provider: &str, server: &Url) -> bool {
        self.provider == provider && is_for(Some(&self.address), server)
    }
}

/// It is not beside the config, which people keep in git.
fn file(folders: &Folders) -> PathBuf {
    folders.data.join("logins.json")
}
