//! Answers a registry's challenge with the credentials that Docker keeps for it, or with none.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use http_auth::ChallengeRef;
use http_auth::basic::encode_credentials;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, Request};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::exchange::{MAX_NOTICE_BYTES, check_destination, exchange, quote, with_body};
use crate::base::decoding;

pub struct Login {
    host: String,
    /// The stored credential. An error matters only once the registry refuses, since a public
    /// artifact needs none.
    credential: Result<Option<DockerCredential>>,
}

impl Login {
    pub fn find(host: &str) -> Self {
        Self {
            host: host.to_owned(),
            credential: stored_credential(host),
        }
    }

    /// The `Authorization` that meets a `WWW-Authenticate` header.
    pub fn answer(&self, header: &str, registry: &Url, scope: &str) -> Result<HeaderValue> {
        let challenges = http_auth::parse_challenges(header).unwrap_or_default();
        let bearer = (challenges.iter()).find(|each| each.scheme.eq_ignore_ascii_case("bearer"));
        match bearer {
            Some(challenge) => self.fetch_token(self.token_request(challenge, registry, scope)?),
            None => (self.password()).ok_or_else(|| self.refusal("the registry needs a login")),
        }
    }

    /// An error made of `cause` and what the user can do about it.
    pub fn refusal(&self, cause: &str) -> anyhow::Error {
        let host = &self.host;
        match &self.credential {
            Ok(Some(_)) => anyhow!(
                "{cause}, in spite of your credentials. Check the name, or renew them with `docker login {host}`."
            ),
            Ok(None) => {
                anyhow!("{cause}. Log in with `docker login {host}` or `oras login {host}`.")
            }
            Err(error) => anyhow!("{cause}, and your credentials cannot be read: {error:#}"),
        }
    }

    fn password(&self) -> Option<HeaderValue> {
        match &self.credential {
            Ok(Some(DockerCredential::UsernamePassword(user, password))) => {
                encode_credentials(user, password).parse().ok()
            }
            _ => None,
        }
    }

    /// The token service may be another host, as Docker Hub's is.
    fn token_request(
        &self,
        challenge: &ChallengeRef,
        registry: &Url,
        scope: &str,
    ) -> Result<Request> {
        let parameter = |name: &str| {
            let found = (challenge.params.iter()).find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let mut realm = (parameter("realm").and_then(|realm| Url::parse(&realm).ok()))
            .context("the registry asks for a token, and names no place to get one.")?;
        check_destination(registry, &realm)?;
        let service = parameter("service");
        let challenge = [("scope", scope)].into_iter();
        let challenge = challenge.chain(service.as_deref().map(|service| ("service", service)));

        if let Ok(Some(DockerCredential::IdentityToken(token))) = &self.credential {
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(challenge)
                .append_pair("grant_type", "refresh_token")
                .append_pair("refresh_token", token)
                .append_pair("client_id", "brass-agent")
                .finish();
            let media_type = "application/x-www-form-urlencoded";
            return with_body(Method::POST, realm, media_type, form.into_bytes());
        }
        realm.query_pairs_mut().extend_pairs(challenge);
        let mut request = Request::new(Method::GET, realm);
        (request.headers_mut()).extend(self.password().map(|value| (AUTHORIZATION, value)));
        Ok(request)
    }

    fn fetch_token(&self, request: Request) -> Result<HeaderValue> {
        let reply = exchange(request, MAX_NOTICE_BYTES)?;
        if reply.status != 200 {
            return Err(self.refusal(&format!("{} when asked for a token", reply.describe())));
        }
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        (["token", "access_token"].iter())
            .find_map(|key| body[key].as_str().filter(|token| !token.is_empty()))
            .and_then(|token| format!("Bearer {token}").parse().ok())
            .context("the registry's token service sent no usable token.")
    }
}

fn stored_credential(host: &str) -> Result<Option<DockerCredential>> {
    let Some(path) = docker_config().filter(|path| path.exists()) else {
        return Ok(None);
    };
    let key = match host {
        // Docker keeps the Hub's credentials under the address of its first API.
        "index.docker.io" | "registry-1.docker.io" => "https://index.docker.io/v1/",
        _ => host,
    };
    let (config, name) = (decoding::read(&path)?, path.display());
    match docker_credential::get_credential_from_reader(config.as_bytes(), key) {
        Ok(credential) => Ok(Some(credential)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure {
            helper,
            stdout,
            stderr,
        }) => {
            // The credential helpers' protocol has no other way to report a missing entry.
            if stdout.contains("credentials not found") {
                return Ok(None);
            }
            bail!("{helper} failed: {}", quote(&(stdout + &stderr)))
        }
        Err(CredentialRetrievalError::HelperCommunicationError) => {
            bail!("the credential helper that {name} names does not run. Put it on PATH.")
        }
        Err(error) => bail!("{name}: {error}. Mend it, or log in again."),
    }
}

fn docker_config() -> Option<PathBuf> {
    let chosen = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
    let folder = chosen.map(PathBuf::from);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
    Some(folder.join("config.json"))
}
