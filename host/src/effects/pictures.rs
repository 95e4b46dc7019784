//! Pictures as vendors take them, and the references that stand for them in a conversation's text.

use std::collections::HashMap;
use std::io::Cursor;
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::{lock, stored};

/// The largest file that is read as a picture.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// Anthropic refuses a longer side once a request has more than 20 pictures.
const MAX_SIDE: u32 = 2000;
/// This leaves room for several in one request.
const MAX_BYTES: usize = 1500 << 10;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[picture [0-9a-f]{12}\]").expect("the pattern is fixed"));

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Picture {
    pub media_type: String,
    pub base64: String,
}

/// One conversation's pictures, by reference.
#[derive(Default)]
pub struct Pictures(Mutex<HashMap<String, Arc<Picture>>>);

/// A piece of a message.
pub enum Part<'a> {
    Text(&'a str),
    Picture {
        reference: &'a str,
        picture: Arc<Picture>,
    },
}

impl Picture {
    pub fn is_one(bytes: &[u8]) -> bool {
        image::guess_format(bytes).is_ok_and(|format| format.reading_enabled())
    }

    /// Scales down a picture that a vendor might refuse, and leaves any other as it is.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(
            Self::is_one(bytes),
            "it is no PNG, JPEG, GIF or WebP picture"
        );
        let format = image::guess_format(bytes)?;
        let damaged = "the picture is damaged or too large to open";
        let mut decoder = ImageReader::with_format(Cursor::new(bytes), format)
            .into_decoder()
            .context(damaged)?;
        let orientation = decoder.orientation().context(damaged)?;
        image::Limits::default()
            .reserve(decoder.total_bytes())
            .context(damaged)?;
        // A vendor would refuse every later request for one damaged picture, so each is decoded.
        let mut image = DynamicImage::from_decoder(decoder).context(damaged)?;
        let mut side = image.width().max(image.height());
        if side <= MAX_SIDE && bytes.len() <= MAX_BYTES && format != ImageFormat::Gif {
            return Ok(Self::encoded(format, bytes));
        }
        image.apply_orientation(orientation);
        side = side.min(MAX_SIDE);
        loop {
            let scaled = image.thumbnail(side, side);
            // PNG keeps the text of a screenshot sharp.
            let formats = [ImageFormat::Png, ImageFormat::Jpeg]
                .into_iter()
                .skip(usize::from(format == ImageFormat::Jpeg));
            for format in formats {
                let mut file = Cursor::new(Vec::new());
                match format {
                    ImageFormat::Png => scaled.write_to(&mut file, format)?,
                    _ => scaled.to_rgb8().write_to(&mut file, format)?,
                }
                if file.get_ref().len() <= MAX_BYTES {
                    return Ok(Self::encoded(format, file.get_ref()));
                }
            }
            side = side * 3 / 4;
        }
    }

    pub fn from_base64(text: &str) -> Result<Self> {
        Self::new(
            &BASE64_STANDARD
                .decode(text)
                .context("the picture is not valid base64")?,
        )
    }

    fn encoded(format: ImageFormat, bytes: &[u8]) -> Self {
        Self {
            media_type: format.to_mime_type().to_owned(),
            base64: BASE64_STANDARD.encode(bytes),
        }
    }
}

impl Pictures {
    /// Returns the picture's reference, and whether it is new.
    pub fn add(&self, picture: Arc<Picture>) -> (String, bool) {
        let reference = format!(
            "[picture {:.12}]",
            stored::sha256(picture.base64.as_bytes())
        );
        let is_new = lock(&self.0).insert(reference.clone(), picture).is_none();
        (reference, is_new)
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// A reference that was not made here stays text.
    pub fn split<'a>(&self, text: &'a str) -> Vec<Part<'a>> {
        let (mut parts, mut start, known) = (Vec::new(), 0, lock(&self.0));
        for found in REFERENCE.find_iter(text) {
            if let Some(picture) = known.get(found.as_str()) {
                parts.push(Part::Text(&text[start..found.start()]));
                parts.push(Part::Picture {
                    reference: found.as_str(),
                    picture: Arc::clone(picture),
                });
                start = found.end();
            }
        }
        parts.push(Part::Text(&text[start..]));
        parts.retain(|part| !matches!(part, Part::Text("")));
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn png(width: u32, height: u32) -> Vec<u8> {
        let mut file = Cursor::new(Vec::new());
        DynamicImage::new_rgb8(width, height)
            .write_to(&mut file, ImageFormat::Png)
            .unwrap();
        file.into_inner()
    }

    #[test]
    fn only_what_a_vendor_would_refuse_is_scaled() {
        let bytes = |picture: Picture| BASE64_STANDARD.decode(picture.base64).unwrap();
        assert_eq!(bytes(Picture::new(&png(8, 8)).unwrap()), png(8, 8));
        let scaled =
            image::load_from_memory(&bytes(Picture::new(&png(9000, 18)).unwrap())).unwrap();
        assert_eq!((scaled.width(), scaled.height()), (2000, 4));
        assert!(Picture::new(&png(8, 8)[..40]).is_err() && Picture::new(b"text").is_err());
    }

    #[test]
    fn only_a_known_reference_is_resolved() {
        let pictures = Pictures::default();
        let (reference, _) = pictures.add(Arc::new(Picture::new(&png(1, 1)).unwrap()));
        let text = format!("a {reference} b [picture 0123456789ab]");
        assert!(matches!(
            pictures.split(&text)[..],
            [
                Part::Text("a "),
                Part::Picture { .. },
                Part::Text(" b [picture 0123456789ab]")
            ]
        ));
    }
}
