//! Masks every text of a value on its way to a front end.
//!
//! Implementations name each field, so that one which is added cannot be forgotten.

pub mod messages;
pub mod stream;

use crate::base::WorkspacePath;
use crate::base::escapes::strip_escapes;
use crate::redact::Redactor;

pub trait Mask {
    fn mask(&mut self, masker: Masker);
}

#[derive(Clone, Copy)]
pub struct Masker<'a> {
    redactor: &'a Redactor,
    rules: fn(&Redactor, &str) -> String,
}

impl<'a> Masker<'a> {
    pub fn new(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            rules: Redactor::mask,
        }
    }

    /// A masker for approval questions, whose text a repository's own patterns must not hide.
    pub fn for_approval(redactor: &'a Redactor) -> Self {
        Self {
            redactor,
            rules: Redactor::mask_for_approval,
        }
    }

    pub fn masked<T: Mask>(self, mut value: T) -> T {
        value.mask(self);
        value
    }

    pub fn text(self, text: &str) -> String {
        let masked = (self.rules)(self.redactor, text);
        // A terminal gets the text without its escapes, which may join the halves of a secret.
        let plain = strip_escapes(&masked);
        if plain.len() == masked.len() {
            return masked;
        }
        let again = (self.rules)(self.redactor, &plain);
        if again == plain { masked } else { again }
    }
}

impl Mask for String {
    fn mask(&mut self, masker: Masker) {
        *self = masker.text(self);
    }
}

impl Mask for WorkspacePath {
    fn mask(&mut self, masker: Masker) {
        *self = masker.text(self.as_str()).into();
    }
}

/// Masks every string at any depth, whatever its key.
impl Mask for serde_json::Value {
    fn mask(&mut self, masker: Masker) {
        match self {
            Self::String(text) => text.mask(masker),
            Self::Array(items) => items.mask(masker),
            Self::Object(fields) => fields.values_mut().for_each(|field| field.mask(masker)),
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }
}

impl<T: Mask> Mask for &mut T {
    fn mask(&mut self, masker: Masker) {
        T::mask(self, masker);
    }
}

impl<T: Mask> Mask for Option<T> {
    fn mask(&mut self, masker: Masker) {
        self.iter_mut().for_each(|value| value.mask(masker));
    }
}

impl<T: Mask> Mask for Vec<T> {
    fn mask(&mut self, masker: Masker) {
        self.iter_mut().for_each(|value| value.mask(masker));
    }
}

impl<A: Mask, B: Mask> Mask for (A, B) {
    fn mask(&mut self, masker: Masker) {
        self.0.mask(masker);
        self.1.mask(masker);
    }
}
