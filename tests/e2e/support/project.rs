//! A scratch workspace, and what the binary printed in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Machine, Model};

pub struct Project {
    /// The workspace.
    pub dir: PathBuf,
    /// The project's `HOME`, which lies beside the workspace.
    pub home: PathBuf,
    /// The whole environment of the binary.
    pub env: BTreeMap<String, String>,
    pub machine: Machine,
    root: TempDir,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A git checkout with these files, and the `fake` provider.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let real_home = std::env::home_dir().unwrap();
        // Projects are not under the temporary folder, where commands may write and no compiled code
        // is cached, nor under this checkout, which cargo would take for the project's workspace.
        let base = real_home.join(".cache/brass-agent-tests");
        fs::create_dir_all(&base).unwrap();
        let base = base.canonicalize().unwrap();
        let root = tempfile::Builder::new()
            .prefix("case-")
            .tempdir_in(&base)
            .unwrap();
        let (dir, home) = (root.path().join("work"), root.path().join("home"));
        for folder in [&dir.join(".git"), &home] {
            fs::create_dir_all(folder).unwrap();
        }
        let inherited = |name: &str, default: &str| {
            std::env::var_os(name).map_or(real_home.join(default), PathBuf::from)
        };
        let tools = tools_folder().join("bin");
        let env = [
            (
                "PATH",
                format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()),
            ),
            ("HOME", home.display().to_string()),
            ("XDG_CACHE_HOME", base.join("cache").display().to_string()),
            (
                "CARGO_HOME",
                inherited("CARGO_HOME", ".cargo").display().to_string(),
            ),
            (
                "RUSTUP_HOME",
                inherited("RUSTUP_HOME", ".rustup").display().to_string(),
            ),
            ("LANG", "C.UTF-8".to_owned()),
            ("BRASS_LLM_PROVIDER", "fake".to_owned()),
        ];
        let project = Self {
            dir,
            home,
            env: env
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            machine: Machine::Usual,
            root,
        };
        files
            .iter()
            .for_each(|(path, text)| project.write(path, text));
        project
    }

    /// `note.txt` reads "old", and the one check is `sh check.sh` with this script.
    pub fn checked_by(script: &str) -> Self {
        let project = Self::new(&[("note.txt", "old\n"), ("check.sh", script)]);
        project.configure(json!({}));
        project
    }

    /// Like [`Self::checked_by`], with a check that passes once `note.txt` reads "new".
    pub fn wanting_new() -> Self {
        Self::checked_by("grep -qx new note.txt")
    }

    /// Writes the repository's config: the check of [`Self::checked_by`], and these sections.
    pub fn configure(&self, sections: Value) {
        let mut config = json!({
            "project": { "validationCommands": ["sh check.sh"] },
            "permissions": { "shell": { "allow": ["sh check.sh"] } },
        });
        config
            .as_object_mut()
            .unwrap()
            .extend(sections.as_object().unwrap().clone());
        self.write(".brass-agent.json", config.to_string());
    }

    pub fn configure_user(&self, config: Value) {
        write(
            &self.home.join(".config/brass-agent/config.json"),
            config.to_string(),
        );
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    /// The reply of the `fake` provider.
    pub fn replying(&mut self, reply: &str) -> &mut Self {
        self.set("BRASS_FAKE_LLM_RESPONSE", reply)
    }

    /// Points `openai-compatible` at a scripted server, and any request for a vendor as well.
    pub fn using(&mut self, model: &Model) -> &mut Self {
        self.set("BRASS_LLM_PROVIDER", "openai-compatible")
            .set("BRASS_LLM_BASE_URL", &format!("{}/v1", model.url))
            .set("BRASS_LLM_API_KEY", Model::KEY)
            .set("BRASS_LLM_MODEL", "scripted")
            .set("HTTPS_PROXY", &model.url)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.dir.join(path), content);
    }

    /// Writes a file beside the workspace, and returns its absolute path.
    pub fn write_outside(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.root.path().join(name);
        write(&path, content);
        path.display().to_string()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).exists()
    }

    /// Whether any process works in the workspace.
    pub fn has_processes(&self) -> bool {
        let Ok(processes) = fs::read_dir("/proc") else {
            let mut lsof = Command::new("/usr/sbin/lsof");
            lsof.args(["-t", "-a", "-d", "cwd"]).arg(&self.dir);
            return !lsof.output().unwrap().stdout.is_empty();
        };
        let processes = processes.flatten();
        let mut folders = processes.filter_map(|it| fs::read_link(it.path().join("cwd")).ok());
        folders.any(|folder| folder == self.dir)
    }

    /// The binary in the workspace, with nothing of this machine's environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(binary());
        self.machine.apply_to(command.args(args));
        command
    }

    fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.dir).env_clear().envs(&self.env);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(self.command(args).spawn().unwrap())
    }

    /// Runs the binary as on a machine that allows no mount namespaces.
    pub fn run_without_namespaces(&self, args: &[&str]) -> Output {
        let mut command = self.command(args);
        Machine::WithoutNamespaces.apply_to(&mut command);
        Output::of(command.spawn().unwrap())
    }

    /// Runs a goal with `--json`.
    pub fn state(&self, flags: &[&str], goal: &str) -> Output {
        self.run(&[&["--json"], flags, &[goal]].concat())
    }

    /// Runs a goal with `--json --apply --yes`.
    pub fn apply(&self, goal: &str) -> Output {
        self.state(&["--apply", "--yes"], goal)
    }
}

impl Output {
    /// Waits for a process that [`Project::command`] started.
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(!stderr.contains("panicked at host/"), "{stderr}");
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error} in:\n{}", self.text()))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The observations of one type in a `--json` state.
    #[track_caller]
    pub fn observed(&self, kind: &str) -> Vec<Value> {
        self.json()["observations"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|observation| observation["type"] == kind)
            .cloned()
            .collect()
    }

    /// The commands that ran.
    #[track_caller]
    pub fn commands(&self) -> Vec<String> {
        let words = |result: &Value| {
            result["command"]
                .as_array()
                .unwrap()
                .iter()
                .map(|word| word.as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        self.observed("shell.result").iter().map(words).collect()
    }

    #[track_caller]
    pub fn summary(&self) -> String {
        self.observed("agent.done")[0]["summary"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn assert_ends(&self, outcome: &str, code: i32) -> &Self {
        assert_eq!(
            (self.json()["outcome"].as_str(), self.code),
            (Some(outcome), code),
            "{}\n{}",
            self.stderr,
            self.summary()
        );
        self
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}", self.text());
        self
    }
}

/// BRASS_BIN names another build to try, such as an installed one.
pub fn binary() -> PathBuf {
    std::env::var_os("BRASS_BIN")
        .map_or_else(|| env!("CARGO_BIN_EXE_brass-agent").into(), PathBuf::from)
}

/// Where the scripts in `tests/tools` install.
pub fn tools_folder() -> PathBuf {
    let usual = std::env::home_dir()
        .unwrap()
        .join(".cache/brass-agent-tools");
    std::env::var_os("BRASS_TOOLS").map_or(usual, PathBuf::from)
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
