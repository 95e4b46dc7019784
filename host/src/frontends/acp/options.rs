//! The options that an editor shows for a session: the mode, the model and the effort.

use std::sync::LazyLock;

use agent_client_protocol_schema::v1 as acp;
use anyhow::Result;
use clap::CommandFactory;

use super::modes;
use super::rpc::invalid;
use crate::base::escapes::reveal_line;
use crate::config::{KnownModel, Mode, ModelChoice, ModelSettings};
use crate::contract::catalogue::Model;
use crate::frontends::args::Flags;
use crate::frontends::models;
use crate::session::{Project, Session, Setting};

const MODEL: &str = "model";
const EFFORT: &str = "effort";
const DEFAULT_EFFORT: &str = "default";
/// The last entry among the models. It stands for the server's list, so that a session opens without
/// a request.
const MORE_MODELS: &str = "(more)";
const MAX_NAME_BYTES: usize = 256;
/// Harbor names its model here, as `PROVIDER/MODEL`. It chooses only among the listed models, and
/// would otherwise measure the one in use without a word.
const HARBOR_MODEL: &str = "ACP_RUNNER_REQUESTED_MODEL";

/// The levels that `--effort` takes.
static EFFORTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let command = Flags::command();
    let flag = command.get_arguments().filter(|it| it.get_id() == EFFORT);
    let levels = flag.flat_map(clap::Arg::get_possible_values);
    levels.map(|level| level.get_name().to_owned()).collect()
});

pub struct Options {
    pub mode: Mode,
    /// The project with the model that is chosen.
    pub project: Project,
    /// The server's models, once the person has asked for them.
    pub offered: Vec<Model>,
    /// The models that were in use or asked for. They stay listed, so that there is a way back.
    named: Vec<String>,
}

/// What `session/set_config_option` asks for.
pub enum Change {
    Mode(Mode),
    Model(String),
    /// `None` leaves the effort to the settings and the provider.
    Effort(Option<String>),
    ListModels,
}

impl Change {
    pub fn of(request: &acp::SetSessionConfigOptionRequest) -> acp::Result<Self> {
        let acp::SessionConfigOptionValue::ValueId { value } = &request.value else {
            return Err(invalid("each option takes a name as its value."));
        };
        match (&*request.config_id.0, &*value.0) {
            (modes::OPTION, name) => modes::named(name).map(Self::Mode),
            (MODEL, MORE_MODELS) => Ok(Self::ListModels),
            (MODEL, name) if is_model_name(name) => Ok(Self::Model(name.to_owned())),
            (MODEL, _) => Err(invalid(format!(
                "a model's name is one line of 1 to {MAX_NAME_BYTES} bytes."
            ))),
            (EFFORT, DEFAULT_EFFORT) => Ok(Self::Effort(None)),
            (EFFORT, level) if EFFORTS.iter().any(|it| it == level) => {
                Ok(Self::Effort(Some(level.to_owned())))
            }
            (EFFORT, _) => Err(invalid(format!(
                "the efforts are {DEFAULT_EFFORT}, {}.",
                EFFORTS.join(", ")
            ))),
            _ => Err(invalid("the options are mode, model and effort.")),
        }
    }
}

impl Options {
    pub fn new(project: Project, mode: Mode) -> Self {
        let in_use = models::in_use(&project).map(|settings| settings.model);
        let for_harbor = std::env::var(HARBOR_MODEL).map(|name| {
            let (_, model) = name.split_once('/').unwrap_or(("", &name));
            model.trim().to_owned()
        });
        Self {
            mode,
            project,
            offered: Vec::new(),
            named: in_use.into_iter().chain(for_harbor).collect(),
        }
    }

    /// Without a model that can be used, there is only the mode.
    pub fn all(&self) -> Vec<acp::SessionConfigOption> {
        let mut all = vec![modes::option(self.mode)];
        if let Some(settings) = self.model() {
            all.extend([self.model_option(&settings), effort_option(&settings)]);
        }
        all
    }

    pub fn model(&self) -> Option<ModelSettings> {
        models::in_use(&self.project).ok()
    }

    /// Changes the model of the session's next turns, and takes up a new login. If the model cannot be
    /// used, nothing changes.
    pub fn choose(
        &mut self,
        session: &Session,
        change: impl FnOnce(&mut ModelChoice),
    ) -> Result<()> {
        let mut choice = self.project.options.model.clone();
        change(&mut choice);
        session.set(Setting::Model(choice.clone()))?;
        self.project = self.project.clone().with_model(choice)?;
        let name = self.model().map(|settings| settings.model);
        self.named
            .extend(name.filter(|name| !self.named.contains(name)));
        Ok(())
    }

    /// The size of the model's context, by the server's list or else by the built-in table.
    pub fn context_tokens(&self, settings: &ModelSettings) -> Option<u32> {
        let listed = self.offered.iter().find(|it| it.id == settings.model);
        (listed.and_then(|model| model.context_window_tokens))
            .or(settings.known.map(|known| known.context_tokens))
    }

    fn model_option(&self, settings: &ModelSettings) -> acp::SessionConfigOption {
        let mut names = Vec::from_iter(self.named.iter().map(String::as_str));
        if self.offered.is_empty() {
            names.extend(KnownModel::names_at(&settings.provider));
        }
        names.extend(self.offered.iter().map(|model| model.id.as_str()));
        names.retain(|name| is_model_name(name));
        names.push(&settings.model);
        names.sort_unstable();
        names.dedup();
        let choice = |name: &str| {
            let shown = if name.is_empty() { "default" } else { name };
            acp::SessionConfigSelectOption::new(name.to_owned(), reveal_line(shown))
        };
        let more = acp::SessionConfigSelectOption::new(MORE_MODELS, "More…")
            .description("Ask the server which models it offers");
        let choices = Vec::from_iter(names.into_iter().map(choice).chain([more]));
        acp::SessionConfigOption::select(MODEL, "Model", settings.model.clone(), choices)
            .description(format!("The model at {}", settings.provider))
            .category(acp::SessionConfigOptionCategory::Model)
    }
}

fn effort_option(settings: &ModelSettings) -> acp::SessionConfigOption {
    let current = (settings.options.get("reasoningEffort")).map_or(DEFAULT_EFFORT, String::as_str);
    let mut levels = vec![DEFAULT_EFFORT];
    levels.extend(EFFORTS.iter().map(String::as_str));
    // The config may hold any word of the vendor's.
    if !levels.contains(&current) {
        levels.push(current);
    }
    let choice = |it: &str| acp::SessionConfigSelectOption::new(it.to_owned(), it);
    let choices = Vec::from_iter(levels.into_iter().map(choice));
    acp::SessionConfigOption::select(EFFORT, "Effort", current.to_owned(), choices)
        .description("How hard the model thinks")
        .category(acp::SessionConfigOptionCategory::ThoughtLevel)
}

fn is_model_name(name: &str) -> bool {
    !name.trim().is_empty() && name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control)
}
