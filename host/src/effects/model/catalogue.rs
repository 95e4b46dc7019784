//! Asks a server which models it offers.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Method, Request};

use super::scrub::Scrubber;
use super::{Model, request};
use crate::base::Cancel;
use crate::contract::catalogue;
use crate::contract::provider::Failure;
use crate::effects::net::http::Http;

const MAX_LIST_BYTES: u64 = 16 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

impl Model {
    pub fn offered(&mut self, cancel: &Cancel) -> Result<Vec<catalogue::Model>> {
        let (settings, failed) = (&self.settings, |failure: Failure| anyhow!(failure.message));
        let (name, base) = (
            &settings.provider,
            settings.public_address().unwrap_or_default(),
        );
        ensure!(
            !settings.is_endpoint,
            "an endpoint is the address of one request, so no list of models is found from it. Set a base URL."
        );
        let wanted = (self.provider.locate_catalogue(&base).map_err(failed)?)
            .with_context(|| format!("the provider {name} cannot list its server's models."))?;
        let url = request::url(settings, &wanted.path).map_err(failed)?;
        let http = Http::for_address(&url, LONGEST_SILENCE)?;
        let mut get = Request::new(Method::GET, url);
        *get.headers_mut() =
            request::headers(settings, &self.auth, &wanted.headers).map_err(failed)?;
        let mut response =
            (http.send(get, cancel)).with_context(|| format!("cannot reach {base}"))?;
        match response.status() {
            200..300 => {}
            401 => bail!(
                "{base} refused the key. Check the key in {}.",
                settings.key_variable
            ),
            status => bail!("{base} lists no models: it answered with HTTP {status}."),
        }
        let body = (response.body_within(MAX_LIST_BYTES)?)
            .context("the list of models is larger than the limit of 16 MiB.")?;
        let body = Scrubber::new(settings.key.as_deref()).whole(&body);
        self.provider.read_catalogue(&body).map_err(failed)
    }
}
