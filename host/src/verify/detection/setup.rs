//! How a package is installed, and what its commands need of the machine.

use std::path::PathBuf;

use super::{Package, Packages};
use crate::base::RepoPath;
use crate::contract::stack::Setup;
use crate::effects::process::CommandNeeds;
use crate::plugin::detector::Detector;
use crate::stacks;

impl Packages {
    /// A package's setup. The detector's reads are steps of the run, so ask only when it matters.
    pub fn setup(&mut self, package: &Package) -> Setup {
        let plugin = &package.detector;
        let key = (plugin.manifest.name.clone(), package.root.clone());
        if !self.setups.contains_key(&key) {
            let examine = |detector: &mut Detector| detector.examine(&package.profile);
            let setup = plugin
                .manifest
                .needs()
                .and_then(|_| self.call(plugin, examine)?);
            self.setups
                .insert(key.clone(), confined(setup, &package.root));
        }
        self.setups[&key].clone()
    }

    /// The needs of a command of `package`, or of a command that no detector named and that runs in
    /// the workspace.
    pub fn needs(&mut self, package: Option<&Package>) -> CommandNeeds {
        let needs = package.and_then(|package| package.detector.manifest.needs());
        let needs = needs.cloned().unwrap_or_default();
        CommandNeeds {
            caches: needs.caches,
            variables: needs.variables,
            program_folders: self.program_folders(package),
        }
    }

    fn program_folders(&mut self, package: Option<&Package>) -> Vec<PathBuf> {
        let folder = package.map_or_else(|| self.workspace().folder(), |it| it.root.clone());
        let repository = self.workspace().checkout.clone();
        let environments = |folder: &RepoPath| {
            let names = stacks::each(|stack| stack.environment_folders);
            Vec::from_iter(names.map(|name| repository.join(folder.as_str()).join(name)))
        };
        let mut nearby = folder
            .ancestors()
            .chain([folder.clone()])
            .flat_map(|it| environments(&it));
        let has_environment = |package: &Package| {
            !stacks::named(&package.profile.stack)
                .environment_folders
                .is_empty()
        };

        let mut asked = Vec::from_iter(package.filter(|it| !it.detector.is_built_in()).cloned());
        let mut folders = Vec::new();
        if nearby.any(|environment| environment.is_dir()) {
            // A script of another stack in the same folder may start its programs too.
            let knows_it =
                |it: &Package| has_environment(it) || it.detector.manifest.is_task_runner();
            asked.extend(self.at(&folder).into_iter().find(knows_it));
        } else if package.is_some_and(has_environment) {
            // The install command creates an environment, perhaps between the choice of a check and
            // its run.
            folders.push(environments(&folder)[0].join("bin"));
        }
        let named = asked
            .iter()
            .flat_map(|package| self.setup(package).program_folders);
        named
            .map(|folder| repository.join(folder))
            .chain(folders)
            .collect()
    }
}

/// A detector's setup for the package in `root`, without the folders that leave the repository.
fn confined(setup: Option<Setup>, root: &RepoPath) -> Setup {
    let inside = |folder: &String| RepoPath::new(folder).map(|folder| folder.to_string());
    let all_inside = |folders: &[String]| folders.iter().filter_map(inside).collect();
    let setup = setup.unwrap_or_else(|| Setup {
        install: None,
        install_directory: root.to_string(),
        lacks_dependencies: false,
        program_folders: Vec::new(),
        dependents: Vec::new(),
    });
    Setup {
        install: setup.install.filter(|argv| !argv.is_empty()),
        install_directory: inside(&setup.install_directory).unwrap_or_else(|| root.to_string()),
        lacks_dependencies: setup.lacks_dependencies,
        program_folders: all_inside(&setup.program_folders),
        dependents: all_inside(&setup.dependents),
    }
}
