//! The hosts that a command may reach with no setting: its project's package registries, and the user's.

use std::fs;
use std::path::Path;

use globset::Glob;
use url::Url;

use super::environment::Environment;
use super::settings_files::addresses_in;
use super::user_setup::UserSetup;
use super::{Sandbox, variables};
use crate::base::decoding::read_regular_file;
use crate::base::hosts::{Destination, HostPattern};
use crate::effects::gateway::{NetworkRules, UserProxies};
use crate::redact::logins;
use crate::stacks::{self, Registries};

const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 2000;
const WEB_PORTS: [u16; 2] = [443, 80];
/// The files in which a project names its own registries.
const PROJECT_SETTINGS: [&str; 6] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    ".cargo/config.toml",
    "uv.toml",
];

/// `programs` are those that the command starts.
pub(super) fn network_rules(
    sandbox: &Sandbox,
    setup: &UserSetup,
    programs: &[String],
) -> NetworkRules {
    let environment = &setup.environment;
    let of_project = setup.registries.get_or_init(|| project_registries(sandbox));
    let is_started = |it: &&Registries| {
        programs
            .iter()
            .any(|program| it.programs.contains(&program.as_str()))
    };
    let of_programs = stacks::each(|it| it.access.registries)
        .filter(is_started)
        .flat_map(|it| public(it.hosts));
    let in_variables = environment
        .texts()
        .filter(|(name, _)| variables::is_about_registry(name));
    let (proxies, registries): (Vec<_>, Vec<_>) = in_variables
        .flat_map(|(name, value)| addresses_in(&format!("{name}={value}")))
        .partition(|(is_proxy, _)| *is_proxy);
    let of_user = setup
        .settings
        .registries
        .iter()
        .chain(registries.iter().map(|(_, url)| url));
    let proxies = Vec::from_iter(
        setup
            .settings
            .proxies
            .iter()
            .cloned()
            .chain(proxies.into_iter().map(|(_, url)| url)),
    );
    NetworkRules {
        hosts: (sandbox.allowed_hosts.iter().chain(of_project).cloned())
            .chain(of_programs)
            .chain(of_user.filter_map(pattern))
            .collect(),
        proxies: UserProxies::new(|name| environment.text(name).map(str::to_owned), &proxies),
        closed_ports: closed_ports(sandbox, environment),
    }
}

/// The variables that the repository's own settings take in.
pub(super) fn project_variables(repository: &Path) -> Vec<String> {
    project_settings(repository)
        .flat_map(|text| logins::variables_in(&text))
        .collect()
}

/// The registries that the repository's files call for.
fn project_registries(sandbox: &Sandbox) -> Vec<HostPattern> {
    let names = file_names(&sandbox.repository);
    let has = |glob: &str| match Glob::new(glob) {
        Ok(pattern) if glob.contains(['*', '?', '[', '{']) => {
            let matcher = pattern.compile_matcher();
            names.iter().any(|name| matcher.is_match(name))
        }
        _ => names.iter().any(|name| name == glob),
    };
    let built_in =
        stacks::each(|it| it.access.registries).filter(|it| it.files.iter().any(|glob| has(glob)));
    let added = sandbox
        .toolchains
        .iter()
        .filter(|(markers, _)| markers.iter().any(|glob| has(glob)));
    let mut hosts = Vec::from_iter(built_in.flat_map(|it| public(it.hosts)));
    hosts.extend(
        added
            .flat_map(|(_, access)| &access.registries)
            .filter_map(|it| it.parse().ok()),
    );
    if sandbox.is_trusted {
        let own = project_settings(&sandbox.repository).flat_map(|text| addresses_in(&text));
        hosts.extend(own.filter_map(|(is_proxy, url)| pattern(&url).filter(|_| !is_proxy)));
    }
    hosts
}

fn project_settings(repository: &Path) -> impl Iterator<Item = String> {
    PROJECT_SETTINGS
        .iter()
        .filter_map(|name| String::from_utf8(read_regular_file(&repository.join(name))?).ok())
}

fn public(hosts: &[&str]) -> impl Iterator<Item = HostPattern> {
    hosts
        .iter()
        .flat_map(|host| WEB_PORTS.map(|port| Destination::new(host, port)))
        .flatten()
        .map(Into::into)
}

fn pattern(url: &Url) -> Option<HostPattern> {
    Destination::of_url(url).map(Into::into)
}

/// A port that the user names in `allowedHosts` is open.
fn closed_ports(sandbox: &Sandbox, environment: &Environment) -> Vec<u16> {
    let docker = environment
        .text("DOCKER_HOST")
        .and_then(|it| Destination::of_url(&it.parse().ok()?));
    let own = docker
        .filter(Destination::is_this_machine)
        .map(|it| it.port);
    let is_allowed = |port: u16| {
        let names = ["localhost", "127.0.0.1"]
            .into_iter()
            .filter_map(|host| Destination::new(host, port));
        names
            .map(HostPattern::from)
            .any(|named| sandbox.allowed_hosts.contains(&named))
    };
    stacks::each(|it| it.access.daemon_ports)
        .copied()
        .chain(own)
        .filter(|port| !is_allowed(*port))
        .collect()
}

/// The names of the files near the top of the repository, where its packages have their manifests.
fn file_names(repository: &Path) -> Vec<String> {
    let (mut names, mut folders) = (Vec::new(), vec![(repository.to_owned(), 0)]);
    for at in 0..MAX_FOLDERS {
        let Some((folder, depth)) = folders.get(at).cloned() else {
            break;
        };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_foreign = name.starts_with('.')
                || stacks::lists(|it| it.dependency_folders, &name)
                || stacks::lists(|it| it.output_folders, &name);
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                names.push(name);
            } else if depth < MAX_DEPTH && !is_foreign {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
    names
}
