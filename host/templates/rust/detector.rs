//! Recognises a kind of project and names the commands that validate it.

use brass_agent_sdk::detector::{Command, CommandKind, Detector, Profile, Repository, Request};

/// The file that marks a project of this kind.
const MANIFEST: &str = "{{name}}.toml";

struct Plugin;

impl Detector for Plugin {
    const NAME: &str = "{{name}}";
    const SUMMARY: &str = "Projects with a {{name}}.toml";
    const MARKERS: &[&str] = &[MANIFEST];
    const COMMAND_PATTERNS: &[&str] = &["{{name}} test"];

    fn detect(request: &Request, repository: &dyn Repository) -> Result<Vec<Profile>, String> {
        let path = request.path(MANIFEST);
        if !repository.exists(&path) {
            return Ok(Vec::new());
        }
        let mut profile = Profile::new("{{name}}", &request.directory);
        profile.commands.push(Command::new(
            CommandKind::Test,
            &["{{name}}", "test"],
            &request.directory,
            &format!("the tests of {path}"),
        ));
        profile.evidence.push(path);
        Ok(vec![profile])
    }
}

brass_agent_sdk::export_detector!(Plugin);
