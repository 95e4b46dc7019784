//! `trust`: shows what a repository's files ask for, and grants or revokes it.

use anyhow::Result;

use crate::base::escapes::reveal;
use crate::config::{Settings, Sources, Trust};
use crate::effects::platform;
use crate::frontends::invocation::Cli;
use crate::frontends::view;

pub fn run(cli: &Cli, revoke: bool) -> Result<u8> {
    let (workspace, folders) = cli.locate()?;
    let repository = workspace.checkout.display().to_string();
    if revoke {
        let was_trusted = Trust::revoke(&workspace, &folders)?;
        view::say(&if was_trusted {
            format!("{repository} is no longer trusted.")
        } else {
            format!("{repository} was not trusted.")
        });
        return Ok(0);
    }

    let settings = Settings::load(
        workspace,
        folders,
        &Sources {
            trust: false,
            ..cli.sources()
        },
    )?;
    let trust = &settings.trust;
    let mut file = None;
    let is_listed = |key: String| trust.privileges.iter().any(|it| it.key() == key);
    let for_models = trust.for_models.iter().filter(|it| !is_listed(it.key()));
    for privilege in trust.privileges.iter().chain(for_models) {
        if file.replace(&privilege.file) != Some(&privilege.file) {
            view::say(&format!(
                "{} sets:",
                reveal(&privilege.file.to_string_lossy())
            ));
        }
        let effect = if privilege.moves_key() {
            "decides where your key goes or what code is loaded"
        } else if privilege.is_server() {
            "starts a program outside the sandbox, or connects to a server"
        } else if !is_listed(privilege.key()) {
            "counts for a model's own commands and tools only with trust"
        } else {
            "lets a run do more without you"
        };
        let setting = format!("{} = {}", privilege.key(), privilege.value).replace('\n', "\\n");
        view::say(&format!("  {}\n    {effect}", reveal(&setting)));
    }
    view::say(
        "With trust, the repository's commands write to the package caches that your other projects use, \
         and its install commands get your registry logins.",
    );
    if trust.covers_scripts() {
        view::say("It is trusted already. `brass-agent trust --revoke` withdraws that.");
        return Ok(0);
    }
    cli.confirm(&format!("Trust {}?", reveal(&repository)))?;
    platform::create_private_dir(&settings.folders.state)?;
    trust.grant()?;
    view::say("Trusted, until a setting that needs trust changes.");
    Ok(0)
}
