//! Sets up a model in a chat that has none.

use anyhow::{Context, Result, ensure};

use super::menu::Item;
use super::screen::{Dialog, Screen};
use crate::config::{Login, Logins, ModelChoice, NoKey};
use crate::frontends::invocation::Cli;
use crate::frontends::view::keyboard::EchoOff;
use crate::frontends::{models, signals, view};
use crate::session::{NO_MODEL, Project};

const VENDORS: [(&str, &str); 3] = [
    ("Anthropic", "anthropic"),
    ("OpenAI", "openai"),
    ("Google", "google"),
];
const OLLAMA: &str = "ollama";

/// Returns the project with a model that can be used, after asking for what it lacks.
pub fn with_model(cli: &Cli, project: Project, screen: &mut Screen) -> Result<Project> {
    match project.chosen_model().map(|chosen| chosen.is_some()) {
        Ok(true) => return Ok(project),
        Ok(false) => choose(&project, screen)?,
        Err(error) if error.is::<NoKey>() => {
            let named = project
                .settings
                .choose_provider(&project.options.model)
                .context(NO_MODEL)?;
            ask_for_key(&project, &named.name, screen)?.ok_or(error)?;
        }
        Err(error) => return Err(error),
    }
    cli.project_with(cli.settings_at(&project.settings.workspace.start)?)
}

/// `--login`. It asks even if there is a key, since the server may have refused that one.
pub fn log_in(cli: &Cli) -> Result<u8> {
    ensure!(
        super::is_possible(cli) && cli.args.goal.is_empty(),
        "--login needs a terminal, and takes no goal. In a script, use `brass-agent login PROVIDER`."
    );
    let project = cli.project()?;
    signals::defer()?;
    let mut screen = Screen::open(&project)?;
    match project.settings.choose_provider(&project.options.model) {
        Some(chosen) => {
            ask_for_key(&project, &chosen.name, &mut screen)?.context("no key was given.")?
        }
        None => choose(&project, &mut screen)?,
    }
    Ok(0)
}

fn choose(project: &Project, screen: &mut Screen) -> Result<()> {
    let mut local = project.clone();
    local.options.model = ModelChoice {
        provider: Some(OLLAMA.to_owned()),
        ..ModelChoice::default()
    };
    let pulled = local.offered_models(&signals::cancel()).unwrap_or_default();
    let items = (pulled
        .iter()
        .map(|model| Item::new(&model.id, "in your Ollama, with no key")))
    .chain(VENDORS.map(|(name, _)| Item::new(name, "with an API key")));
    view::say_wrapped("No model is set up yet. For another server, set BRASS_LLM_BASE_URL.");
    let chosen = screen
        .ask(Dialog::list("Use:", items.collect()))
        .context(NO_MODEL)?
        .item;
    match pulled.get(chosen) {
        Some(model) => {
            let login = Login {
                model: Some(model.id.clone()),
                ..project.new_login(OLLAMA)?
            };
            Logins::add(&project.settings.folders, login)
        }
        None => ask_for_key(project, VENDORS[chosen - pulled.len()].1, screen)?.context(NO_MODEL),
    }
}

/// Returns `None` if the person gives none.
fn ask_for_key(project: &Project, provider: &str, screen: &mut Screen) -> Result<Option<()>> {
    let login = project.new_login(provider)?;
    let _hidden = screen.terminal.is_dumb.then(EchoOff::start);
    while let Some(answer) = screen.ask(Dialog::secret(&format!("The key for {}:", login.address)))
    {
        match models::log_in(project, login.clone(), &answer.text) {
            Ok(()) => {
                view::note("The key is stored for you alone. `brass-agent logout` removes it.");
                return Ok(Some(()));
            }
            Err(error) => view::failure(&error),
        }
    }
    Ok(None)
}
