//! Optional additions to a detector's profiles: how dependencies are installed, and what its commands
//! need of the machine. Implement [`Stack`] beside [`Detector`], and call
//! [`export_stack!`](crate::export_stack) beside `export_detector!`.

pub use crate::bindings::stack::exports::brass::agent::stack::{Needs, Setup};
/// To name the report of the stack's tests, implement `testing::Guest` and call `export_testing!`.
pub use crate::bindings::testing::{export_testing, exports::brass::agent::testing};
/// To name the stack's registries and toolchain folders, implement `toolchain::Guest` and call
/// `export_toolchain!`.
pub use crate::bindings::toolchain::{export_toolchain, exports::brass::agent::toolchain};
use crate::detector::{Detector, Profile, Repository};

/// A detector that also describes its stack's setup.
pub trait Stack: Detector {
    /// Folders below `~/` that the stack's commands write to. Users agree to them once.
    const CACHES: &[&str] = &[];
    /// Environment variables for the stack's commands. Users agree to them once.
    const VARIABLES: &[(&str, &str)] = &[];
    /// Whether the stack only starts other tools, in which case another stack's own tests come first.
    const IS_TASK_RUNNER: bool = false;

    /// Describes the setup of a package that `detect` returned.
    fn examine(profile: &Profile, _repository: &dyn Repository) -> Setup {
        Setup::new(&profile.root)
    }
}

impl Setup {
    /// A package in `root` that has nothing to install.
    pub fn new(root: &str) -> Self {
        Self {
            install: None,
            install_directory: root.to_owned(),
            lacks_dependencies: false,
            program_folders: Vec::new(),
            dependents: Vec::new(),
        }
    }
}

#[doc(hidden)]
pub fn needs<S: Stack>() -> Needs {
    let variables = S::VARIABLES.iter();
    Needs {
        caches: S::CACHES.iter().map(|&cache| cache.into()).collect(),
        variables: variables
            .map(|&(name, value)| (name.into(), value.into()))
            .collect(),
        is_task_runner: S::IS_TASK_RUNNER,
    }
}

/// Adds a type's [`Stack`](crate::stack::Stack) to this crate's detector.
#[macro_export]
macro_rules! export_stack {
    ($stack:ty) => {
        const _: () = {
            use $crate::bindings::stack::exports::brass::agent::stack::{Guest, Needs, Setup};
            use $crate::detector::{Hosted, Profile};

            struct ExportedStack;

            impl Guest for ExportedStack {
                fn describe() -> Needs {
                    $crate::stack::needs::<$stack>()
                }

                fn examine(profile: Profile) -> Setup {
                    <$stack as $crate::stack::Stack>::examine(&profile, &Hosted)
                }
            }

            #[cfg(target_arch = "wasm32")]
            $crate::bindings::stack::export_stack_world!(ExportedStack with_types_in $crate::bindings::stack);
            let _ = ExportedStack;
        };
    };
}
