//! Finds the files and lines that a text names, in the notations of compilers, test runners and people.
//!
//! A path is matched from its end, so another machine's prefix or a nested package's relative path
//! still finds its file.

use rustc_hash::FxHashMap;

use crate::base::error_lines::is_pass_line;
use crate::context::files::reader::Reader;
use crate::context::files::walk::RepoFile;

/// A name that fits more files than this says nothing about any of them.
const MAX_FITS: usize = 12;
/// The number of bytes that are kept on each side of a path's end.
const SENTENCE_BYTES: usize = 300;
const LIBRARY_FOLDERS: &[&str] = &[
    "node_modules/",
    "site-packages/",
    "/lib/python",
    ".cargo/registry/",
    "/rustc/",
    "/pkg/mod/",
    "node:",
];

#[derive(Debug)]
pub struct Location {
    /// An index into the list of files.
    pub file: usize,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// The line of text that names the place. It often names the function too.
    pub sentence: String,
    /// The certainty, which is less than 1 when the name fits several files.
    pub certainty: f32,
    /// Whether the path lies in an installed package, which may or may not be this project.
    pub is_installed: bool,
}

/// The places in `text`, in its order.
pub fn places(text: &str, reader: &Reader, files: &[RepoFile]) -> Vec<Location> {
    let text = text.replace('\\', "/").replace("%20", " ");
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !is_pass_line(line.trim().as_bytes()))
        .collect();
    let mut by_name: FxHashMap<&str, Vec<usize>> = lines
        .iter()
        .flat_map(|line| file_names(line))
        .map(|(_, name)| (name, Vec::new()))
        .collect();
    for (at, file) in files.iter().enumerate() {
        let name = file
            .path
            .rsplit(|character| !is_name_character(character))
            .next();
        if let Some(fits) = name.and_then(|name| by_name.get_mut(name)) {
            fits.push(at);
        }
    }
    let mut places = Vec::new();
    for (at, sentence) in lines.iter().enumerate() {
        for (end, name) in file_names(sentence) {
            let (before, after) = sentence.split_at(end);
            let path = before
                .rsplit([' ', '"', '\'', '`', '('])
                .next()
                .unwrap_or(before);
            let is_installed = is_library_path(path);
            let fits = best_fits(before, is_installed, &by_name[name], reader, files);
            let mut numbers: Vec<_> = line_number(after).into_iter().map(Some).collect();
            if after.is_empty() {
                numbers.extend(
                    lines[at + 1..]
                        .iter()
                        .map_while(|row| listed_line_number(row))
                        .map(Some),
                );
            }
            if numbers.is_empty() {
                numbers.push(None);
            }
            let around = &sentence[sentence.floor_char_boundary(end.saturating_sub(SENTENCE_BYTES))
                ..sentence.floor_char_boundary(end + SENTENCE_BYTES)];
            let certainty = 1.0 / fits.len() as f32;
            for file in fits {
                let place = |&line| Location {
                    file,
                    line,
                    sentence: around.to_owned(),
                    certainty,
                    is_installed,
                };
                places.extend(numbers.iter().map(place));
            }
        }
    }
    places
}

/// Whether a text holds a path into a runtime or an installed package.
pub fn is_library_path(text: &str) -> bool {
    LIBRARY_FOLDERS.iter().any(|folder| text.contains(folder))
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "._-+".contains(character)
}

/// The words that could end a path, each with the offset of its end.
fn file_names(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    line.split_inclusive(|character| !is_name_character(character))
        .filter_map(move |piece| {
            let start = offset;
            offset += piece.len();
            let name = piece.trim_end_matches(|character: char| !character.is_alphanumeric());
            let could_be_file = name.contains('.')
                || name.starts_with(char::is_uppercase)
                || line[..start].ends_with('/');
            (could_be_file && !piece.ends_with('/')).then_some((start + name.len(), name))
        })
}

/// The files whose paths agree best with the end of `text`.
fn best_fits(
    text: &str,
    is_installed: bool,
    same_name: &[usize],
    reader: &Reader,
    files: &[RepoFile],
) -> Vec<usize> {
    let fit = |&at: &usize| {
        let path = &*files[at].path;
        let starts = std::iter::once(0).chain(path.match_indices('/').map(|(slash, _)| slash + 1));
        let (start, prefix) = starts
            .filter_map(|start| Some((start, text.strip_suffix(&path[start..])?)))
            .find(|(_, prefix)| !prefix.ends_with(is_name_character))?;
        let names = path[start..].split('/').count();
        let is_whole_path = start == 0 || path[..start] == reader.workspace;
        let is_whole_mention = !prefix.ends_with('/') || prefix.ends_with("./");
        let is_from_workspace = is_whole_mention && path[..start] == reader.workspace;
        let fits = names > 1 || (!is_installed && (is_whole_path || is_whole_mention));
        fits.then_some((
            (
                is_from_workspace,
                names,
                is_whole_path,
                reader.is_in_workspace(path),
            ),
            at,
        ))
    };
    let fits: Vec<_> = same_name.iter().filter_map(fit).collect();
    let best = fits.iter().map(|&(quality, _)| quality).max();
    let best: Vec<usize> = fits
        .into_iter()
        .filter(|&(quality, _)| Some(quality) == best)
        .map(|(_, at)| at)
        .collect();
    if best.len() > MAX_FITS {
        Vec::new()
    } else {
        best
    }
}

/// The number in `:12:5`, `(12,5)`, `", line 12` or `#L12`.
fn line_number(after_path: &str) -> Option<usize> {
    let separators = [":", "(", "\", line ", ", line ", " line ", ": line ", "#L"];
    separators
        .iter()
        .find_map(|separator| leading_number(after_path.strip_prefix(separator)?))
}

/// The number in a row such as `  12:5  error  …`, which ESLint lists below a path.
fn listed_line_number(row: &str) -> Option<usize> {
    let (line, rest) = row.strip_prefix(' ')?.trim_start().split_once(':')?;
    leading_number(rest).and(line.parse().ok())
}

fn leading_number(text: &str) -> Option<usize> {
    text.split(|character: char| !character.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
