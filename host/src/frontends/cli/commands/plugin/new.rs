//! `plugin new`: writes a plugin project that builds as it stands, with its own copy of the contract.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};

use crate::frontends::args::PluginLanguage;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/templates");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");
/// A link to the SDK's sources, which a packaged crate could not otherwise hold.
static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/sdk");

const MAX_NAME_LENGTH: usize = 64;

/// Writes the project into `folder`, which must not exist yet, and returns the next steps to print.
pub fn write_project(
    kind: &str,
    name: &str,
    language: PluginLanguage,
    folder: &Path,
) -> Result<String> {
    ensure!(
        is_valid_name(name),
        "{name:?} cannot name a plugin: use up to {MAX_NAME_LENGTH} lower-case letters, digits \
         and hyphens, starting with a letter"
    );
    let project = Template::new(kind, name, language);
    let files = project.files()?;
    let shown = folder.display();
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{shown} already exists: choose another name, or move it away")
        }
        created => created.with_context(|| format!("cannot create {shown}"))?,
    }
    if let Err(error) = write_files(folder, &files) {
        // Half a project would block the next attempt, and the folder holds only what we wrote.
        let _ = fs::remove_dir_all(folder);
        return Err(error).with_context(|| format!("cannot write into {shown}"));
    }
    let path = folder.to_string_lossy();
    Ok(format!(
        "Created the {kind} {name}. Its code is in {}, and building needs {}.\n\n  cd {}\n  {}",
        folder.join(&project.source).display(),
        project.needs,
        shlex::try_quote(&path)?,
        project.steps().join("\n  "),
    ))
}

/// The parts in which the templates differ.
struct Template<'a> {
    kind: &'a str,
    name: &'a str,
    language: PluginLanguage,
    /// The file that the author edits.
    source: String,
    needs: &'static str,
    build: &'static str,
    component: String,
}

impl<'a> Template<'a> {
    fn new(kind: &'a str, name: &'a str, language: PluginLanguage) -> Self {
        let (source, needs, build, component) = match language {
            PluginLanguage::Rust => (
                "src/lib.rs".to_owned(),
                "Rust and `rustup target add wasm32-wasip2`",
                "cargo build --release --target wasm32-wasip2",
                format!(
                    "target/wasm32-wasip2/release/{kind}_{}.wasm",
                    name.replace('-', "_")
                ),
            ),
            PluginLanguage::Js => (
                format!("{kind}.js"),
                "Node",
                "npm run build",
                format!("{name}.wasm"),
            ),
            PluginLanguage::Python => (
                format!("{kind}.py"),
                "Python",
                "sh build.sh",
                format!("{name}.wasm"),
            ),
        };
        Self {
            kind,
            name,
            language,
            source,
            needs,
            build,
            component,
        }
    }

    fn steps(&self) -> [String; 3] {
        let sample = match self.kind {
            "tool" => r#". --call count_lines --arguments '{"path": "README.md"}'"#,
            _ => "FOLDER",
        };
        [
            self.build.to_owned(),
            format!("brass-agent plugin test {} {sample}", self.component),
            format!("brass-agent plugin add {}", self.component),
        ]
    }

    fn files(&self) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let kind = self.kind;
        let mut files = Vec::new();
        copy(&WIT, Path::new("wit"), &mut files);
        let (code, mut templates) = match self.language {
            PluginLanguage::Rust => {
                // The SDK's bindings look for the contract beside its own manifest.
                copy(&WIT, Path::new("sdk/wit"), &mut files);
                copy(&SDK, Path::new("sdk/src"), &mut files);
                let manifests = vec![
                    ("rust/Cargo.toml.in", "Cargo.toml"),
                    ("rust/sdk.toml.in", "sdk/Cargo.toml"),
                ];
                (format!("rust/{kind}.rs"), manifests)
            }
            PluginLanguage::Js => (
                format!("js/{kind}.js"),
                vec![("js/package.json.in", "package.json")],
            ),
            PluginLanguage::Python => (
                format!("python/{kind}.py"),
                vec![("python/build.sh", "build.sh")],
            ),
        };
        templates.extend([
            (code.as_str(), self.source.as_str()),
            ("README.md", "README.md"),
            ("gitignore", ".gitignore"),
        ]);
        for (template, path) in templates {
            let text = (TEMPLATES
                .get_file(template)
                .and_then(|file| file.contents_utf8()))
            .with_context(|| {
                format!("{kind:?} is no kind of plugin: use detector, provider, planner or tool")
            })?;
            files.push((path.into(), self.fill(text).into_bytes()));
        }
        Ok(files)
    }

    fn fill(&self, template: &str) -> String {
        template
            .replace("{{kind}}", self.kind)
            .replace("{{name}}", self.name)
            .replace("{{source}}", &self.source)
            .replace("{{needs}}", self.needs)
            .replace("{{steps}}", &self.steps().join("\n"))
            .replace("{{version}}", env!("CARGO_PKG_VERSION"))
    }
}

fn copy(directory: &Dir, destination: &Path, files: &mut Vec<(PathBuf, Vec<u8>)>) {
    files.extend(
        directory
            .files()
            .map(|file| (destination.join(file.path()), file.contents().to_vec())),
    );
    for nested in directory.dirs() {
        copy(nested, destination, files);
    }
}

fn write_files(folder: &Path, files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    for (path, content) in files {
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content)?;
    }
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn every_kind_and_language_is_written_with_no_blank_left() {
        for kind in ["detector", "provider", "planner", "tool"] {
            for &language in PluginLanguage::value_variants() {
                let project = Template::new(kind, "my-tool", language);
                let files = project.files().unwrap();
                assert!(
                    files
                        .iter()
                        .any(|(path, _)| *path == Path::new(&project.source))
                );
                assert!(
                    files
                        .iter()
                        .any(|(path, _)| path.ends_with("wit/worlds.wit"))
                );
                for (path, content) in files
                    .iter()
                    .filter(|(path, _)| !path.starts_with("sdk/src"))
                {
                    assert!(!String::from_utf8_lossy(content).contains("{{"), "{path:?}");
                }
            }
        }
    }

    #[test]
    fn a_bad_name_or_kind_writes_nothing() {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join("new");
        for name in ["", "../up", "Make", "a b", "1st", "a\"b", &"a".repeat(65)] {
            assert!(
                write_project("detector", name, PluginLanguage::Js, &folder).is_err(),
                "{name}"
            );
        }
        assert!(write_project("linter", "fine", PluginLanguage::Js, &folder).is_err());
        assert!(!folder.exists());
    }

    #[test]
    fn an_existing_folder_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("README.md"), "mine").unwrap();
        let error =
            write_project("planner", "fine", PluginLanguage::Rust, folder.path()).unwrap_err();
        assert!(error.to_string().contains("already exists"));
        assert_eq!(
            fs::read_to_string(folder.path().join("README.md")).unwrap(),
            "mine"
        );
    }
}
