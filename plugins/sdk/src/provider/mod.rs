//! Providers translate between the host's chat types and one vendor's wire format. The host sends
//! the request, adds the key and retries. For a JSON API, [`wire::Format`] leaves less to write.
//!
//! ```
//! use brass_agent_sdk::provider::*;
//!
//! struct Counter(usize);
//!
//! impl Provider for Counter {
//!     const NAME: &str = "counter";
//!     const SUMMARY: &str = "Counts the messages, without the network";
//!
//!     fn start(_: &Settings, conversation: &Conversation) -> Result<(Self, Option<HttpRequest>), Failure> {
//!         Ok((Counter(conversation.messages.len()), None))
//!     }
//!
//!     fn finish(&mut self) -> Result<Reply, Failure> {
//!         Ok(Reply::text(format!("{} messages", self.0)))
//!     }
//! }
//!
//! brass_agent_sdk::export_provider!(Counter);
//! ```

pub mod catalogue;
pub mod wire;

use std::cell::{Cell, RefCell};

use crate::bindings::provider::exports::brass::agent::provider as exports;

pub use crate::bindings::provider::brass::agent::chat::{
    AssistantTurn, Conversation, Message, Reply, StopReason, Tool, ToolCall, ToolResult, Usage,
};
pub use crate::bindings::provider::brass::agent::pictures;
pub use exports::{Auth, Delta, Failure, FailureKind, HttpRequest, Service, Settings};

/// A provider; a value of it is one attempt at one request. Export it with
/// [`export_provider!`](crate::export_provider).
pub trait Provider: Sized + 'static {
    /// The name that users pass to `--provider`: lower-case letters, digits and hyphens.
    const NAME: &str;
    /// A one-line description.
    const SUMMARY: &str;

    /// The vendor's default address and its way to take a key. The default has neither.
    fn describe() -> Service {
        Service::new(None, None, Auth::None, &[])
    }

    /// Begins an attempt and builds its request. Without one, the host goes straight to `finish`.
    fn start(
        settings: &Settings,
        conversation: &Conversation,
    ) -> Result<(Self, Option<HttpRequest>), Failure>;

    /// Takes the response's status and headers.
    fn head(&mut self, _status: u16, _headers: &[(String, String)]) {}

    /// Takes the next bytes of the body, cut anywhere, and returns what is new for display.
    fn feed(&mut self, _bytes: &[u8]) -> Result<Delta, Failure> {
        Ok(Delta::default())
    }

    /// Returns the whole reply, once the body has ended.
    fn finish(&mut self) -> Result<Reply, Failure>;
}

impl Service {
    /// A service from its defaults, its way to take a key, and the variables that may hold one.
    pub fn new(base_url: Option<&str>, model: Option<&str>, auth: Auth, keys: &[&str]) -> Self {
        Self {
            default_base_url: base_url.map(String::from),
            default_model: model.map(String::from),
            auth,
            key_variables: keys.iter().map(|&name| name.to_owned()).collect(),
        }
    }
}

impl Settings {
    /// The value of one option.
    pub fn option(&self, name: &str) -> Option<&str> {
        crate::option(&self.options, name)
    }
}

impl Failure {
    /// A failure with no advice on retrying.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            retry_after_ms: None,
            retry_hint: None,
        }
    }
}

impl Reply {
    /// A complete reply of text alone.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            turn: AssistantTurn::text(text),
            stop: StopReason::Complete,
            usage: None,
        }
    }
}

impl AssistantTurn {
    /// A turn of text alone.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            tool_calls: Vec::new(),
            provider_state: None,
        }
    }
}

#[expect(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Delta {
    fn default() -> Self {
        Self {
            text: String::new(),
            reasoning: String::new(),
            done: false,
        }
    }
}

/// A [`Provider`] as the contract's `exchange` resource.
#[doc(hidden)]
pub struct Attempt<P> {
    provider: RefCell<P>,
    /// The host asks for it once.
    request: Cell<Option<HttpRequest>>,
}

impl<P: Provider> exports::GuestExchange for Attempt<P> {
    fn start(settings: Settings, conversation: Conversation) -> Result<exports::Exchange, Failure> {
        let (provider, request) = P::start(&settings, &conversation)?;
        let (provider, request) = (RefCell::new(provider), Cell::new(request));
        Ok(exports::Exchange::new(Self { provider, request }))
    }

    fn request(&self) -> Option<HttpRequest> {
        self.request.take()
    }

    fn head(&self, status: u16, headers: Vec<(String, String)>) {
        self.provider.borrow_mut().head(status, &headers);
    }

    fn feed(&self, bytes: Vec<u8>) -> Result<Delta, Failure> {
        self.provider.borrow_mut().feed(&bytes)
    }

    fn finish(&self) -> Result<Reply, Failure> {
        self.provider.borrow_mut().finish()
    }
}

/// Makes a type that implements [`Provider`](crate::provider::Provider) this crate's plugin.
#[macro_export]
macro_rules! export_provider {
    ($provider:ty) => {
        const _: () = {
            use $crate::bindings::provider::exports::brass::agent::provider::Guest;
            use $crate::provider::{Attempt, Provider, Service};

            struct Exported;

            impl Guest for Exported {
                type Exchange = Attempt<$provider>;

                fn describe() -> Service {
                    <$provider as Provider>::describe()
                }
            }

            $crate::export_world!(
                provider,
                export_provider_world,
                Exported,
                <$provider as Provider>::NAME,
                <$provider as Provider>::SUMMARY
            );
        };
    };
}
