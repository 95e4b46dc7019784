//! Hosts, and the patterns that allow them.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    /// A name in lower case without a final dot, or an address without brackets.
    pub host: String,
    pub port: u16,
}

/// `example.com`, `*.example.com` or an address, with an optional `:port`.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    host: String,
    is_for_subdomains: bool,
    port: Option<u16>,
}

impl Destination {
    /// Returns `None` if `host` is neither a name nor an address.
    pub fn new(host: &str, port: u16) -> Option<Self> {
        let host = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.to_canonical().to_string(),
            Err(_) => Host::parse(host.strip_suffix('.').unwrap_or(host))
                .ok()?
                .to_string(),
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte);
        host.bytes().all(is_plain).then_some(Self { host, port })
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        const SOCKS_PORT: u16 = 1080;
        Self::new(
            url.host_str()?,
            url.port_or_known_default().unwrap_or(SOCKS_PORT),
        )
    }

    pub fn is_this_machine(&self) -> bool {
        match self.host.parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || address.is_unspecified(),
            Err(_) => self.host == "localhost",
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.host.contains(':') {
            write!(formatter, "[{}]:{}", self.host, self.port)
        } else {
            write!(formatter, "{}:{}", self.host, self.port)
        }
    }
}

impl HostPattern {
    pub const EVERY_HOST: Self = Self {
        host: String::new(),
        is_for_subdomains: false,
        port: None,
    };

    pub fn has_host(&self, host: &str) -> bool {
        match host.strip_suffix(&self.host) {
            _ if self.host.is_empty() => true,
            Some(rest) if self.is_for_subdomains => rest.ends_with('.'),
            rest => rest == Some(""),
        }
    }

    pub fn matches(&self, to: &Destination) -> bool {
        self.has_host(&to.host) && self.port.is_none_or(|port| port == to.port)
    }
}

impl From<Destination> for HostPattern {
    fn from(Destination { host, port }: Destination) -> Self {
        Self {
            host,
            is_for_subdomains: false,
            port: Some(port),
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if self.is_for_subdomains { "*." } else { "" })?;
        match self.port {
            Some(port) => Destination {
                host: self.host.clone(),
                port,
            }
            .fmt(formatter),
            None => formatter.write_str(&self.host),
        }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.strip_prefix("*.").unwrap_or(text);
        let with_port = (name
            .rsplit_once(':')
            .filter(|_| name.parse::<IpAddr>().is_err()))
        .and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((name, None));
        let parsed = Destination::new(host, 0).ok_or_else(|| {
            format!(
                "\"{text}\" is not a host. Write example.com, *.example.com or example.com:8443"
            )
        })?;
        Ok(Self {
            host: parsed.host,
            is_for_subdomains: name != text,
            port,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_labels_and_its_port() {
        for (pattern, host, port, matches) in [
            ("Example.test", "example.TEST.", 443, true),
            ("example.test", "a.example.test", 443, false),
            ("example.test", "badexample.test", 443, false),
            ("*.example.test", "a.b.example.test", 80, true),
            ("*.example.test", "example.test", 80, false),
            ("*.example.test", "badexample.test", 80, false),
            ("example.test:8443", "example.test", 443, false),
            ("bücher.test", "xn--bcher-kva.test", 443, true),
            ("2001:db8::1", "[2001:db8:0::1]", 1, true),
            ("[2001:db8::1]:5", "2001:db8::1", 5, true),
            ("192.0.2.1", "::ffff:192.0.2.1", 5, true),
        ] {
            let to = Destination::new(host, port).unwrap();
            assert_eq!(
                pattern.parse::<HostPattern>().unwrap().matches(&to),
                matches,
                "{pattern} {host}"
            );
        }
        for wrong in [
            "",
            "*",
            "*.",
            "https://example.test",
            "example.test/a",
            "a b",
            "a:b",
        ] {
            assert!(wrong.parse::<HostPattern>().is_err(), "{wrong}");
        }
    }
}
