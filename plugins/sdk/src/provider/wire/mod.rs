//! Code shared by the JSON chat APIs. A vendor's [`Format`] builds the request and reads one event at
//! a time into a [`Draft`]; [`Streamed`] makes a provider of it, adding the framing, the error
//! classes, and the rule that a stream without its terminal event is no reply.

mod content;
mod draft;
mod failures;
mod frames;
mod history;
mod json_text;
mod request;
#[cfg(test)]
mod tests;

pub use serde_json::{Value, json};

use super::{
    Conversation, Delta, Failure, FailureKind, HttpRequest, Provider, Reply, Service, Settings,
};
use frames::{Frame, Frames};
use request::HINT_SEPARATOR;

pub use content::Content;
pub use draft::{Draft, count, items, text};
pub use failures::{reported_failure, stopped_early};
pub use history::portable;
pub use request::{json_object, object, saved_state};

/// A hint that the host acts on itself: it drops the provider state of the turns so far, and keeps that of
/// later ones.
pub const STALE_STATE: &str = "without earlier provider state";

/// The number of bytes of a body that are kept to explain a failure.
const KEPT_BYTES: usize = 64 * 1024;

/// One vendor's wire format. A value of it holds what decoding must remember between events.
pub trait Format: Default + 'static {
    /// See [`Provider::NAME`].
    const NAME: &str;
    /// See [`Provider::SUMMARY`].
    const SUMMARY: &str;

    /// See [`Provider::describe`].
    fn describe() -> Service;

    /// Builds the request, most easily with [`HttpRequest::json`].
    fn request(settings: &Settings, conversation: &Conversation) -> Result<HttpRequest, Failure>;

    /// Reads one event of a stream, or the whole reply of a server that does not stream. Objects with
    /// an `error` are handled before this call.
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure>;

    /// Reads the `[DONE]` marker, which most formats do not have.
    fn done_marker(&mut self, _draft: &mut Draft) {}

    /// Returns a hint for the next attempt, if a bad request could be avoided. `body` is the server's
    /// answer in lower case.
    fn retry_hint(_body: &str) -> Option<&'static str> {
        None
    }

    /// Like [`Self::retry_hint`], for hints that add up, best first. The first that is not in
    /// force joins those that are. Ask for each with [`Settings::has_hint`].
    fn retry_hints(_body: &str) -> Vec<&'static str> {
        Vec::new()
    }
}

/// The [`Provider`] for a [`Format`].
pub struct Streamed<F> {
    format: F,
    settings: Settings,
    status: u16,
    opening: Vec<u8>,
    frames: Frames,
    draft: Draft,
}

impl<F: Format> Provider for Streamed<F> {
    const NAME: &str = F::NAME;
    const SUMMARY: &str = F::SUMMARY;

    fn describe() -> Service {
        F::describe()
    }

    fn start(
        settings: &Settings,
        conversation: &Conversation,
    ) -> Result<(Self, Option<HttpRequest>), Failure> {
        let attempt = Self {
            format: F::default(),
            settings: settings.clone(),
            status: 200,
            opening: Vec::new(),
            frames: Frames::default(),
            draft: Draft::new(settings, conversation),
        };
        Ok((attempt, Some(F::request(settings, conversation)?)))
    }

    fn head(&mut self, status: u16, _headers: &[(String, String)]) {
        self.status = status;
    }

    fn feed(&mut self, bytes: &[u8]) -> Result<Delta, Failure> {
        let room = KEPT_BYTES - self.opening.len();
        self.opening.extend(bytes.iter().take(room));
        if self.accepted() {
            let frames = self.frames.push(bytes);
            self.read(frames)?;
        }
        Ok(self.draft.delta())
    }

    fn finish(&mut self) -> Result<Reply, Failure> {
        if self.accepted() {
            let frames = self.frames.end();
            self.read(frames)?;
        } else {
            self.read_rejection()?;
        }
        let reply = std::mem::take(&mut self.draft).into_reply(F::NAME, &self.settings.model);
        reply.ok_or_else(|| failures::unfinished(&self.opening, self.frames.is_stream()))
    }
}

impl<F: Format> Streamed<F> {
    fn accepted(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn read(&mut self, frames: Vec<Frame>) -> Result<(), Failure> {
        for frame in frames {
            match frame {
                _ if self.draft.done => break,
                Frame::Json(event) if failures::is_error(&event) => self.draft.fail(&event)?,
                Frame::Json(event) => self.format.event(&event, &mut self.draft)?,
                Frame::Done => self.format.done_marker(&mut self.draft),
                // After the stop reason, only token counts can be lost.
                Frame::Broken if self.draft.stop.is_some() => {}
                Frame::Broken => return Err(failures::broken()),
            }
        }
        Ok(())
    }

    fn read_rejection(&mut self) -> Result<(), Failure> {
        let body = String::from_utf8_lossy(&self.opening);
        let mut failure = failures::http_failure(self.status, &body);
        if self.status != 429 && failures::is_policy_block(&json_object(&body)) {
            self.draft.decline(&failure.message);
            return Ok(());
        }
        if failure.kind == FailureKind::BadRequest {
            failure.retry_hint = self.next_hint(&body.to_ascii_lowercase());
        }
        Err(failure)
    }

    fn next_hint(&self, body: &str) -> Option<String> {
        let mut hints = F::retry_hints(body).into_iter();
        let Some(new) = hints.find(|hint| !self.settings.has_hint(hint)) else {
            return F::retry_hint(body).map(String::from);
        };
        Some(match &self.settings.hint {
            Some(earlier) => format!("{earlier}{HINT_SEPARATOR}{new}"),
            None => new.to_owned(),
        })
    }
}
