//! A message's text and pictures, taken apart.

use std::borrow::Cow;

use crate::provider::pictures::{self, Part, Picture};

/// What a user message or a tool result holds. Using it makes a provider one that can send pictures.
pub struct Content<'a> {
    /// The text, with "[picture 1]" and so on where the pictures stood.
    pub text: Cow<'a, str>,
    /// The pictures, in order.
    pub pictures: Vec<Picture>,
}

impl<'a> Content<'a> {
    /// Asks the host for the pictures that `text` refers to. A native test has none.
    pub fn of(text: &'a str) -> Self {
        let mut content = Self {
            text: text.into(),
            pictures: Vec::new(),
        };
        // The whole conversation passes here at each step, and a character is found quickest.
        let is_reference = |(at, _)| text[at..].starts_with("[picture ");
        if cfg!(target_arch = "wasm32") && text.match_indices('[').any(is_reference) {
            let mut rest = String::new();
            for part in pictures::split(text) {
                match part {
                    Part::Text(text) => rest += &text,
                    Part::Picture(picture) => {
                        content.pictures.push(picture);
                        rest += &format!("[picture {}]", content.pictures.len());
                    }
                }
            }
            content.text = rest.into();
        }
        content
    }
}

impl Picture {
    /// The picture as a `data:` URL.
    pub fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
