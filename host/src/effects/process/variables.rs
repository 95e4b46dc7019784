//! Keeps the user's tokens, secrets and passwords out of a command's variables.

use std::path::Path;

use super::environment::Environment;
use crate::redact::{logins, secret_ranges};
use crate::stacks;

pub(super) const PROXY_VARIABLES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

/// What [`withhold`] did with the secrets.
#[derive(Default)]
pub(super) struct Secrets {
    pub(super) withheld: Vec<String>,
    /// The names and values that the command gets all the same.
    pub(super) passed: Vec<(String, String)>,
}

/// Removes each secret that `is_passed` does not name. One that `must_exist` names is left empty, since
/// some tools fail on a setting that takes in an unset variable.
pub(super) fn withhold(
    environment: &mut Environment,
    is_passed: impl Fn(&str) -> bool,
    must_exist: impl Fn(&str) -> bool,
) -> Secrets {
    let all = environment
        .texts()
        .filter(|(name, value)| is_secret(name, value));
    let all = Vec::from_iter(all.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let (passed, withheld): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(name, _)| is_passed(name));
    for (name, value) in &withheld {
        let is_address =
            (is_about_registry(name) || is_proxy(name)) && !logins::is_secret_name(name);
        match logins::without_url_logins(value) {
            public if is_address && secret_ranges(&public).is_empty() => {
                environment.set(name, public)
            }
            _ if must_exist(name) || name.starts_with("GIT_CONFIG_") => environment.set(name, ""),
            _ => environment.remove(name),
        }
    }
    Secrets {
        withheld: withheld
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| !is_proxy(name))
            .collect(),
        passed,
    }
}

/// The names and values of this process's own secrets.
pub fn secret_variables() -> Vec<(String, String)> {
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    texts
        .filter(|(name, value)| is_secret(name, value))
        .collect()
}

/// Whether one of the user's `patterns` names the variable.
pub(super) fn is_named(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| {
        pattern
            .strip_suffix('*')
            .map_or(pattern == name, |start| name.starts_with(start))
    })
}

pub(super) fn is_about_registry(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    stacks::each(|it| it.access.registry_variables).any(|start| name.starts_with(start))
}

pub(super) fn is_proxy(name: &str) -> bool {
    PROXY_VARIABLES
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name))
}

fn is_secret(name: &str, value: &str) -> bool {
    if value.is_empty() || ["PATH", "PWD", "OLDPWD", "LS_COLORS"].contains(&name) {
        return false;
    }
    let is_place = || value.starts_with('/') && Path::new(value).exists();
    if logins::is_secret_name(name) && !logins::is_switch(value) {
        return !is_place();
    }
    (!secret_ranges(value).is_empty() || logins::without_url_logins(value) != value) && !is_place()
}
