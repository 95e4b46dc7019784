//! `login`, `logout` and `models`.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::config::{Logins, PRICES_AS_OF};
use crate::effects::platform;
use crate::frontends::invocation::Cli;
use crate::frontends::view::keyboard::EchoOff;
use crate::frontends::view::stream::Stream;
use crate::frontends::{models, signals, view};

pub fn login(cli: &Cli, provider: &str) -> Result<u8> {
    let project = cli.project()?;
    let login = project.new_login(provider)?;
    let (name, address, cancel) = (
        login.provider.clone(),
        login.address.clone(),
        signals::defer()?,
    );
    let hidden = EchoOff::start();
    if stdin().is_terminal() {
        Stream::Err.write(&format!("The key for {address} (it is not shown): "));
    }
    let key = platform::read_answer(&cancel).unwrap_or_default();
    if hidden.is_some() {
        Stream::Err.write("\n");
    }
    models::log_in(&project, login, &key)?;
    view::say(&format!(
        "The key is stored, and is sent only to {address}. `brass-agent logout {name}` removes it."
    ));
    Ok(0)
}

pub fn logout(cli: &Cli, provider: Option<&str>) -> Result<u8> {
    let settings = cli.settings()?;
    let provider = provider.map(|name| settings.provider_called(name));
    let removed = Logins::remove(&settings.folders, provider.as_deref())?;
    ensure!(!removed.is_empty(), "no such login is stored.");
    for login in removed {
        view::say(&format!(
            "Removed the login to {} at {}.",
            login.provider, login.address
        ));
    }
    Ok(0)
}

pub fn list(cli: &Cli) -> Result<u8> {
    let project = cli.project()?;
    let (settings, offered) = (
        models::in_use(&project)?,
        project.offered_models(&signals::defer()?)?,
    );
    let warning = models::lacking(&settings, &offered);
    if cli.args.output.json {
        let as_json = |model| {
            let (model, known) = models::completed(&settings, model);
            let prices = known.map(|it| it.prices(0)).map(|it| {
                json!({ "input": it.input, "cachedInput": it.cached_input, "output": it.output, "asOf": PRICES_AS_OF })
            });
            json!({ "id": model.id, "contextTokens": model.context_window_tokens, "takesPictures": model.has_sight, "prices": prices })
        };
        view::json(&offered.into_iter().map(as_json).collect());
    } else {
        view::say(&models::table(&settings, offered));
    }
    warning.iter().for_each(|text| view::warning(text));
    Ok(0)
}
