use std::fs;

use super::*;
use crate::config::{Config, ConfigFile, EnvFile, privileges};

struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A key that begins with `llm.` stops a run.
    fn look_up(&self, keys: &[&str]) -> Trust {
        let folder = self.0.path().to_owned();
        let folders = Folders::all_in(&folder);
        let privilege = |key: &&str| Privilege {
            file: "config".into(),
            keys: key.split('.').map(str::to_owned).collect(),
            value: "true".into(),
            stops_run: key.starts_with("llm."),
            is_granted: false,
        };
        let asked = keys.iter().map(privilege).collect();
        Trust::look_up(asked, Vec::new(), &[], &Workspace::alone(folder), &folders).unwrap()
    }

    fn granted(&self, keys: &[&str]) -> Vec<bool> {
        self.look_up(keys)
            .privileges
            .iter()
            .map(|it| it.is_granted)
            .collect()
    }
}

#[test]
fn a_grant_keeps_what_it_covered_and_gains_no_later_setting() {
    let (home, all) = (Home::new(), ["mode", "later", "latest"]);
    assert_eq!(home.granted(&all), [false, false, false]);
    home.look_up(&["mode"]).grant().unwrap();
    assert_eq!(home.granted(&all), [true, false, false]);
    home.look_up(&["mode", "later"]).grant().unwrap();
    assert_eq!(home.granted(&all), [true, true, false]);
}

#[test]
fn the_settings_that_move_the_key_hold_only_together() {
    let home = Home::new();
    home.look_up(&["llm.endpoint", "llm.apiKeyEnv", "mode"])
        .grant()
        .unwrap();
    assert_eq!(
        home.granted(&["llm.apiKeyEnv", "llm.endpoint"]),
        [true, true]
    );
    assert_eq!(home.granted(&["llm.endpoint", "mode"]), [false, true]);
}

#[test]
fn a_grant_of_release_1_1_covers_exactly_what_it_did() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stored-1.1.0");
    let (home, workspace) = (Home::new(), Workspace::alone("/project".into()));
    let folders = Folders::all_in(home.0.path());
    let grant = fs::read(fixtures.join("trust.json")).unwrap();
    stored::replace_file(&folders.of_checkout(&workspace).join("trust.json"), &grant).unwrap();
    let look_up = |text: &str| {
        let path = workspace.root.join(".brass-agent.json");
        let config = ConfigFile::parse(&path, text, &mut Vec::new()).unwrap();
        let mut variables = EnvFile::read(&fixtures.join("trusted-variables"), &[]).unwrap();
        variables.path = workspace.root.join(".env");
        let user = Config::default();
        let mut asked = privileges::in_config(&config, &user, &workspace.root);
        asked.extend(privileges::in_env_file(&variables, &user));
        // The code that finds the settings is free to change their order within a file.
        asked.sort_by_key(|it| (it.file != path, std::cmp::Reverse(it.key())));
        Trust::look_up(
            asked,
            privileges::for_models(&config),
            &[],
            &workspace,
            &folders,
        )
        .unwrap()
    };
    let text = fs::read_to_string(fixtures.join("trusted-config.json")).unwrap();
    let trust = look_up(&text);
    assert_eq!(
        (
            trust.privileges.len(),
            trust.for_models.len(),
            trust.is_granted()
        ),
        (10, 2, true)
    );
    assert!(
        look_up(&text.replace("127.0.0.1:9", "127.0.0.1:5"))
            .withheld(true)
            .is_some()
    );
    let other_server = look_up(&text.replace("notes-server", "other"));
    assert_eq!(
        other_server.withheld(false).unwrap(),
        "mcpServers.notes in .brass-agent.json"
    );
    // A new grant replaces the old one.
    other_server.grant().unwrap();
    assert!(!look_up(&text).is_granted());
}
