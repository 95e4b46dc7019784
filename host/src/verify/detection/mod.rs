//! Asks the detectors about a folder, loading only those whose markers are in it.

mod setup;
mod testing;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::base::{RepoPath, Workspace};
use crate::config::{Mode, PackageManager, ProjectConfig, Settings};
use crate::contract::detector::Request;
use crate::contract::project::{CommandKind, Profile};
use crate::contract::stack::Setup;
use crate::gate::{EventKind, Grant, ReadAccess};
use crate::plugin::detector::Detector;
use crate::plugin::{Kind, Plugin, Registry};

/// Folders that hold packages without being one.
const CONTAINERS: &[&str] = &[
    "apps", "packages", "crates", "services", "libs", "modules", "plugins", "tools",
];
/// Folders whose manifests are not the project's own.
const FOREIGN: &[&str] = &[
    "node_modules",
    "vendor",
    "third_party",
    "target",
    "dist",
    "build",
    "venv",
    "fixtures",
    "testdata",
];
/// Folders of a package's own files, which are not searched for further packages.
const OWN: &[&str] = &["src", "lib", "test", "tests", "docs", "examples"];
/// Any other folder with no more entries than this may be a container, as `backend` often is.
const MAX_CONTAINER_ENTRIES: usize = 12;
const MAX_DEPTH: usize = 3;
/// Past this number of packages, only other stacks are looked for. The profile only informs the
/// prompt; a patch finds its own package however many there are.
const MAX_NESTED_PACKAGES: usize = 16;
const MAX_SCANNED_FOLDERS: usize = 200;

/// A profile, and the commands that its detector is allowed to name.
#[derive(Clone)]
pub struct Package {
    pub profile: Profile,
    pub root: RepoPath,
    pub grant: Option<Grant>,
    detector: Arc<Plugin>,
}

impl Package {
    pub fn has_tests(&self) -> bool {
        has_tests(&self.profile)
    }

    /// Whether its checks should give way to the tests of `other`, which was found after it.
    pub fn yields_to(&self, other: &Self) -> bool {
        let only_lints = self
            .profile
            .commands
            .iter()
            .all(|it| it.kind == CommandKind::Lint);
        let is_minor =
            only_lints || !self.detector.is_built_in() || other.detector.manifest.is_task_runner();
        is_minor && !self.has_tests() && other.has_tests()
    }
}

pub struct Packages {
    settings: Arc<Settings>,
    plugins: Arc<Registry>,
    reading: Arc<ReadAccess>,
    /// The loaded detectors, with `None` for one that broke.
    detectors: HashMap<String, Option<Detector>>,
    known: HashMap<RepoPath, Vec<Package>>,
    /// The setups, by detector and root.
    setups: HashMap<(String, RepoPath), Setup>,
    warned: HashSet<String>,
}

impl Packages {
    pub fn new(settings: Arc<Settings>, plugins: Arc<Registry>, reading: Arc<ReadAccess>) -> Self {
        Self {
            settings,
            plugins,
            reading,
            detectors: HashMap::new(),
            known: HashMap::new(),
            setups: HashMap::new(),
            warned: HashSet::new(),
        }
    }

    /// The packages of a view of the repository in which `files` differ from the real ones.
    pub fn with_replaced(
        &self,
        files: &[crate::effects::tree::side::Replacement],
    ) -> anyhow::Result<Self> {
        let reading = Arc::new(self.reading.with_replaced(files)?);
        Ok(Self {
            warned: self.warned.clone(),
            ..Self::new(self.settings.clone(), self.plugins.clone(), reading)
        })
    }

    pub fn workspace(&self) -> &Workspace {
        &self.settings.workspace
    }

    pub fn project(&self) -> &ProjectConfig {
        &self.settings.config.project
    }

    pub fn mode(&self) -> Mode {
        self.reading.gate().policy().mode()
    }

    /// The packages rooted in a folder, the best-ranked detector's first.
    pub fn at(&mut self, folder: &RepoPath) -> Vec<Package> {
        if !self.known.contains_key(folder) {
            let found = self.detect(
                folder,
                self.settings.config.project.test_script_names.clone(),
            );
            self.known.insert(folder.clone(), found);
        }
        self.known[folder].clone()
    }

    /// The workspace's packages, then those a little way below it.
    pub fn profiles(&mut self) -> Vec<Profile> {
        let mut profiles = Vec::new();
        let mut queue = VecDeque::from([(self.workspace().folder(), 0)]);
        for _ in 0..MAX_SCANNED_FOLDERS {
            let Some((folder, depth)) = queue.pop_front() else {
                break;
            };
            let entries = self.reading.scan(&folder);
            let mut marked = self.detectors_for(&entries);
            // Many folders have a Makefile for small tasks, which says nothing about the project.
            if profiles.iter().any(has_tests) {
                marked.retain(|plugin| !plugin.manifest.is_task_runner());
            }
            let is_wanted = |plugin: &Arc<Plugin>| {
                profiles.len() <= MAX_NESTED_PACKAGES
                    || !self.detectors.contains_key(&plugin.manifest.name)
            };
            if marked.iter().any(is_wanted) {
                profiles.extend(self.at(&folder).into_iter().map(|package| package.profile));
            }
            let name = folder.name();
            let may_hold_packages = !marked.is_empty()
                || CONTAINERS.contains(&name)
                || depth == 1 && entries.len() <= MAX_CONTAINER_ENTRIES && !OWN.contains(&name);
            if depth == 0 || depth < MAX_DEPTH && may_hold_packages {
                let below = entries.iter().filter(|(name, is_folder)| {
                    *is_folder && !name.starts_with('.') && !FOREIGN.contains(&name.as_str())
                });
                queue.extend(below.filter_map(|(name, _)| Some((folder.join(name)?, depth + 1))));
            }
        }
        profiles
    }

    /// Whether a detector broke and was skipped.
    pub fn has_failed(&self) -> bool {
        self.detectors.values().any(Option::is_none)
    }

    /// Clears the cache, since after a write what was detected may no longer hold.
    pub fn forget(&mut self) {
        self.known.clear();
        self.setups.clear();
    }

    /// Asks the detector without using the cache.
    pub fn detect(
        &mut self,
        folder: &RepoPath,
        test_script_names: Option<Vec<String>>,
    ) -> Vec<Package> {
        let manager = self.settings.config.project.package_manager;
        let mut packages = Vec::new();
        for plugin in &self.detectors_for(&self.reading.scan(folder)) {
            if plugin.manifest.is_task_runner() && packages.iter().any(Package::has_tests) {
                break;
            }
            let request = Request {
                directory: folder.to_string(),
                package_manager: (manager != PackageManager::Auto).then(|| manager.to_string()),
                test_script_names: test_script_names.clone(),
                options: self.settings.config.options_for(&plugin.manifest.name),
            };
            // The built-in detectors' commands are judged by the default allow list as a whole.
            let grant = (!plugin.is_built_in()).then(|| plugin.grant());
            for mut profile in self.ask(plugin, &request) {
                for warning in &profile.warnings {
                    self.warn_once(warning.clone());
                }
                profile.commands.retain(|command| !command.argv.is_empty());
                packages.push(Package {
                    root: RepoPath::new(&profile.root).unwrap_or_else(|| folder.clone()),
                    profile,
                    grant: grant.clone(),
                    detector: Arc::clone(plugin),
                });
            }
        }
        packages
    }

    /// The detectors with a marker among a folder's entries, task runners last.
    fn detectors_for(&self, entries: &[(String, bool)]) -> Vec<Arc<Plugin>> {
        let mut marked: Vec<_> = (self.plugins.of_kind(Kind::Detector))
            .filter(|plugin| entries.iter().any(|(name, _)| plugin.has_marker(name)))
            .cloned()
            .collect();
        marked.sort_by_key(|plugin| plugin.manifest.is_task_runner());
        marked
    }

    fn ask(&mut self, plugin: &Plugin, request: &Request) -> Vec<Profile> {
        let detail = format!("asking {plugin} about {}", request.directory);
        self.reading.gate().send(EventKind::Detail(detail));
        let answer = self.call(plugin, |detector| detector.detect(request));
        answer
            .unwrap_or(Ok(Vec::new()))
            .unwrap_or_else(|complaint| {
                self.warn_once(format!("{plugin}: {complaint}"));
                Vec::new()
            })
    }

    /// Returns `None` when the detector breaks, or broke before.
    fn call<T>(
        &mut self,
        plugin: &Plugin,
        call: impl FnOnce(&mut Detector) -> anyhow::Result<T>,
    ) -> Option<T> {
        let name = &plugin.manifest.name;
        let detector = match self.detectors.insert(name.clone(), None) {
            Some(known) => Ok(known?),
            None => self.load(plugin),
        };
        let answer = detector.and_then(|mut detector| {
            let answer = call(&mut detector)?;
            self.detectors.insert(name.clone(), Some(detector));
            Ok(answer)
        });
        let skip = |error| self.warn_once(format!("{plugin} was skipped: {error:#}"));
        answer.map_err(skip).ok()
    }

    pub fn warn_once(&mut self, warning: String) {
        if self.warned.insert(warning.clone()) {
            self.reading.gate().warn(warning);
        }
    }

    fn load(&self, plugin: &Plugin) -> anyhow::Result<Detector> {
        let component = plugin.component(&self.plugins.runtime)?;
        let caller = plugin.called_from(self.reading.gate());
        Detector::load(&component, caller, Arc::clone(&self.reading))
    }
}

fn has_tests(profile: &Profile) -> bool {
    (profile.commands.iter()).any(|command| command.kind == CommandKind::Test)
}
