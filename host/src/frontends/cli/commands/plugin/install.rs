//! `plugin add`, `update` and `push`: installing and publishing components.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::base::escapes::reveal_line;
use crate::base::{Cancel, decoding, stored};
use crate::effects::net::http::Http;
use crate::effects::net::oci::{self, Address, Artifact};
use crate::effects::platform;
use crate::frontends::invocation::Cli;
use crate::frontends::view;
use crate::plugin::{
    Installation, Installed, Kind, MAX_COMPONENT_BYTES, Manifest, Runtime, inspect, interfaces,
    is_reserved_name,
};

pub fn add(cli: &Cli, source: &str, expected: Option<&str>, replace: bool) -> Result<()> {
    let project = cli.project()?;
    let address = (Address::is_meant_by(source).then(|| source.parse())).transpose()?;
    let bytes = match (&address, Url::parse(source).ok().filter(Url::has_host)) {
        (Some(address), _) => pull(address)?,
        (None, Some(url)) => {
            ensure!(
                url.scheme() == "https",
                "{source} is not an HTTPS address. Use one, or download the file yourself."
            );
            ensure!(
                expected.is_some(),
                "an address needs --sha256 DIGEST, so that you get the file that you mean."
            );
            view::with_progress(&format!("downloading {source}"), || download(url))
                .with_context(|| format!("cannot download {source}"))?
        }
        (None, None) => decoding::read_bytes(Path::new(source), MAX_COMPONENT_BYTES)?,
    };
    let sha256 = stored::sha256(&bytes);
    if let Some(expected) = expected {
        ensure!(
            sha256.eq_ignore_ascii_case(expected.trim()),
            "{source} was refused: its sha256 is {sha256}, not {expected}."
        );
    }

    let manifest = examine(&project.plugins.runtime, source, &bytes)?;
    let (kind, name) = (manifest.kind(), &manifest.name);
    ensure!(
        replace || !is_reserved_name(kind, name),
        "{source} takes the name of the built-in {kind} {name}. Pass --replace to use it instead."
    );

    view::say(&format!(
        "{kind} {name} {}\n{}\nsha256 {sha256}\n",
        reveal_line(&manifest.version),
        reveal_line(&manifest.summary)
    ));
    show_powers("It may:", &manifest.powers());
    if let Some(present) = project.plugins.get(kind, name) {
        view::say(&format!(
            "It replaces the {} {kind} of that name.",
            present.source()
        ));
    }
    cli.confirm("Add this plugin?")?;
    platform::create_private_dir(&project.settings.folders.data)?;
    Installed::new(&project.settings.folders).add(&manifest, &bytes, address.as_ref())?;
    view::say(&match kind {
        Kind::Detector => format!("Added {name}. See what it finds with `brass-agent detect`."),
        Kind::Tool => format!("Added {name}. The `agent` planner offers its tools."),
        Kind::Provider | Kind::Planner => format!("Added {name}. Use it with --{kind} {name}."),
    });
    Ok(())
}

/// One plugin's failure does not hold up the others; it only sets the exit code.
pub fn update(cli: &Cli, name: Option<&str>) -> Result<u8> {
    let project = cli.project()?;
    let installed = Installed::new(&project.settings.folders);
    let chosen: Vec<Installation> = (installed.installations().into_iter().flatten())
        .map(|(installation, _)| installation)
        .filter(|each| each.address.is_some() && name.is_none_or(|name| name == each.manifest.name))
        .collect();
    if chosen.is_empty() {
        let advice = "Add one with `brass-agent plugin add oci://HOST/NAME:TAG`.";
        match name {
            Some(name) => bail!("no plugin named \"{name}\" came from a registry. {advice}"),
            None => view::say(&format!("No plugin came from a registry. {advice}")),
        }
    }
    let mut code = 0;
    for present in &chosen {
        if let Err(error) = update_one(cli, &project.plugins.runtime, &installed, present) {
            let name = &present.manifest.name;
            view::error(&format!("{name} was not updated: {error:#}"));
            code = 1;
        }
    }
    Ok(code)
}

pub fn push(cli: &Cli, file: &Path, address: &str) -> Result<()> {
    let address: Address = address.parse()?;
    let project = cli.project()?;
    let bytes = decoding::read_bytes(file, MAX_COMPONENT_BYTES)?;
    let manifest = examine(&project.plugins.runtime, &file.to_string_lossy(), &bytes)?;
    let (kind, name) = (manifest.kind(), &manifest.name);
    let (imports, exports) = interfaces(&project.plugins.runtime, &bytes)?;
    let artifact = Artifact {
        component: &bytes,
        file_name: format!("{kind}-{name}.wasm"),
        imports,
        exports,
    };
    let label = format!("pushing to {address}");
    let exact = view::with_progress(&label, || oci::push(&address, &artifact))
        .with_context(|| format!("cannot push to {address}"))?;
    view::say(&format!(
        "Pushed {kind} {name} {} to {address}\nThis very version is {exact}",
        reveal_line(&manifest.version)
    ));
    Ok(())
}

fn update_one(
    cli: &Cli,
    runtime: &Runtime,
    installed: &Installed,
    present: &Installation,
) -> Result<()> {
    let old = &present.manifest;
    let (kind, name) = (old.kind(), &old.name);
    let address: Address = present.address.as_deref().unwrap_or_default().parse()?;
    if address.digest().is_some() {
        view::say(&format!(
            "{name} stays as it is: it was added by its digest."
        ));
        return Ok(());
    }
    let bytes = pull(&address)?;
    let sha256 = stored::sha256(&bytes);
    if sha256 == present.sha256 {
        view::say(&format!("{name} is up to date."));
        return Ok(());
    }
    let new = examine(runtime, &address.to_string(), &bytes)?;
    ensure!(
        (new.kind(), &new.name) == (kind, name),
        "{address} now holds another plugin, the {} {}. If you want that one, use `brass-agent plugin add`.",
        new.kind(),
        new.name
    );

    view::say(&format!(
        "{kind} {name} {} -> {}\n{}\nsha256 {sha256}\n",
        reveal_line(&old.version),
        reveal_line(&new.version),
        reveal_line(&new.summary)
    ));
    let only_in = |one: &Manifest, other: &Manifest| {
        let (mut powers, others) = (one.powers(), other.powers());
        powers.retain(|power| !others.contains(power));
        powers
    };
    let (gained, lost) = (only_in(&new, old), only_in(old, &new));
    if gained.is_empty() && lost.is_empty() {
        view::say("Its powers are the same.");
    }
    show_powers("It may now also:", &gained);
    show_powers("It may no longer:", &lost);
    cli.confirm("Update this plugin?")?;
    installed.add(&new, &bytes, Some(&address))?;
    view::say(&format!("Updated {name}."));
    Ok(())
}

fn pull(address: &Address) -> Result<Vec<u8>> {
    let label = format!("pulling {address}");
    view::with_progress(&label, || oci::pull(address, MAX_COMPONENT_BYTES))
        .with_context(|| format!("cannot pull {address}"))
}

fn download(url: Url) -> Result<Vec<u8>> {
    let http = Http::for_download()?;
    let cancel = Cancel::default();
    let mut response = http.get(url, &cancel)?;
    ensure!(
        response.status() == 200,
        "the server answered HTTP {}",
        response.status()
    );
    response.body_within(MAX_COMPONENT_BYTES)?.with_context(|| {
        format!(
            "it is larger than the limit of {} MiB",
            MAX_COMPONENT_BYTES >> 20
        )
    })
}

fn examine(runtime: &Runtime, source: &str, bytes: &[u8]) -> Result<Manifest> {
    let label = format!("compiling {source} ({} KiB)", bytes.len().div_ceil(1024));
    view::with_progress(&label, || inspect(runtime, bytes))
        .with_context(|| format!("{source} was refused"))
}

fn show_powers(heading: &str, powers: &[String]) {
    if !powers.is_empty() {
        view::say(heading);
    }
    for power in powers {
        view::say(&format!("  - {}", reveal_line(power)));
    }
}
