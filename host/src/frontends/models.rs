//! The models that a server offers, and logins to it, for the subcommands and the chat.

use anyhow::{Context, Result, ensure};

use super::view;
use crate::config::{KnownModel, Login, Logins, ModelSettings, PRICES_AS_OF};
use crate::contract::catalogue::Model;
use crate::session::{NO_MODEL, Project};

const MAX_KEY_BYTES: usize = 4096;

/// What the server says of a model, filled in from the built-in table.
pub fn completed(settings: &ModelSettings, mut model: Model) -> (Model, Option<KnownModel>) {
    let known = KnownModel::find(&settings.provider, &model.id);
    if let Some(known) = known {
        model
            .context_window_tokens
            .get_or_insert(known.context_tokens);
        model.has_sight.get_or_insert(true);
    }
    (model, known)
}

pub fn table(settings: &ModelSettings, offered: Vec<Model>) -> String {
    let row = |model: Model| {
        let (model, known) = completed(settings, model);
        let prices = known.map(|known| known.prices(0));
        let in_use = if is_named(&model, &settings.model) {
            " *"
        } else {
            ""
        };
        let cells = [
            Some(format!("{}{in_use}", model.id)),
            model
                .context_window_tokens
                .map(|it| view::tokens(it.into())),
            model
                .has_sight
                .map(|it| if it { "yes" } else { "no" }.to_owned()),
            prices.map(|it| format!("${}, ${}", it.input, it.output)),
        ];
        cells.map(Option::unwrap_or_default).to_vec()
    };
    let table = view::table(
        &["MODEL", "CONTEXT", "PICTURES", "IN, OUT"],
        offered.into_iter().map(row),
    );
    format!("{table}\n\n* is in use. Prices are for a million tokens, as of {PRICES_AS_OF}.")
}

/// The warning for a model that is not among those `offered`.
pub fn lacking(settings: &ModelSettings, offered: &[Model]) -> Option<String> {
    let name = &settings.model;
    let distance = |model: &&Model| strsim::damerau_levenshtein(&model.id, name);
    let near = offered
        .iter()
        .min_by_key(distance)
        .filter(|it| distance(it) <= 3);
    let hint = near.map(|model| format!(" Did you mean {}?", model.id));
    (!name.is_empty() && !offered.iter().any(|model| is_named(model, name))).then(|| {
        format!(
            "the server does not list a model {name}.{}",
            hint.unwrap_or_default()
        )
    })
}

/// Servers also take a name without its date or its `:latest`.
fn is_named(model: &Model, name: &str) -> bool {
    let is_date =
        |rest: &str| rest.starts_with("-20") && rest[1..].replace('-', "").parse::<u32>().is_ok();
    let rest = model.id.strip_prefix(name.trim_start_matches("models/"));
    rest.is_some_and(|rest| rest.is_empty() || rest == ":latest" || is_date(rest))
}

/// Stores `key` for the server of `login`.
pub fn log_in(project: &Project, login: Login, key: &str) -> Result<()> {
    let key = key.trim_start_matches('\u{feff}').trim();
    ensure!(!key.is_empty(), "no key was given, so nothing was stored.");
    ensure!(
        key.len() < MAX_KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "that is not a key, so nothing was stored. Give the key alone, on one line."
    );
    let key = Some(key.to_owned());
    Logins::add(&project.settings.folders, Login { key, ..login })
}

pub fn in_use(project: &Project) -> Result<ModelSettings> {
    Ok(project.chosen_model()?.context(NO_MODEL)?.settings)
}
