//! Leaves out of a request what this model is known not to take.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Mutex;

use super::Model;
use crate::base::{lock, stored};
use crate::contract::chat::{Conversation, Message};
use crate::contract::provider::{Failure, FailureKind, Settings};
use crate::effects::pictures::Part;

/// The `retry-hint` with which a provider says that the state of earlier turns has gone stale.
const STALE_STATE: &str = "without earlier provider state";
const MAX_PICTURES: usize = 20;
const MAX_PICTURE_BYTES: usize = 16 << 20;
const UNSEEN: &str = "[A picture stood here, but this model cannot be shown pictures.]";
const DROPPED: &str = "[A picture stood here. It is left out, since there are many later ones.]";
const SAMPLING_OPTIONS: [&str; 2] = ["topP", "topK"];

/// What servers have refused. It outlives a turn, so that each refusal costs one request.
#[derive(Default)]
pub struct Refused {
    /// The digests of provider states.
    states: Mutex<HashSet<String>>,
    /// Models, each with what it refused.
    features: Mutex<HashSet<(String, Feature)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Pictures,
    Sampling,
}

impl Model {
    pub(super) fn adapt_settings(&self, settings: &mut Settings) {
        if self.has_refused(Feature::Sampling) {
            settings.temperature = None;
            settings
                .options
                .retain(|(name, _)| !SAMPLING_OPTIONS.contains(&name.as_str()));
        }
    }

    pub(super) fn adapted<'a>(&self, conversation: &'a Conversation) -> Cow<'a, Conversation> {
        let (mut adapted, stale) = (Cow::Borrowed(conversation), lock(&self.refused.states));
        if self.pictures.is_empty() && stale.is_empty() {
            return adapted;
        }
        let (has_sight, mut count, mut bytes) = (!self.has_refused(Feature::Pictures), 0, 0);
        let mut keep_or_replace = |text: &mut String| {
            let parts = self.pictures.split(text);
            let mut pieces = Vec::from_iter(parts.into_iter().rev().map(|part| match part {
                Part::Text(text) => text,
                Part::Picture { reference, picture } => {
                    (count, bytes) = (count + 1, bytes + picture.base64.len());
                    match (
                        has_sight,
                        count <= MAX_PICTURES && bytes <= MAX_PICTURE_BYTES,
                    ) {
                        (true, true) => reference,
                        (true, false) => DROPPED,
                        (false, _) => UNSEEN,
                    }
                }
            }));
            pieces.reverse();
            *text = pieces.concat();
        };
        for message in adapted.to_mut().messages.iter_mut().rev() {
            match message {
                Message::User(text) => keep_or_replace(text),
                Message::ToolResults(results) => results
                    .iter_mut()
                    .rev()
                    .for_each(|it| keep_or_replace(&mut it.content)),
                Message::Assistant(turn) => drop(
                    turn.provider_state
                        .take_if(|it| stale.contains(&stored::sha256(it))),
                ),
            }
        }
        adapted
    }

    /// Returns a warning if the conversation has a picture that the provider plugin cannot send.
    pub(super) fn require_sight(&self, conversation: &Conversation) -> Option<String> {
        let is_news = !self.provider.has_sight()
            && self.has_picture(conversation)
            && self.refuse(Feature::Pictures);
        is_news.then(|| format!("the provider {} cannot send pictures, so the model is only told that there is one.", self.settings.provider))
    }

    /// Whether the request is worth sending again in another form, with a warning if the user loses by that.
    pub(super) fn learn_to_adapt(
        &self,
        failure: &Failure,
        settings: &Settings,
        sent: &Conversation,
    ) -> Option<Option<String>> {
        let (words, model) = (failure.message.to_lowercase(), &self.settings.model);
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        if failure
            .retry_hint
            .iter()
            .flat_map(|it| it.split(';'))
            .any(|hint| hint == STALE_STATE)
        {
            let mut stale = lock(&self.refused.states);
            let known = stale.len();
            stale.extend(sent.messages.iter().filter_map(|message| match message {
                Message::Assistant(turn) => turn.provider_state.as_deref().map(stored::sha256),
                _ => None,
            }));
            return (stale.len() > known).then_some(None);
        }
        if says(&["image", "vision", "multimodal", "multi-modal"])
            && failure.kind != FailureKind::RateLimited
            && self.has_picture(sent)
            && self.refuse(Feature::Pictures)
        {
            return Some(Some(format!(
                "{model} does not take pictures, so it is only told that there is one. Choose another with --model."
            )));
        }
        let samples = settings.temperature.is_some()
            || settings
                .options
                .iter()
                .any(|(name, _)| SAMPLING_OPTIONS.contains(&name.as_str()));
        let refuses = failure.kind == FailureKind::BadRequest
            && says(&["temperature", "top_p", "top_k", "topp", "topk", "sampling"]);
        (samples && refuses && self.refuse(Feature::Sampling)).then(|| {
            Some(format!(
                "{model} refuses llm.temperature, llm.topP or llm.topK, so none of them is sent."
            ))
        })
    }

    fn has_picture(&self, conversation: &Conversation) -> bool {
        let shows = |text: &str| {
            self.pictures
                .split(text)
                .iter()
                .any(|it| matches!(it, Part::Picture { .. }))
        };
        !self.pictures.is_empty()
            && conversation.messages.iter().any(|message| match message {
                Message::User(text) => shows(text),
                Message::ToolResults(results) => results.iter().any(|it| shows(&it.content)),
                Message::Assistant(_) => false,
            })
    }

    fn has_refused(&self, feature: Feature) -> bool {
        lock(&self.refused.features).contains(&(self.name(), feature))
    }

    /// Returns false if that was known.
    fn refuse(&self, feature: Feature) -> bool {
        lock(&self.refused.features).insert((self.name(), feature))
    }

    fn name(&self) -> String {
        format!("{}/{}", self.settings.provider, self.settings.model)
    }
}
