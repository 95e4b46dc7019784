//! `mcp login` and `mcp logout`.

use std::io::{IsTerminal, stdin};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use crate::effects::net::mcp::oauth::{self, PastedAddress};
use crate::effects::platform::LOCATIONS;
use crate::frontends::view::{self, counted};
use crate::session::Project;

pub fn log_in(project: &Project, name: &str, scopes: &[String], has_browser: bool) -> Result<()> {
    let (settings, keys, mut warnings) = (&project.settings, project.key_variables(), Vec::new());
    let cannot = |error| anyhow!("cannot log in to {name}: {error:#}.");
    let server = settings
        .mcp_server(name, keys, &mut warnings)
        .map_err(cannot)?;
    let mut oauth = settings
        .oauth_settings(name, keys, &mut warnings)
        .map_err(cannot)?;
    ensure!(
        !server.has_own_token(),
        "{name} has an Authorization header, which is sent in place of a login. Remove that first."
    );
    warnings.iter().for_each(|warning| view::warning(warning));
    if !scopes.is_empty() {
        oauth.scopes = Some(scopes.join(" "));
    }
    let secrets = Vec::from_iter(server.secrets().chain(oauth.client_secret.clone()));
    project.redactor.add_keys(&secrets);
    let show = |page: &Url, pasted| {
        view::say(&format!("To log in to {name}, visit:\n{page}"));
        if has_browser {
            open_in_browser(page);
        }
        if stdin().is_terminal() {
            view::note("If the browser is on another machine, paste the address at which it ends.");
            thread::spawn(move || read_pasted(&pasted));
        }
    };
    oauth::log_in(&server, &oauth, project.server_options(None), show).map_err(|error| {
        anyhow!(
            "cannot log in to {name}: {}",
            project.masker().text(&format!("{error:#}"))
        )
    })?;
    view::say(&format!("Logged in to {name}."));
    Ok(())
}

pub fn log_out(project: &Project, name: Option<&str>) -> Result<()> {
    let logins = project.server_logins();
    let Some(name) = name else {
        view::say(&format!(
            "Removed {}.",
            counted(logins.remove_all()?, "login")
        ));
        return Ok(());
    };
    let server = (project.settings).mcp_server(name, project.key_variables(), &mut Vec::new());
    let server = server.map_err(|error| anyhow!("cannot log out of {name}: {error:#}."))?;
    let address = server
        .address()
        .with_context(|| format!("{name} has no address, and so no login."))?;
    view::say(&match logins.of(&address).remove()? {
        true => format!("Logged out of {name}."),
        false => format!("There is no login to {name}."),
    });
    Ok(())
}

/// The address has been printed, so a machine without a browser loses nothing.
fn open_in_browser(page: &Url) {
    let chosen = std::env::var("BROWSER")
        .ok()
        .and_then(|it| shlex::split(&it));
    let (program, arguments) = match chosen.as_deref() {
        Some([program, arguments @ ..]) => (program.as_str(), arguments),
        _ => (LOCATIONS.opener, &[][..]),
    };
    let mut command = Command::new(program);
    command
        .args(arguments.iter().filter(|it| *it != "%s"))
        .arg(page.as_str());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // A browser may run until its window is closed.
    thread::spawn(move || command.status());
}

fn read_pasted(pasted: &PastedAddress) {
    for line in stdin().lines().map_while(Result::ok) {
        if pasted.offer(&line) {
            return;
        }
        view::note("That is not it. The address has /callback?code= in it.");
    }
}
