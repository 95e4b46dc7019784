//! The user's settings files for their tools. Commands read them without their logins, and reach the
//! registries that they name.

use std::fs;
use std::path::{Path, PathBuf};

use url::Url;

use super::environment::Environment;
use super::{Sandbox, places};
use crate::base::decoding::read_regular_file;
use crate::effects::secret_files::is_secret;
use crate::redact::logins;
use crate::stacks;

/// The addresses in these are of repositories, and not of registries.
const GIT_SETTINGS: [&str; 6] = [
    "$GIT_CONFIG_GLOBAL",
    "~/.gitconfig",
    "$XDG_CONFIG_HOME/git/config",
    "$XDG_CONFIG_HOME/git/ignore",
    "$XDG_CONFIG_HOME/git/attributes",
    "~/.curlrc",
];
/// How the keys end, in lower case, whose value is a file or a folder that the tool then reads.
const PATH_KEYS: [&str; 14] = [
    "path",
    "excludesfile",
    "attributesfile",
    "template",
    "templatedir",
    "cainfo",
    "cafile",
    "cert",
    "find-links",
    "directory",
    "local-registry",
    "java.home",
    "truststore",
    "prefix",
];
/// The limit on files that name each other.
const MAX_FILES: usize = 256;

#[derive(Default)]
pub(super) struct SettingsFiles {
    /// The files, and the files and folders that they name.
    pub(super) readable: Vec<PathBuf>,
    /// Each file that holds a login, with its text without it.
    pub(super) with_logins: Vec<(PathBuf, String)>,
    pub(super) registries: Vec<Url>,
    pub(super) proxies: Vec<Url>,
    /// The variables whose values the files take in.
    pub(super) variables: Vec<String>,
    /// The logins themselves, to be masked.
    pub(super) logins: Vec<String>,
}

impl SettingsFiles {
    /// A file in one of the `open` folders opens nothing, since a command could have written it.
    pub(super) fn read(
        sandbox: &Sandbox,
        environment: &Environment,
        open: &[PathBuf],
        inherited: Vec<PathBuf>,
    ) -> Self {
        let added = sandbox
            .toolchains
            .iter()
            .flat_map(|(_, access)| &access.settings_files);
        let of_tools = (stacks::each(|it| it.user_settings).flat_map(|file| file.places))
            .chain(stacks::each(|it| it.access.settings_files))
            .map(|place| &place[..])
            .chain(added.map(String::as_str));
        let locate = |place: &str| places::locate(place, environment);
        let mut pending = Vec::from_iter(
            GIT_SETTINGS
                .into_iter()
                .filter_map(locate)
                .map(|it| (it, false)),
        );
        for path in inherited {
            let names_registries = path
                .file_name()
                .is_some_and(|it| it.to_string_lossy().contains("rc"));
            if path.is_dir() {
                pending.push((path.join(""), false));
            } else {
                pending.push((path, names_registries));
            }
        }
        pending.extend(of_tools.filter_map(locate).map(|it| (it, true)));

        let is_open = |path: &Path| open.iter().any(|folder| path.starts_with(folder));
        let mut all = Self::default();
        while let Some((path, names_registries)) =
            pending.pop().filter(|_| all.readable.len() < MAX_FILES)
        {
            let Some(real) = path
                .canonicalize()
                .ok()
                .filter(|real| !is_open(&path) && !is_open(real))
            else {
                continue;
            };
            if all.readable.contains(&real) {
                continue;
            }
            all.readable.push(real.clone());
            if real.extension().is_some_and(|it| it == "d") {
                pending.extend(
                    fs::read_dir(&real)
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|it| (it.path(), names_registries)),
                );
            }
            let Some(text) =
                read_regular_file(&real).and_then(|bytes| String::from_utf8(bytes).ok())
            else {
                continue;
            };
            pending.extend(named_paths(&text, &path, environment).map(|named| (named, false)));
            all.add_addresses(&text, names_registries);
            all.variables.extend(logins::variables_in(&text));
            let (cleaned, removed) = logins::remove(&text);
            if !removed.is_empty() {
                all.with_logins.push((real, cleaned));
                all.logins.extend(removed);
            }
        }
        all
    }

    fn add_addresses(&mut self, text: &str, names_registries: bool) {
        for (is_proxy, url) in addresses_in(text) {
            if is_proxy {
                self.proxies.push(url);
            } else if names_registries {
                self.registries.push(url);
            }
        }
    }
}

/// The addresses outside comments, each with whether it is a proxy's.
pub(super) fn addresses_in(text: &str) -> Vec<(bool, Url)> {
    let mut parts = text.split("<!--");
    let start = parts.next();
    let text: String = start
        .into_iter()
        .chain(parts.filter_map(|part| Some(part.split_once("-->")?.1)))
        .collect();
    let mut found = Vec::from_iter(java_proxy(&text).map(|url| (true, url)));
    for line in text.lines().map(str::trim) {
        let is_comment = line.starts_with(['#', ';']) || line.starts_with("// ");
        if is_comment || line.contains("xmlns") || line.contains("xsi:") || line.contains(".xsd") {
            continue;
        }
        let key = line
            .split(['=', ':', ' '])
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_proxy = key.ends_with("proxy") && key != "goproxy";
        // Maven's own settings block plain HTTP with a mirror at this address.
        let urls = logins::urls_in(line).filter(|url| url.host_str() != Some("0.0.0.0"));
        found.extend(urls.map(|url| (is_proxy, url)));
    }
    found
}

/// Maven and Gradle name a proxy's host and port separately.
fn java_proxy(text: &str) -> Option<Url> {
    let between = |text: &str, start: &str, end: &str| {
        Some(
            text.split_once(start)?
                .1
                .split(end)
                .next()?
                .trim()
                .to_owned(),
        )
    };
    let parts =
        match between(text, "<proxy>", "</proxy>").filter(|it| !it.contains("<active>false")) {
            Some(proxy) => ["<host>", "<port>", "<username>", "<password>"]
                .map(|tag| between(&proxy, tag, "<")),
            None => ["Host", "Port", "User", "Password"]
                .map(|key| between(text, &format!("\nsystemProp.https.proxy{key}="), "\n")),
        };
    let [host, port, user, password] = parts;
    let mut url = Url::parse(&format!(
        "http://{}:{}",
        host?,
        port.as_deref().unwrap_or("8080")
    ))
    .ok()?;
    url.set_username(&user.unwrap_or_default())
        .and(url.set_password(password.as_deref()))
        .ok()?;
    Some(url)
}

fn named_paths<'a>(
    text: &'a str,
    file: &'a Path,
    environment: &'a Environment,
) -> impl Iterator<Item = PathBuf> + 'a {
    text.lines().filter_map(move |line| {
        let (key, value) = line.split_once(['=', ':'])?;
        let (key, value) = (
            key.trim().to_ascii_lowercase(),
            value.trim().trim_matches(['"', '\'']),
        );
        // Git's `safe.directory` only names a repository.
        let is_read = PATH_KEYS.iter().any(|ending| key.ends_with(ending))
            && !(key == "directory" && text.contains("[safe]"));
        let is_key = is_secret(value)
            && !["cainfo", "cafile", "cert"]
                .iter()
                .any(|it| key.ends_with(it));
        let located = places::locate(value, environment)
            .filter(|_| is_read && !is_key && !value.is_empty())?;
        Some(file.parent()?.join(located))
    })
}
