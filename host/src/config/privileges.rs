//! Decides which of a repository's settings need trust: all that are not listed here as harmless.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::file::{ConfigFile, schema};
use super::mcp::SERVERS_KEY;
use super::model::Vendor;
use super::permissions::PatchRule;
use super::schema::Config;
use super::values::{Approval, is_truthy};
use super::variables::{EnvFile, SETTING_VARIABLES};

/// Settings with which a stranger's repository gains nothing. `*` is any one name.
#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "planner", "pluginOptions",
    "llm.provider", "llm.model", "llm.fakeResponse", "llm.apiVersion", "llm.systemInstruction",
    "llm.temperature", "llm.topP", "llm.topK", "llm.maxOutputTokens", "llm.prices",
    "llm.providers.*.model", "llm.providers.*.temperature", "llm.providers.*.maxOutputTokens",
    "llm.providers.*.prices",
    "project.packageManager", "project.validationCommands", "project.testScriptNames",
    "project.includeTypecheck", "project.includeLint", "project.maxValidationCommands",
    "context.enabled", "context.maxBytes", "context.maxFiles", "context.maxSearchQueries",
    "context.maxSearchResults", "context.globs", "context.excludeGlobs",
    "patchQuality.enabled", "patchQuality.maxRepairAttempts",
    "rollback.enabled", "rollback.onFinalValidationFailure", "rollback.when", "rollback.strategy",
    "rollback.maxRollbackDepth", "rollback.runValidationAfterRollback",
    "rollback.allowForSuppliedPatches",
    "permissions.shell.deny", "tools.*.timeoutMs", "tools.*.retries", "batch.stopOnFailure",
    "permissions.read", "permissions.edit.ask", "permissions.edit.deny", "permissions.fetch.ask", "permissions.fetch.deny",
    "permissions.tools.ask", "permissions.tools.deny",
    "redaction.additionalPatterns", "language.response", "language.custom",
];

#[rustfmt::skip]
const HARMLESS_VARIABLES: &[&str] = &[
    "BRASS_LLM_PROVIDER", "BRASS_LLM_MODEL", "BRASS_FAKE_LLM_RESPONSE", "BRASS_GOOGLE_MODEL",
    "BRASS_GOOGLE_API_VERSION", "BRASS_GOOGLE_SYSTEM_INSTRUCTION", "BRASS_GOOGLE_TEMPERATURE",
    "BRASS_GOOGLE_TOP_P", "BRASS_GOOGLE_TOP_K", "BRASS_GOOGLE_MAX_OUTPUT_TOKENS",
];

/// These settings are harmless in a repository, whose own scripts are run anyway, but not in a folder
/// above it.
const COMMAND_KEYS: &[&str] = &[
    "project.validationCommands",
    "project.testScriptNames",
    "permissions.shell.allow",
    "permissions.shell.ask",
    "pluginOptions",
];

const ADDRESS_KEYS: [&str; 3] = ["endpoint", "baseUrl", "apiKeyEnv"];
const ADDRESS_VARIABLES: [&str; 4] = [
    "BRASS_LLM_ENDPOINT",
    "BRASS_LLM_BASE_URL",
    "BRASS_GOOGLE_ENDPOINT",
    "BRASS_GOOGLE_BASE_URL",
];

/// One setting that counts only in a trusted repository.
#[derive(Clone)]
pub struct Privilege {
    pub file: PathBuf,
    /// The setting's keys in a config file, or the name of a variable.
    pub keys: Vec<String>,
    pub value: String,
    /// Whether the setting would redirect the API key or load code, so that a run stops instead of
    /// ignoring it.
    pub stops_run: bool,
    pub is_granted: bool,
}

impl Privilege {
    pub fn key(&self) -> String {
        self.keys.join(".")
    }

    /// A vendor's address variable stops no run, since projects set those for their own code.
    pub fn moves_key(&self) -> bool {
        self.stops_run || Vendor::of_address(&self.key()).is_some()
    }

    pub fn is_server(&self) -> bool {
        self.keys.first().is_some_and(|key| key == SERVERS_KEY)
    }

    /// Returns `None` if the file does not set `keys`.
    fn at(file: &ConfigFile, keys: &[&str]) -> Option<Self> {
        let value = keys
            .iter()
            .try_fold(&file.json, |json, key| json.get(key))?;
        Some(Self {
            file: file.path.clone(),
            keys: keys.iter().map(ToString::to_string).collect(),
            value: value.to_string(),
            stops_run: false,
            is_granted: false,
        })
    }

    pub(super) fn remove_from(&self, json: &mut Value) -> Option<Value> {
        let (last, parents) = self.keys.split_last()?;
        let parent = parents.iter().try_fold(json, |json, key| json.get_mut(key));
        parent?.as_object_mut()?.shift_remove(last)
    }
}

/// The settings in `file` that go beyond the user's own.
pub fn in_config(file: &ConfigFile, user: &Config, workspace: &Path) -> Vec<Privilege> {
    let theirs = Config::deserialize(&file.json).unwrap_or_default();
    let mut found = Vec::new();
    let mut add = |keys: &[&str], stops_run: bool| {
        found.extend(Privilege::at(file, keys).map(|privilege| Privilege {
            stops_run,
            ..privilege
        }));
    };
    let mut judged = Vec::new();
    for (keys, need) in judged_by_value(&theirs, user, workspace) {
        if need != Need::Nothing {
            add(&keys, need == Need::TrustOrStop);
        }
        judged.push(keys);
    }
    for keys in unlisted(&file.json, &schema(), &[]) {
        if !judged.iter().any(|known| keys.starts_with(known)) {
            add(&keys, false);
        }
    }
    found
}

/// The settings in another agent's file that need trust. Its allow rules were never meant for our checks.
pub fn in_agent_settings(file: &ConfigFile, user: &Config, workspace: &Path) -> Vec<Privilege> {
    let mut found = in_config(file, user, workspace);
    found.retain(|it| !it.key().starts_with("permissions.shell."));
    found.extend(Privilege::at(file, &["permissions", "shell", "allow"]));
    found
}

/// Adds the command settings of a file above the repository, which anyone who can write to that
/// folder may have left.
pub fn add_commands(file: &ConfigFile, found: &mut Vec<Privilege>) {
    for key in COMMAND_KEYS {
        if !found.iter().any(|known| known.key() == *key) {
            found.extend(Privilege::at(file, &Vec::from_iter(key.split('.'))));
        }
    }
}

/// The settings by which `file` would choose a planner with powers, or let a model's commands run.
pub fn for_models(file: &ConfigFile) -> Vec<Privilege> {
    let keys = [
        "planner",
        "plugins",
        "permissions.shell.allow",
        "permissions.shell.ask",
    ];
    let gives_nothing = ["[]", "null", "\"pipeline\"", "\"explore\""];
    (keys.into_iter())
        .filter_map(|key| Privilege::at(file, &Vec::from_iter(key.split('.'))))
        .filter(|privilege| !gives_nothing.contains(&privilege.value.as_str()))
        .collect()
}

/// The variables of `file` that would give approvals or redirect the API key.
pub fn in_env_file(file: &EnvFile, user: &Config) -> Vec<Privilege> {
    let privilege = |(name, value): (&String, &String)| {
        let stops_run = ADDRESS_VARIABLES.contains(&name.as_str());
        let approves = |theirs| approves_more(theirs, user.approval);
        let is_needed = match name.as_str() {
            _ if stops_run => true,
            "BRASS_AGENT_AUTO_APPROVE" => is_truthy(value),
            "BRASS_AGENT_APPROVAL" => value.trim().parse().is_ok_and(approves),
            name if HARMLESS_VARIABLES.contains(&name) => false,
            // The other variables that are read from an env file are API keys, which the repository
            // may bring.
            name => SETTING_VARIABLES.contains(&name),
        };
        is_needed.then(|| Privilege {
            file: file.path.clone(),
            keys: vec![name.clone()],
            value: value.clone(),
            stops_run,
            is_granted: false,
        })
    };
    file.variables.0.iter().filter_map(privilege).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Nothing,
    Trust,
    TrustOrStop,
}

/// The keys that need trust always, or for some of their values.
fn judged_by_value<'a>(
    theirs: &'a Config,
    user: &Config,
    workspace: &Path,
) -> Vec<(Vec<&'a str>, Need)> {
    let sections = |key| {
        let names = theirs.llm.providers.keys();
        names.map(move |name| vec!["llm", "providers", name.as_str(), key])
    };
    let mut judged = Vec::new();
    for key in ADDRESS_KEYS {
        let places = [vec!["llm", key]].into_iter().chain(sections(key));
        judged.extend(places.map(|keys| (keys, Need::TrustOrStop)));
    }
    // Options reach the request itself, where they could switch on a vendor's tools or storage.
    judged.extend(sections("options").map(|keys| (keys, Need::Trust)));
    let loads_code = if theirs.plugins.is_empty() {
        Need::Nothing
    } else {
        Need::TrustOrStop
    };
    judged.push((vec!["plugins"], loads_code));
    for (keys, loosens) in loosening(theirs, user, workspace) {
        judged.push((
            keys.to_vec(),
            if loosens { Need::Trust } else { Need::Nothing },
        ));
    }
    judged
}

/// Each key that can loosen or tighten permissions, and whether its value loosens them.
fn loosening(
    theirs: &Config,
    user: &Config,
    workspace: &Path,
) -> [(&'static [&'static str], bool); 12] {
    let (rules, own_rules) = (&theirs.permissions.shell, &user.permissions.shell);
    let leniency = |rule: &PatchRule| (rule.decision(), rule.wording().default_answer);
    let items = || theirs.batch.goals.iter().map(|item| &item.0);
    // An item's folder is relative to the process, and its other paths to the workspace.
    let folders = items().filter_map(|item| std::path::absolute(item.cwd.as_ref()?).ok());
    let mut item_paths = folders.chain(
        items()
            .flat_map(|item| [&item.patch_file, &item.save_run_dir])
            .flatten()
            .map(|path| workspace.join(path)),
    );
    [
        (&["mode"], theirs.mode > user.mode),
        (&["approval"], approves_more(theirs.approval, user.approval)),
        (
            &["permissions", "patchApply"],
            leniency(&theirs.permissions.patch_apply) > leniency(&user.permissions.patch_apply),
        ),
        // A user who dropped the defaults has listed all that may run.
        (
            &["permissions", "shell", "inheritDefaults"],
            rules.inherit_defaults && !own_rules.inherit_defaults,
        ),
        (
            &["permissions", "shell", "allow"],
            !rules.allow.is_empty() && !own_rules.inherit_defaults,
        ),
        (
            &["permissions", "shell", "ask"],
            !rules.ask.is_empty() && !own_rules.inherit_defaults,
        ),
        (
            &["sandbox", "enabled"],
            !theirs.sandbox.enabled && user.sandbox.enabled,
        ),
        (
            &["sandbox", "required"],
            !theirs.sandbox.required && user.sandbox.required,
        ),
        (
            &["sandbox", "network"],
            theirs.sandbox.network == Some(true) && user.sandbox.network != Some(true),
        ),
        (
            &["sandbox", "writable"],
            !theirs.sandbox.writable.is_empty(),
        ),
        (
            &["redaction", "enabled"],
            !theirs.redaction.enabled && user.redaction.enabled,
        ),
        (
            &["batch", "goals"],
            items().any(|item| {
                item.mode
                    .is_some_and(|mode| mode.writes() || mode > user.mode)
            }) || item_paths.any(|path| leaves(workspace, &path)),
        ),
    ]
}

/// The settings in `json` that have an effect and are not listed as harmless.
fn unlisted<'a>(json: &'a Value, schema: &Value, keys: &[&'a str]) -> Vec<Vec<&'a str>> {
    let is_listed = |pattern: &&str| {
        let names: Vec<_> = pattern.split('.').collect();
        names.len() == keys.len()
            && (names.iter().zip(keys)).all(|(name, key)| name == key || *name == "*")
    };
    let has_sections = |schema: &Value| schema["properties"].is_object();
    let entries = &schema["additionalProperties"];
    match json {
        _ if HARMLESS_KEYS.iter().any(is_listed) => Vec::new(),
        // A server is trusted whole: with some of its keys withheld it would be another.
        _ if matches!(keys, [SERVERS_KEY, _]) => vec![keys.to_vec()],
        Value::Object(fields) if has_sections(schema) || has_sections(entries) => (fields.iter())
            .filter_map(|(key, field)| {
                let known = schema["properties"]
                    .get(key)
                    .or(schema.get("additionalProperties"))?;
                Some(unlisted(field, known, &[keys, &[key.as_str()]].concat()))
            })
            .flatten()
            .collect(),
        _ => vec![keys.to_vec()],
    }
}

fn approves_more(theirs: Approval, own: Approval) -> bool {
    let leniency = |approval| match approval {
        Approval::Deny => 0,
        Approval::Auto => 1,
        Approval::Interactive => 2,
        Approval::Approve => 3,
    };
    leniency(theirs) > leniency(own)
}

/// Whether a path lies outside the workspace or in its `.git`, by its text or through a symlink.
fn leaves(workspace: &Path, path: &Path) -> bool {
    let is_plain = path.components().all(|part| match part {
        Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
        other => other != Component::ParentDir,
    });
    let existing = path
        .ancestors()
        .find(|ancestor| ancestor.symlink_metadata().is_ok());
    !is_plain
        || !existing
            .and_then(|path| path.canonicalize().ok())
            .is_some_and(|real| real.starts_with(workspace))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_that_nobody_listed_needs_trust_and_an_unknown_one_does_not() {
        let mut schema = schema();
        schema["properties"]["hooks"] = json!({ "type": "array" });
        schema["properties"]["context"]["properties"]["command"] = json!({ "type": "string" });
        let file = json!({
            "hooks": ["x"],
            "context": { "maxFiles": 3, "command": "x", "misspelt": 1 },
            "tools": { "shell.exec": { "timeoutMs": 1 } },
            "budget": {},
        });
        let found = unlisted(&file, &schema, &[]);
        assert_eq!(found, [vec!["hooks"], vec!["context", "command"]]);
    }
}
