//! What a project can find out about a model's server, outside a turn.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{NO_MODEL, Project};
use crate::base::Cancel;
use crate::config::{Login, Mode, ModelChoice};
use crate::contract::catalogue;
use crate::effects::model::ModelContext;
use crate::gate::{Choice, Event, Frontend, Question};

/// Listing models has no steps to show, and asks nothing.
struct Unwatched;

impl Project {
    /// The server's models, in the order of their names.
    pub fn offered_models(&self, cancel: &Cancel) -> Result<Vec<catalogue::Model>> {
        self.settings.require_trust()?;
        let gate = Arc::new(self.gate(Mode::ReadOnly, Arc::new(Unwatched), cancel.clone()));
        let model = self.model(&gate, ModelContext::default())?;
        let mut offered = model.context(NO_MODEL)?.offered(cancel)?;
        offered.sort_by(|one, other| one.id.cmp(&other.id));
        Ok(offered)
    }

    /// A login, still without its key, for the address at which the settings reach this provider.
    pub fn new_login(&self, provider: &str) -> Result<Login> {
        self.settings.require_trust()?;
        let flags = ModelChoice {
            provider: Some(provider.to_owned()),
            ..ModelChoice::default()
        };
        let choice = self.settings.choose_provider(&flags).context(NO_MODEL)?;
        let service = self.service_of(&choice.name)?.1.defaults();
        ensure!(
            service.takes_key,
            "the provider {} takes no key.",
            choice.name
        );
        Ok(Login {
            address: self.settings.login_address(&choice, &service)?,
            provider: choice.name,
            key: None,
            model: self.options.model.model.clone(),
        })
    }
}

impl Frontend for Unwatched {
    fn event(&self, _: Event) {}

    fn ask(&self, _: Question, _: &Cancel) -> Choice {
        Choice::Reject(None)
    }
}
