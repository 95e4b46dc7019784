//! One request to a model, with its retries.
//!
//! A [`Provider`] builds the request and decodes the reply. Everything else is done here, so that
//! the provider never holds the key ([`scrub`]) or chooses the address ([`request`]).

mod adapting;
mod advice;
mod attempt;
mod catalogue;
pub mod context_window;
mod pause;
mod request;
mod scrub;

use std::sync::Arc;
use std::time::Duration;

pub use adapting::Refused;
pub use pause::Backoff;

use super::net::http::Http;
use super::pictures::Pictures;
use crate::base::Cancel;
use crate::config::ModelSettings;
use crate::contract::catalogue::{Model as ListedModel, Request as ListRequest};
use crate::contract::chat::{Conversation, Reply};
use crate::contract::provider::{Auth, Delta, Failure, FailureKind, HttpRequest, Settings};
use context_window::ContextWindow;

/// A server that asks for a longer wait is treated as out of quota.
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const RETRIES: u32 = 2;
/// Overload lasts longer than a broken connection. These retries span about a minute.
const OVERLOAD_RETRIES: u32 = 6;
/// The number of times that a provider may rebuild one request with a new hint.
const MAX_HINTS: usize = 6;

/// One vendor's wire format. `start` begins a fresh attempt, to which the other calls belong.
pub trait Provider: Send {
    /// Whether it can send pictures.
    fn has_sight(&self) -> bool;
    fn start(
        &mut self,
        settings: &Settings,
        conversation: &Conversation,
    ) -> Result<Option<HttpRequest>, Failure>;
    fn head(&mut self, status: u16, headers: &[(String, String)]) -> Result<(), Failure>;
    fn feed(&mut self, bytes: &[u8]) -> Result<Delta, Failure>;
    fn finish(&mut self) -> Result<Reply, Failure>;
    /// Where the server lists its models, if the provider knows.
    fn locate_catalogue(&self, base_url: &str) -> Result<Option<ListRequest>, Failure>;
    fn read_catalogue(&self, body: &[u8]) -> Result<Vec<ListedModel>, Failure>;
}

/// What a model is told of the conversation that it serves.
#[derive(Clone, Default)]
pub struct ModelContext {
    pub pictures: Arc<Pictures>,
    /// Vendors route the requests with one key to one cache.
    pub cache_key: String,
    /// Whether a person sees the reasoning as it comes.
    pub is_watched: bool,
}

pub struct Model {
    pub settings: ModelSettings,
    provider: Box<dyn Provider>,
    auth: Auth,
    backoff: Arc<Backoff>,
    refused: Arc<Refused>,
    pictures: Arc<Pictures>,
    http: Option<Http>,
    /// The hint of the last request that succeeded, so that the next need not fail first.
    hint: Option<String>,
    room: Option<ContextWindow>,
}

/// The progress of a request, for display.
pub enum Streaming<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    Warning(String),
    Retrying(Retry),
}

/// The request is sent again, and the reply so far is discarded.
#[derive(Clone, Debug)]
pub struct Retry {
    pub cause: String,
    pub attempt: u32,
    pub retries: u32,
    pub wait: Duration,
}

pub enum ModelError {
    Interrupted,
    ContextTooLong(String),
    /// The key is missing, wrong or not permitted, so no other request with it would pass.
    KeyRefused(String),
    /// The vendor's message, and the setting to change.
    Failed(String),
}

impl Model {
    pub fn new(
        provider: Box<dyn Provider>,
        auth: Auth,
        mut settings: ModelSettings,
        (backoff, refused): (Arc<Backoff>, Arc<Refused>),
        context: ModelContext,
    ) -> Self {
        settings
            .options
            .entry("cacheKey".to_owned())
            .or_insert(context.cache_key);
        settings
            .options
            .entry("showsReasoning".to_owned())
            .or_insert(context.is_watched.to_string());
        Self {
            refused,
            pictures: context.pictures,
            settings,
            provider,
            auth,
            backoff,
            http: None,
            hint: None,
            room: None,
        }
    }

    /// The size of the context that the server has named, or else the built-in one.
    pub fn context_tokens(&self) -> Option<u32> {
        let named = self
            .room
            .as_ref()
            .and_then(|room| room.tokens.try_into().ok());
        named.or(self.settings.known.map(|known| known.context_tokens))
    }

    /// Fails, without a request, when the server has named a limit that the conversation is far over.
    pub fn require_room(&self, conversation: &Conversation) -> Result<(), ModelError> {
        match self
            .room
            .as_ref()
            .and_then(|room| room.excess(conversation))
        {
            Some(why) => Err(ModelError::ContextTooLong(why)),
            None => Ok(()),
        }
    }

    pub fn complete(
        &mut self,
        purpose: &str,
        conversation: &Conversation,
        cancel: &Cancel,
        watch: &mut dyn FnMut(Streaming),
    ) -> Result<Reply, ModelError> {
        let mut settings = self.provider_settings(purpose);
        let mut tried_hints = vec![settings.hint.clone()];
        let (mut retried, mut wait) = (0, Duration::ZERO);
        self.require_sight(conversation)
            .into_iter()
            .for_each(|text| watch(Streaming::Warning(text)));
        loop {
            self.adapt_settings(&mut settings);
            let conversation = &*self.adapted(conversation);
            let server = self.settings.address.as_ref();
            self.backoff.wait(server, std::mem::take(&mut wait), cancel);
            if cancel.is_set() {
                return Err(ModelError::Interrupted);
            }
            let failure = match self.attempt(&settings, conversation, cancel, watch) {
                Ok(reply) => {
                    self.hint = settings.hint;
                    return Ok(reply);
                }
                Err(_) if cancel.is_set() => return Err(ModelError::Interrupted),
                Err(failure) => failure,
            };
            if let Some(warning) = self.learn_to_adapt(&failure, &settings, conversation) {
                warning
                    .into_iter()
                    .for_each(|text| watch(Streaming::Warning(text)));
                continue;
            }
            let hint = &failure.retry_hint;
            if hint.is_some() && !tried_hints.contains(hint) && tried_hints.len() <= MAX_HINTS {
                tried_hints.push(hint.clone());
                settings.hint = failure.retry_hint;
                continue;
            }
            let retries = self.retries(&failure);
            wait = pause_after(&failure, retried);
            self.learn(&failure, wait);
            if retried >= retries || wait > LONGEST_WAIT {
                return Err(self.explain(failure, wait));
            }
            retried += 1;
            watch(Streaming::Retrying(Retry {
                cause: failure.message,
                attempt: retried,
                retries,
                wait,
            }));
        }
    }

    fn retries(&self, failure: &Failure) -> u32 {
        let usual = match failure.kind {
            _ if is_overload(failure) => OVERLOAD_RETRIES,
            FailureKind::RateLimited | FailureKind::Unavailable => RETRIES,
            _ => return 0,
        };
        self.settings.retries.unwrap_or(usual)
    }

    /// Keeps what a failure says about the requests to come.
    fn learn(&mut self, failure: &Failure, wait: Duration) {
        if failure.kind == FailureKind::ContextTooLong {
            self.room = ContextWindow::named_in(&failure.message).or(self.room.take());
        } else if is_crowded(failure)
            && wait <= LONGEST_WAIT
            && let Some(server) = &self.settings.address
        {
            self.backoff.extend(server, wait);
        }
    }

    fn provider_settings(&self, purpose: &str) -> Settings {
        let settings = &self.settings;
        Settings {
            base_url: settings.public_address().unwrap_or_default(),
            hint: self.hint.clone(),
            model: settings.model.clone(),
            max_output_tokens: settings.max_output_tokens,
            temperature: settings.temperature,
            options: settings
                .options
                .clone()
                .into_iter()
                .chain([("purpose".to_owned(), purpose.to_owned())])
                .collect(),
        }
    }
}

/// The contract has no failure kind for overload, so it is recognised by the vendor's status or
/// message. A rate limit that names no wait counts too.
fn is_overload(failure: &Failure) -> bool {
    let words = failure.message.to_lowercase();
    match failure.kind {
        FailureKind::Unavailable => ["http 503", "http 529", "overloaded", "high demand"]
            .iter()
            .any(|it| words.contains(it)),
        FailureKind::RateLimited => failure.retry_after_ms.is_none(),
        _ => false,
    }
}

/// Whether fewer requests would help.
fn is_crowded(failure: &Failure) -> bool {
    failure.kind == FailureKind::RateLimited || is_overload(failure)
}

/// Returns the wait that the server asks for. Otherwise the wait doubles from half a second to eight,
/// or under overload from one to 32. Up to a quarter is taken off so that a batch does not retry in
/// step.
fn pause_after(failure: &Failure, retried: u32) -> Duration {
    let milliseconds = match failure.retry_after_ms {
        Some(asked) => return Duration::from_millis(asked.into()),
        None if is_overload(failure) => 1000 << retried.min(5),
        None => 500 << retried.min(4),
    };
    Duration::from_millis(milliseconds).mul_f64(1.0 - fastrand::f64() / 4.0)
}

pub fn failure(kind: FailureKind, message: impl Into<String>) -> Failure {
    Failure {
        kind,
        message: message.into(),
        retry_after_ms: None,
        retry_hint: None,
    }
}
