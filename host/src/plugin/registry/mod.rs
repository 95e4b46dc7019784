//! Every plugin that a run may use: pinned by the repository, added by the user, or built in.

pub mod builtin;
pub mod inspect;
pub mod installed;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use globset::{Glob, GlobMatcher};
use wasmtime::component::Component;

use super::runtime::Compiler;
use super::worlds::guest::Caller;
use super::{Installed, Kind, MAX_COMPONENT_BYTES, Manifest, Role, Runtime};
use crate::base::{decoding, lock, stored};
use crate::config::{PinnedPlugin, Settings};
use crate::gate::{Gate, Grant};
use builtin::BuiltIn;
use inspect::inspect;

pub struct Registry {
    pub runtime: Runtime,
    /// The plugins, strongest source first. Of two with one kind and name, only the first is kept.
    plugins: Vec<Arc<Plugin>>,
}

pub struct Plugin {
    pub manifest: Manifest,
    origin: Origin,
    marker_globs: OnceLock<Vec<GlobMatcher>>,
    component: Mutex<Option<Component>>,
}

enum Origin {
    BuiltIn(&'static BuiltIn),
    File {
        path: PathBuf,
        sha256: String,
        source: ComponentSource,
    },
}

enum ComponentSource {
    Installed,
    Registry(String),
    Pinned,
    /// The plugin was passed to `plugin test`.
    Given,
}

impl Registry {
    pub fn load(settings: &Settings, runtime: Runtime, warnings: &mut Vec<String>) -> Result<Self> {
        let mut all = settings
            .config
            .plugins
            .iter()
            .map(|pin| Plugin::pinned(&runtime, pin))
            .collect::<Result<Vec<_>>>()?;
        for entry in Installed::new(&settings.folders).installations() {
            match entry {
                Ok((entry, path)) => all.push(Plugin::new(
                    entry.manifest,
                    Origin::File {
                        path,
                        sha256: entry.sha256,
                        source: entry
                            .address
                            .map_or(ComponentSource::Installed, ComponentSource::Registry),
                    },
                )),
                Err(error) => warnings.push(format!("a plugin was skipped: {error:#}")),
            }
        }
        all.extend(
            builtin::all()?
                .map(|(manifest, built_in)| Plugin::new(manifest, Origin::BuiltIn(built_in))),
        );

        let mut registry = Self {
            runtime,
            plugins: Vec::new(),
        };
        for plugin in all {
            if registry
                .get(plugin.manifest.kind(), &plugin.manifest.name)
                .is_none()
            {
                registry.plugins.push(Arc::new(plugin));
            }
        }
        Ok(registry)
    }

    pub fn all(&self) -> &[Arc<Plugin>] {
        &self.plugins
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins
            .iter()
            .filter(move |plugin| plugin.manifest.kind() == kind)
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&Arc<Plugin>> {
        self.of_kind(kind)
            .find(|plugin| plugin.manifest.name == name)
    }

    pub fn require(&self, kind: Kind, name: &str) -> Result<&Arc<Plugin>> {
        self.get(kind, name).with_context(|| {
            let names: Vec<_> = self.of_kind(kind).map(|plugin| plugin.manifest.name.as_str()).collect();
            format!("there is no {kind} named \"{name}\". Use one of {}, or add it with `brass-agent plugin add`.", names.join(", "))
        })
    }

    pub fn command_patterns(&self) -> impl Iterator<Item = String> {
        self.plugins
            .iter()
            .flat_map(|plugin| plugin.check_patterns())
    }

    pub fn key_variables(&self) -> impl Iterator<Item = String> {
        self.plugins
            .iter()
            .flat_map(|plugin| match &plugin.manifest.role {
                Role::Provider(service) => service.key_variables.clone(),
                Role::Detector { .. } | Role::Planner { .. } | Role::Tool(_) => Vec::new(),
            })
    }

    /// Makes a file the only plugin of its kind, for trying it out.
    pub fn substitute(&mut self, path: &Path) -> Result<Arc<Plugin>> {
        let plugin = Arc::new(Plugin::from_file(
            &self.runtime,
            path,
            None,
            ComponentSource::Given,
        )?);
        self.plugins
            .retain(|other| other.manifest.kind() != plugin.manifest.kind());
        self.plugins.push(Arc::clone(&plugin));
        Ok(plugin)
    }
}

impl Plugin {
    fn new(manifest: Manifest, origin: Origin) -> Self {
        Self {
            manifest,
            origin,
            marker_globs: OnceLock::new(),
            component: Mutex::default(),
        }
    }

    fn pinned(runtime: &Runtime, pin: &PinnedPlugin) -> Result<Self> {
        Self::from_file(
            runtime,
            Path::new(&pin.path),
            Some(&pin.sha256),
            ComponentSource::Pinned,
        )
    }

    fn from_file(
        runtime: &Runtime,
        path: &Path,
        expected: Option<&str>,
        source: ComponentSource,
    ) -> Result<Self> {
        let bytes = read_component(path, expected)?;
        let manifest =
            inspect(runtime, &bytes).with_context(|| format!("{} was refused", path.display()))?;
        Ok(Self::new(
            manifest,
            Origin::File {
                path: path.to_owned(),
                sha256: stored::sha256(&bytes),
                source,
            },
        ))
    }

    /// Compiles the plugin, or takes it from the cache, the first time that it is needed.
    pub fn component(&self, runtime: &Runtime) -> Result<Component> {
        let mut slot = lock(&self.component);
        let component = match (slot.take(), &self.origin) {
            (Some(component), _) => component,
            (None, Origin::BuiltIn(BuiltIn { bytes, sha256 })) => {
                runtime.compile(Compiler::Quick, sha256, || Ok(bytes))?
            }
            (None, Origin::File { path, sha256, .. }) => {
                runtime.compile(Compiler::Complete, sha256, || {
                    read_component(path, Some(sha256))
                })?
            }
        };
        Ok(slot.insert(component).clone())
    }

    pub fn called_from(&self, gate: &Arc<Gate>) -> Caller {
        Caller {
            gate: Arc::clone(gate),
            plugin: self.manifest.name.clone(),
        }
    }

    /// Checks that the plugin's file is still the one that the user agreed to.
    pub fn verify(&self) -> Result<()> {
        match &self.origin {
            Origin::BuiltIn(_) => Ok(()),
            Origin::File { path, sha256, .. } => read_component(path, Some(sha256)).map(drop),
        }
    }

    pub fn sha256(&self) -> &str {
        match &self.origin {
            Origin::BuiltIn(built_in) => built_in.sha256,
            Origin::File { sha256, .. } => sha256,
        }
    }

    pub fn source(&self) -> &str {
        match &self.origin {
            Origin::BuiltIn(_) => "built-in",
            Origin::File { source, .. } => match source {
                ComponentSource::Installed => "installed",
                ComponentSource::Registry(address) => address,
                ComponentSource::Pinned => "pinned",
                ComponentSource::Given => "file",
            },
        }
    }

    /// Whether the plugin is a planner that imports more than the first release's contract.
    pub fn has_powers(&self) -> bool {
        !self.manifest.planner_powers().is_empty()
    }

    /// Whether the plugin is admitted only by trust that the first release stored. That release
    /// refused tool plugins and planners with powers, so such trust does not cover them.
    pub fn is_unreviewed(&self, settings: &Settings) -> bool {
        let mut agreed = settings.for_models.plugins.iter();
        matches!(
            self.origin,
            Origin::File {
                source: ComponentSource::Pinned,
                ..
            }
        ) && !agreed.any(|pin| pin.sha256.eq_ignore_ascii_case(self.sha256()))
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
    }

    /// The grant for a detector's commands.
    pub fn grant(&self) -> Grant {
        Grant::Detector {
            name: self.manifest.name.clone(),
            patterns: self.check_patterns(),
        }
    }

    fn check_patterns(&self) -> Vec<String> {
        match &self.manifest.role {
            Role::Detector {
                command_patterns, ..
            } => command_patterns.clone(),
            Role::Provider(_) | Role::Planner { .. } | Role::Tool(_) => Vec::new(),
        }
    }

    pub fn has_marker(&self, file_name: &str) -> bool {
        let Role::Detector { markers, .. } = &self.manifest.role else {
            return false;
        };
        // Most markers are plain names, and a glob takes far longer to compile than to compare.
        let globs = self.marker_globs.get_or_init(|| {
            let patterns = markers
                .iter()
                .filter(|marker| marker.contains(['*', '?', '[', '{']));
            patterns
                .filter_map(|marker| Some(Glob::new(marker).ok()?.compile_matcher()))
                .collect()
        });
        markers.iter().any(|marker| marker == file_name)
            || globs.iter().any(|glob| glob.is_match(file_name))
    }
}

impl std::fmt::Display for Plugin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "the {} {}",
            self.manifest.kind(),
            self.manifest.name
        )
    }
}

fn read_component(path: &Path, expected: Option<&str>) -> Result<Vec<u8>> {
    let bytes = decoding::read_bytes(path, MAX_COMPONENT_BYTES)?;
    if let Some(expected) = expected {
        let actual = stored::sha256(&bytes);
        ensure!(
            actual.eq_ignore_ascii_case(expected),
            "{} has changed: its sha256 is {actual}, not {expected}. Restore the file, or review it and pin or add it again.",
            path.display()
        );
    }
    Ok(bytes)
}
