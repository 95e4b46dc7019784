//! Tells by its path whether a file holds credentials.

const KEY_STEMS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const KEY_EXTENSIONS: &[&str] = &[
    "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx",
];

/// Whether a secret file is a private key, and not a list of values that the project's programs read.
pub fn is_key_name(path: &str) -> bool {
    let path = format!("/{}", path.to_ascii_lowercase());
    let name = path.rsplit('/').next().unwrap_or_default();
    // Rails reads its credentials with these.
    let is_of_rails = path.ends_with("/config/master.key") || path.contains("/config/credentials/");
    let is_key = KEY_STEMS.iter().any(|stem| name.starts_with(stem))
        || name
            .split('.')
            .skip(1)
            .any(|extension| KEY_EXTENSIONS.contains(&extension))
        || ["/.ssh/", "/.gnupg/"]
            .iter()
            .any(|folder| path.contains(folder));
    is_key && !is_of_rails && !name.ends_with(".pub")
}

/// Whether a file exists to hold credentials. Such a file reaches no plugin and no prompt.
pub fn is_secret(path: &str) -> bool {
    const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"];
    const NAMES: &[&str] = &[
        ".npmrc",
        ".pypirc",
        ".netrc",
        "_netrc",
        ".pgpass",
        ".htpasswd",
        ".git-credentials",
        ".dockercfg",
        ".vault-token",
        ".dev.vars",
        "credentials",
        "kubeconfig",
    ];
    const EXTENSIONS: &[&str] = &["env", "tfvars", "tfstate"];
    // A project commits such a file to show which values its env file needs.
    const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "tpl"];
    // `credentials.json` holds secrets, where `credentials.py` is code that handles them.
    const DATA_STEMS: &[&str] = &[
        "credentials",
        "secret",
        "secrets",
        "secretkey",
        "client_secrets",
        "serviceaccount",
        "serviceaccountkey",
        "service-account",
        "service_account",
        "client_secret",
    ];
    const DATA_EXTENSIONS: &[&str] = &[
        "",
        "json",
        "yml",
        "yaml",
        "toml",
        "ini",
        "txt",
        "xml",
        "csv",
        "properties",
    ];
    // A package may be called `secrets`.
    const MANIFESTS: &[&str] = &[
        "package.json",
        "package-lock.json",
        "project.json",
        "jsconfig.json",
        "deno.json",
        "jsr.json",
        "composer.json",
        "cargo.toml",
        "pyproject.toml",
        "pom.xml",
        "cmakelists.txt",
        "requirements.txt",
        "makefile",
        "dockerfile",
        "license",
        "readme",
        "readme.txt",
        "build",
        ".gitignore",
    ];
    const CODE_EXTENSIONS: &[&str] = &["ts", "js", "mjs", "cjs", "py", "rs", "go", "md"];
    const COPY_ENDINGS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig"];

    let path = path.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let name = COPY_ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_manifest = MANIFESTS.contains(&name) || name.starts_with("tsconfig.");
    let is_data = DATA_EXTENSIONS.contains(&extension) && !is_manifest;
    // `secret-prod.json` starts with the word, where `secretary.json` does not.
    let starts_with = |name: &str, word: &str| {
        let rest = name.strip_prefix(word);
        rest.is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    let is_code = CODE_EXTENSIONS.contains(&extension);
    let is_template = name
        .split(['.', '-', '_'])
        .any(|word| TEMPLATE_WORDS.contains(&word));
    let is_env = starts_with(name, ".env")
        || (name.starts_with(".env") && !is_code)
        || EXTENSIONS.contains(&extension);
    (is_env && !is_template)
        || NAMES.contains(&name)
        || KEY_EXTENSIONS.contains(&extension)
        || KEY_STEMS.iter().any(|stem| name.starts_with(stem))
        || (is_data
            && !extension.is_empty()
            && DATA_STEMS
                .iter()
                .any(|stem| starts_with(name.trim_start_matches('.'), stem)))
        || folders
            .split('/')
            .any(|folder| FOLDERS.contains(&folder) || (is_data && folder == "secrets"))
}

/// `git show` and `git log -p` print a secret file that was committed, whose values may have changed since.
pub fn without_secret_diffs(output: &str) -> String {
    without_diffs(output, is_secret)
}

/// `is_secret` gets each name of a diff's header, such as `a/src/main.rs`.
pub fn without_diffs(output: &str, is_secret: impl Fn(&str) -> bool) -> String {
    let (mut kept, mut is_hidden) = (String::new(), false);
    for line in output.split_inclusive('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            is_hidden = names
                .split_whitespace()
                .any(|name| is_secret(name.trim_matches('"')));
            kept.extend([
                line,
                if is_hidden {
                    "[A secret file's diff is left out.]\n"
                } else {
                    ""
                },
            ]);
        } else if !(is_hidden && line.starts_with(['+', '-', ' ', '@'])) {
            is_hidden &= line != "\n";
            kept += line;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_secret_and_code_about_them_is_not() {
        for path in [
            ".env",
            "app/.ENV.production",
            "tls/server.key",
            "id_ed25519",
            "terraform.tfstate.backup",
            "config/secrets.yml",
            ".aws/config",
            ".envrc",
            ".env.js",
            "secrets/db_password",
            "deploy/secrets/prod.json",
            "secret-prod.json",
            "client_secret_12.apps.json",
        ] {
            assert!(is_secret(path), "{path}");
        }
        for path in [
            "src/credentials.py",
            "secrets/mod.rs",
            "src/env.ts",
            ".env.example",
            "api/.env.local.sample",
            "example.env",
            "keyboard.json",
            "docs/secrets.md",
            "data/secretary.json",
            "src/.environment.ts",
            "packages/secrets/package.json",
            "packages/secrets/tsconfig.build.json",
            "crates/secrets/Cargo.toml",
        ] {
            assert!(!is_secret(path), "{path}");
        }
    }
}
