//! Reads the blocks of an editor's message as a prompt.

use agent_client_protocol_schema::v1::{ContentBlock, EmbeddedResourceResource};
use anyhow::{Context, Result, bail, ensure};
use url::Url;

use crate::base::WorkspacePath;
use crate::contract::situation::Attachment;
use crate::effects::pictures::Picture;
use crate::effects::tree::files::{FileError, Files};
use crate::frontends::attachments::check_size;
use crate::frontends::mentions;
use crate::session::Prompt;

/// Builds the prompt. A mention stays where the person put it in the goal, as a path if it is in the
/// repository.
pub fn prompt(blocks: Vec<ContentBlock>, template: &Prompt, files: &Files) -> Result<Prompt> {
    let mut prompt = template.clone();
    for block in blocks {
        let words = match &block {
            ContentBlock::Text(block) => block.text.clone(),
            ContentBlock::ResourceLink(link) => match path_of(&link.uri, files) {
                Some(path) => {
                    let selection = link.uri.find('#').map_or("", |at| &link.uri[at..]);
                    let lines = mentions::lines_at_start(selection);
                    mentions::attach(path.clone(), lines.clone(), &mut prompt, files)?;
                    let lines = lines.map(|it| format!(":{}-{}", it.start(), it.end()));
                    format!("{path}{}", lines.unwrap_or_default())
                }
                None => link.uri.clone(),
            },
            ContentBlock::Resource(block)
                if let EmbeddedResourceResource::TextResourceContents(held) = &block.resource =>
            {
                let title = title_of(&held.uri, files)?;
                prompt.extras.attachments.push(Attachment {
                    title: title.clone(),
                    text: held.text.clone(),
                });
                title
            }
            ContentBlock::Image(image) => attach_picture(&image.data, &mut prompt)?,
            ContentBlock::Resource(block)
                if let EmbeddedResourceResource::BlobResourceContents(held) = &block.resource
                    && held
                        .mime_type
                        .as_ref()
                        .is_some_and(|it| it.starts_with("image/")) =>
            {
                attach_picture(&held.blob, &mut prompt)?
            }
            _ => bail!(
                "nothing was sent: a message can hold text, files of text and pictures, but no sound or other data."
            ),
        };
        let is_glued = !prompt.goal.ends_with(char::is_whitespace)
            && !words.starts_with([' ', '\n', '.', ',', ':', ';', '?', '!', ')']);
        prompt
            .goal
            .extend([if is_glued { " " } else { "" }, &words]);
    }
    prompt.goal = prompt.goal.trim().replace("\r\n", "\n");
    ensure!(!prompt.goal.is_empty(), "the message is empty.");
    let attached: usize = prompt
        .extras
        .attachments
        .iter()
        .map(|it| it.text.len())
        .sum();
    check_size(prompt.goal.len() + attached)
        .map_err(|error| error.context("cannot send the message"))?;
    Ok(prompt)
}

/// Returns the words that stand for it in the goal.
fn attach_picture(base64: &str, prompt: &mut Prompt) -> Result<String> {
    let name = format!("picture {}", prompt.extras.pictures.len() + 1);
    prompt.extras.pictures.push((
        name.clone(),
        Picture::from_base64(base64)
            .context("nothing was sent")?
            .into(),
    ));
    Ok(format!("({name})"))
}

/// The path, with the lines of a selection if the editor names them.
fn title_of(uri: &str, files: &Files) -> Result<String> {
    let Some(path) = path_of(uri, files) else {
        return Ok(uri.to_owned());
    };
    if let Err(error @ FileError::Secret) = files.resolve(&path) {
        bail!("nothing was sent, since {path} {error}");
    }
    Ok(match uri.rsplit_once('#') {
        Some((_, lines)) => format!("{path}#{lines}"),
        None => path.to_string(),
    })
}

/// Returns `None` outside the repository.
fn path_of(uri: &str, files: &Files) -> Option<WorkspacePath> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let named = url.to_file_path().ok()?;
    // The editor may have opened the project through a link. The file's own name must stay, since
    // it may mark a secret.
    let folder = named.parent()?.canonicalize().ok()?;
    let path = files.workspace().way_to(&folder.join(named.file_name()?));
    files.workspace().locate(&path).map(|_| path)
}
