//! Finds the logins in a tool's settings, and takes them out.

use std::ops::Range;

use url::Url;

use super::tokens::run_end;
use super::{merged, secret_ranges};

/// The words that make a name a secret's wherever they stand in it.
const SECRET_WORDS: [&str; 11] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "credential",
    "credentials",
    "privatekey",
    "extraheader",
    "jwt",
];
/// The words that do so at its end.
const SECRET_ENDINGS: [&str; 13] = [
    "key", "pass", "pwd", "pw", "auth", "ident", "pat", "dsn", "cookie", "webhook", "otp",
    "secrets", "tokens",
];
/// A name with one of these at its end says how a secret is used or where it is.
const HARMLESS_ENDINGS: [&str; 13] = [
    "file",
    "path",
    "dir",
    "url",
    "uri",
    "endpoint",
    "helper",
    "provider",
    "providers",
    "type",
    "name",
    "length",
    "ttl",
];
const SESSION_VARIABLES: [&str; 2] = ["OP_SESSION", "BW_SESSION"];
/// The examples in the `settings.xml` that Maven installs. Hiding a file in `/etc` keeps commands
/// from listing that folder, and slows the start of each.
const MAVEN_EXAMPLES: [&str; 4] = [
    "proxypass",
    "repopwd",
    "/path/to/private/key",
    "optional; leave empty if not used.",
];

/// Whether a variable or a key of this name holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::new();
    for (at, letter) in name.char_indices() {
        if letter.is_uppercase() && name[..at].ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    let words = Vec::from_iter(spaced.split_whitespace());
    let Some(last) = words.last() else {
        return false;
    };
    let is_secret_word = |word: &&str| SECRET_WORDS.iter().any(|secret| word.ends_with(secret));
    let has_pair = |pair: [&str; 2]| words.windows(2).any(|it| it == pair);
    has_pair(["webhook", "url"])
        || SESSION_VARIABLES
            .iter()
            .any(|start| name.starts_with(start))
        || (!HARMLESS_ENDINGS.contains(last)
            && !name.starts_with("GIT_CONFIG_KEY_")
            && (words.iter().any(is_secret_word)
                || SECRET_ENDINGS.contains(last)
                || [
                    ["api", "key"],
                    ["access", "key"],
                    ["private", "key"],
                    ["extra", "header"],
                ]
                .into_iter()
                .any(has_pair)))
}

/// Whether a value is a setting such as `true` or `4096`, whatever its name.
pub fn is_switch(value: &str) -> bool {
    ["true", "false", "yes", "no", "on", "off"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(value))
        || (value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Returns `settings` without the logins that are written out in it, and those logins.
pub fn remove(settings: &str) -> (String, Vec<String>) {
    let mut found = secret_ranges(settings);
    found.extend(url_logins(settings));
    found.extend(assigned_secrets(settings));
    found.extend(xml_secrets(settings));
    without(settings, found)
}

pub fn without_url_logins(text: &str) -> String {
    without(text, url_logins(text).collect()).0
}

/// The web addresses in `text`.
pub fn urls_in(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|it: char| it.is_whitespace() || "\"'<>,|()".contains(it));
    words.filter_map(|word| {
        let start = ["https://", "http://", "socks5://", "socks5h://"]
            .iter()
            .filter_map(|it| word.find(it))
            .min()?;
        Url::parse(&word[start..]).ok()
    })
}

/// The names in `${NAME}`, `${env.NAME}`, `${NAME:-default}` and `$NAME`.
pub fn variables_in(settings: &str) -> Vec<String> {
    let name = |rest: &str| {
        let rest = rest.trim_start_matches('{').trim_start_matches("env.");
        rest[..run_end(rest, 0, |byte| byte.is_ascii_alphanumeric() || byte == b'_')].to_owned()
    };
    settings
        .split('$')
        .skip(1)
        .map(name)
        .filter(|it| !it.is_empty())
        .collect()
}

fn without(text: &str, secrets: Vec<Range<usize>>) -> (String, Vec<String>) {
    let (mut kept, mut removed, mut copied) = (String::new(), Vec::new(), 0);
    for secret in merged(secrets) {
        kept += &text[copied..secret.start];
        // In YAML, nothing at all would be a value of another type.
        kept += if kept.ends_with(": ") && text[secret.end..].starts_with(['\r', '\n']) {
            "\"\""
        } else {
            ""
        };
        copied = secret.end;
        let login = text[secret].trim_end_matches('@');
        removed.push(login.rsplit(':').next().unwrap_or(login).to_owned());
    }
    (kept + &text[copied..], removed)
}

/// The `user:password@` or `token@` of each address. An SSH address has only a user's name there.
fn url_logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let end = run_end(text, start, |byte| {
            !b"/\"'<>,".contains(&byte) && !byte.is_ascii_whitespace()
        });
        let (login, _) = text[start..end].rsplit_once('@')?;
        let is_secret =
            login.contains(':') || text[..at].ends_with("https") || text[..at].ends_with("http");
        (is_secret && !login.contains("${")).then_some(start..start + login.len() + 1)
    })
}

/// The values in `name=value`, `name: value` and `"name" "value"`.
fn assigned_secrets(text: &str) -> Vec<Range<usize>> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    let (mut found, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let start = run_end(text, at, |byte| !is_name_byte(byte));
        at = run_end(text, start, is_name_byte);
        let value = run_end(text, at, |byte| b"\" \t=:".contains(&byte));
        let between = &text[at..value];
        let is_assignment = between.contains(['=', ':']) || between.ends_with(" \"");
        // A host's name is followed by its port or its path.
        let is_host = text[..start].ends_with(['/', '@']) && !between.contains('=');
        let name = &text[start..at];
        if !is_assignment
            || is_host
            || !is_secret_name(name)
            || name.eq_ignore_ascii_case("signingkey")
        {
            continue;
        }
        let (value, closing) = match text.as_bytes().get(value) {
            Some(b'\'') => (value + 1, b'\''),
            Some(b'[' | b'{') => continue,
            _ if between.ends_with("\"\"") => continue,
            _ if between.ends_with('"') => (value, b'"'),
            _ => (value, b'\n'),
        };
        at = run_end(text, value, |byte| {
            byte != closing && !b"\r\n".contains(&byte)
        });
        let written = text[value..at].trim_end();
        let is_variable =
            written.starts_with('$') && !written.contains(":-") && variables_in(written).len() == 1;
        if !written.is_empty() && !is_variable && !["true", "false"].contains(&written) {
            found.push(value..value + written.len());
        }
    }
    found
}

/// The text of elements such as `<password>`, and the `<value>` of a header. The value that activates
/// a Maven profile is none.
fn xml_secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut is_in_activation = false;
    text.match_indices('<').filter_map(move |(at, _)| {
        let (name, rest) = text[at + 1..text.floor_char_boundary(at + 4096)].split_once('>')?;
        // An element that a comment opens and never closes must not uncover a later header.
        is_in_activation = name == "activation"
            || (is_in_activation && !matches!(name, "/activation" | "httpHeaders"));
        let value = rest.split_once("</")?.0;
        let is_secret = !name.starts_with('/')
            && (is_secret_name(name) || (name == "value" && !is_in_activation));
        let start = at + name.len() + 2;
        let is_written_out = !value.is_empty() && !value.contains('<') && !value.starts_with("${");
        (is_secret && is_written_out && !MAVEN_EXAMPLES.contains(&value))
            .then(|| start..start + value.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name() {
        let secret = "GITHUB_TOKEN PGPASSWORD AWS_ACCESS_KEY_ID STRIPE_KEY MYSQL_PWD SENTRY_DSN SECRET_KEY_BASE \
            npm_config__authToken SLACK_WEBHOOK_URL OP_SESSION_me GH_PAT DB_PASS2 nexusPassword";
        let ordinary = "TOKENIZERS_PARALLELISM SSH_AUTH_SOCK GIT_AUTHOR_NAME KEYBOARD GIT_CONFIG_KEY_0 PASSWORD_STORE_DIR \
            XDG_SESSION_TYPE COMPASS MONKEY AWS_WEB_IDENTITY_TOKEN_FILE GIT_ASKPASS";
        assert_eq!(
            secret.split_whitespace().find(|it| !is_secret_name(it)),
            None
        );
        assert_eq!(
            ordinary.split_whitespace().find(|it| is_secret_name(it)),
            None
        );
    }

    #[test]
    fn settings_lose_their_logins_and_nothing_else() {
        assert_eq!(remove("npmAuthToken: plum\n").0, "npmAuthToken: \"\"\n");
        for marked in [
            "\u{feff}//a.test/:_authToken=«plum»\r\nalways-auth=true\r\n; _password=«cGx1bQ==»\r\n_auth = \"«plum»\"",
            "//a.test/:_authToken=${NPM_TOKEN}\nregistry=https://«me:plum@»token.test:4873/\nauth-type=web",
            "npmRegistries:\n  //a.test:\n    npmAuthToken: '«plum»'\n    npmAuthIdent: \"«me:plum»\"\n",
            "\"//a.test/:_authToken\" \"«plum»\"",
            "registry = { url = \"https://a.test\", token = \"«plum»\" }\ntoken = \"\"\nglobal-credential-providers = [\"cargo:token\"]",
            "<server><username>me</username><password>«plum»</password><passphrase>${env.P}</passphrase></server>",
            "<!-- <password>proxypass</password> <password>«plum»</password> -->",
            "<activation><property><value>ci</value></property></activation><value>«plum»</value>",
            "<!-- <activation> --><httpHeaders><property><value>«plum»</value></property></httpHeaders>",
            "[url \"https://«plum@»a.test/\"]\ninsteadOf = ssh://git@a.test/\n[user]\nsigningkey = AB12\n[http]\nextraHeader = «X: plum»",
            "nexusPassword=«plum»\norg.gradle.jvmargs=-Xmx2g",
        ] {
            let expected: String = marked.split(['«', '»']).step_by(2).collect();
            assert_eq!(remove(&marked.replace(['«', '»'], "")).0, expected);
        }
    }
}
