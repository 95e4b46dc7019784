//! `oci://HOST/NAME:TAG` and `oci://HOST/NAME@sha256:DIGEST`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use oci_spec::distribution::Reference;

const SCHEME: &str = "oci://";
const FORM: &str =
    "Write oci://HOST/NAME:TAG or oci://HOST/NAME@sha256:DIGEST, with NAME in lower case.";

#[derive(Clone, Debug)]
pub struct Address(Reference);

impl Address {
    /// Whether the text is meant as an OCI address, well formed or not.
    pub fn is_meant_by(text: &str) -> bool {
        text.starts_with(SCHEME)
    }

    /// The manifest's digest, if the address holds one.
    pub fn digest(&self) -> Option<&str> {
        self.0.digest()
    }

    pub(super) fn with_digest(&self, digest: String) -> Self {
        Self(self.0.clone_with_digest(digest))
    }

    /// The host, with its port if it has one.
    pub(super) fn host(&self) -> &str {
        self.0.resolve_registry()
    }

    pub(super) fn name(&self) -> &str {
        self.0.repository()
    }

    /// The reference to ask the registry for: the digest, else the tag.
    pub(super) fn version(&self) -> &str {
        self.digest().or(self.0.tag()).unwrap_or("latest")
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |cause: &str| anyhow!("{text} is not a registry's address: {cause}. {FORM}");
        let rest = (text.strip_prefix(SCHEME)).ok_or_else(|| refusal("oci:// is missing"))?;
        let reference = Reference::try_from(rest).map_err(|error| refusal(&error.to_string()))?;
        let address = Self(reference);
        // Docker's rules would send any other name to Docker Hub, which the user did not write.
        let host = rest.split_once('/').map(|(host, _)| host);
        ensure!(
            host == Some(address.0.registry()) || host == Some(address.host()),
            refusal("it starts with no host that has a dot or a port")
        );
        ensure!(
            (address.digest()).is_none_or(|digest| digest.starts_with("sha256:")),
            refusal("its digest is not a SHA-256")
        );
        Ok(address)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{SCHEME}{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_own_host() {
        for (text, parts) in [
            ("oci://localhost:5000/a/b:1", ["localhost:5000", "a/b", "1"]),
            ("oci://ghcr.io/a", ["ghcr.io", "a", "latest"]),
            ("oci://docker.io/a/b:2", ["index.docker.io", "a/b", "2"]),
        ] {
            let address: Address = text.parse().unwrap();
            assert_eq!([address.host(), address.name(), address.version()], parts);
        }
        for text in [
            "ghcr.io/a:1",
            "oci://",
            "oci://ghcr.io",
            "oci://team/plugin:1",
            "oci://ghcr.io/Team/plugin",
            "oci://ghcr.io/a/../b",
            "oci://ghcr.io/a@sha256:12",
        ] {
            let error = text.parse::<Address>().unwrap_err().to_string();
            assert!(error.ends_with(FORM), "{error}");
        }
    }
}
