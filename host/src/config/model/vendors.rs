//! The variables that each vendor's own SDK reads.

use crate::config::variables::Variables;

pub struct Vendor {
    pub providers: &'static [&'static str],
    pub address_variable: &'static str,
    pub key_variables: &'static [&'static str],
}

pub const GOOGLE_KEYS: &[&str] = &["BRASS_GOOGLE_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"];
pub const ANTHROPIC_KEYS: &[&str] = &["ANTHROPIC_API_KEY", BEARER_TOKEN];
pub const OPENAI_KEYS: &[&str] = &["OPENAI_API_KEY"];
/// Gateways expect this variable's value as a bearer token, not in the header for Anthropic's own
/// keys.
pub const BEARER_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

const OLLAMA_HOST: &str = "OLLAMA_HOST";
const OLLAMA_PORT: u16 = 11434;

pub const VENDORS: [Vendor; 4] = [
    Vendor {
        providers: &["anthropic"],
        address_variable: "ANTHROPIC_BASE_URL",
        key_variables: ANTHROPIC_KEYS,
    },
    Vendor {
        providers: &[super::RESPONSES, super::COMPATIBLE],
        address_variable: "OPENAI_BASE_URL",
        key_variables: OPENAI_KEYS,
    },
    Vendor {
        providers: &[super::GOOGLE],
        address_variable: "GOOGLE_GEMINI_BASE_URL",
        key_variables: GOOGLE_KEYS,
    },
    Vendor {
        providers: &["ollama"],
        address_variable: OLLAMA_HOST,
        key_variables: &["OLLAMA_API_KEY"],
    },
];

impl Vendor {
    pub fn of_address(variable: &str) -> Option<&'static Self> {
        VENDORS.iter().find(|it| it.address_variable == variable)
    }

    pub fn of_key(variable: &str) -> Option<&'static Self> {
        VENDORS
            .iter()
            .find(|it| it.key_variables.contains(&variable))
    }

    pub fn address(&self, variables: &Variables) -> Option<String> {
        let address = variables.trimmed(self.address_variable)?;
        Some(if self.address_variable == OLLAMA_HOST {
            ollama_url(&address)
        } else {
            address
        })
    }
}

/// Ollama lets the scheme, the host or the port be left out. Its server reads the same variable,
/// so the host is often the wildcard to listen on.
fn ollama_url(address: &str) -> String {
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let (place, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let with_port = place.rsplit_once(':').filter(|_| !place.ends_with(']'));
    let (host, port) = match with_port {
        Some((host, port)) => (host, format!(":{port}")),
        None if scheme.is_empty() => (place, format!(":{OLLAMA_PORT}")),
        None => (place, String::new()),
    };
    let host = match host {
        "" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        named => named,
    };
    let scheme = if scheme.is_empty() { "http" } else { scheme };
    format!("{scheme}://{host}{port}{path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ollamas_host_is_completed_as_its_own_client_does() {
        for (host, url) in [
            ("box", "http://box:11434"),
            ("box:81/path", "http://box:81/path"),
            (":81", "http://127.0.0.1:81"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            ("[::]", "http://[::1]:11434"),
            ("[fd00::1]:81", "http://[fd00::1]:81"),
            ("https://box", "https://box"),
        ] {
            assert_eq!(ollama_url(host), url);
        }
    }
}
