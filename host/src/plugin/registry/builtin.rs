//! The components that ship inside the binary.

use crate::plugin::{Kind, Manifest};

pub struct BuiltIn {
    pub bytes: &'static [u8],
    pub sha256: &'static str,
}

macro_rules! components {
    ($($file:literal),* $(,)?) => {
        &[$(BuiltIn {
            bytes: include_bytes!(concat!("../../../builtin/", $file, ".wasm")),
            sha256: include_str!(concat!(env!("OUT_DIR"), "/", $file, ".sha256")),
        }),*]
    };
}

/// Detectors are listed in the order in which they are tried.
static COMPONENTS: &[BuiltIn] = components![
    "detector-node",
    "detector-deno",
    "detector-cargo",
    "detector-go",
    "detector-python",
    "detector-maven",
    "detector-gradle",
    "detector-cmake",
    "detector-just",
    "detector-make",
    "provider-fake",
    "provider-openai-compatible",
    "provider-openai-responses",
    "provider-anthropic",
    "provider-google",
    "provider-ollama",
    "planner-pipeline",
    "planner-explore",
    "planner-agent",
];

/// The manifest of each component, in the same order, so that a run compiles only the components that
/// it uses.
const MANIFESTS: &str = include_str!("../../../builtin/manifests.json");

pub fn all() -> anyhow::Result<impl Iterator<Item = (Manifest, &'static BuiltIn)>> {
    Ok(serde_json::from_str::<Vec<Manifest>>(MANIFESTS)?
        .into_iter()
        .zip(COMPONENTS))
}

pub fn is_built_in_name(kind: Kind, name: &str) -> bool {
    all().is_ok_and(|mut all| {
        all.any(|(manifest, _)| manifest.kind() == kind && manifest.name == name)
    })
}

/// Whether an installed plugin needs `--replace` to take this name. Only the built-ins of the first
/// release do: a later one gives way, since someone may have published a plugin of its name.
pub fn is_reserved_name(kind: Kind, name: &str) -> bool {
    #[rustfmt::skip]
    const RESERVED: [&str; 13] = [
        "detector-node", "detector-deno", "detector-cargo", "detector-go", "detector-python",
        "provider-fake", "provider-openai-compatible", "provider-openai-responses",
        "provider-anthropic", "provider-google", "provider-ollama",
        "planner-pipeline", "planner-explore",
    ];
    RESERVED.contains(&format!("{kind}-{name}").as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::stored;
    use crate::plugin::Runtime;
    use crate::plugin::inspect;

    #[test]
    fn digests_are_those_of_the_components() {
        for component in COMPONENTS {
            assert_eq!(component.sha256, stored::sha256(component.bytes));
        }
    }

    #[test]
    fn manifests_are_what_the_components_say() {
        let runtime = Runtime::new(Default::default(), None);
        let manifests: Vec<_> = COMPONENTS
            .iter()
            .map(|component| inspect(&runtime, component.bytes).unwrap())
            .collect();
        crate::generated::assert_current(
            "host/builtin/manifests.json",
            &(serde_json::to_string_pretty(&manifests).unwrap() + "\n"),
        );
    }
}
