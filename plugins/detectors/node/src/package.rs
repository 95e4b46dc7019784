//! One package: its manifest, its scripts, and its place in a workspace.

use detection::{Folder, MemberGlobs, Scripts, manifest};
use serde_json::Value;

pub const MANIFEST: &str = "package.json";
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

/// Dependencies that tell a model what kind of project this is.
const FRAMEWORKS: [(&str, &str); 17] = [
    ("@tauri-apps/api", "Tauri"),
    ("electron", "Electron"),
    ("next", "Next.js"),
    ("nuxt", "Nuxt"),
    ("astro", "Astro"),
    ("react", "React"),
    ("vue", "Vue"),
    ("svelte", "Svelte"),
    ("@angular/core", "Angular"),
    ("@nestjs/core", "NestJS"),
    ("express", "Express"),
    ("typescript", "TypeScript"),
    ("vite", "Vite"),
    ("vitest", "Vitest"),
    ("jest", "Jest"),
    ("mocha", "Mocha"),
    ("@playwright/test", "Playwright"),
];

pub struct Package<'a> {
    pub folder: Folder<'a>,
    /// The content of package.json, or null if it is missing or invalid.
    pub manifest: Value,
    pub fault: Option<String>,
    pub scripts: Scripts,
}

impl<'a> Package<'a> {
    pub fn read(folder: Folder<'a>) -> Self {
        let (manifest, fault) = match manifest::read(&folder, MANIFEST, manifest::json) {
            Ok(manifest) => (manifest, None),
            Err(fault) => (Value::Null, Some(fault)),
        };
        let scripts = manifest::fields(&manifest["scripts"])
            .filter_map(|(name, text)| Some((name.clone(), text.as_str()?.to_owned())));
        let scripts = Scripts(scripts.collect());
        Self {
            folder,
            manifest,
            fault,
            scripts,
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.manifest["name"].as_str()
    }

    /// Whether the manifest only sets the module type of a folder within another package.
    pub fn is_module_marker(&self) -> bool {
        manifest::fields(&self.manifest)
            .map(|(key, _)| key)
            .eq(["type"])
            && self.folder.ancestors().any(|folder| folder.has(MANIFEST))
    }

    /// The packages of the workspace whose root this is.
    pub fn members(&self) -> Vec<Self> {
        let folders = self.member_globs().expand(&self.folder, &[MANIFEST]);
        folders.into_iter().map(Self::read).collect()
    }

    /// The root of the workspace that lists this package. A lockfile above it alone proves nothing.
    pub fn workspace_root(&self) -> Option<Self> {
        self.folder.ancestors().map(Self::read).find(|root| {
            let globs = root.member_globs();
            globs.contains(&root.folder, &self.folder)
                || globs.is_empty() && root.folder.has(PNPM_WORKSPACE)
        })
    }

    /// A line of evidence that names the frameworks in use.
    pub fn frameworks(&self) -> Option<String> {
        let names: Vec<&str> = (FRAMEWORKS.iter())
            .filter(|(dependency, _)| {
                let tables = ["dependencies", "devDependencies"];
                tables
                    .iter()
                    .any(|table| !self.manifest[table][dependency].is_null())
            })
            .map(|&(_, name)| name)
            .collect();
        (!names.is_empty()).then(|| format!("uses {}", names.join(", ")))
    }

    fn member_globs(&self) -> MemberGlobs {
        let pnpm = MemberGlobs::new(pnpm_packages(&self.folder.text(PNPM_WORKSPACE)));
        if !pnpm.is_empty() {
            return pnpm;
        }
        let workspaces = &self.manifest["workspaces"];
        MemberGlobs::new(manifest::strings(
            workspaces.get("packages").unwrap_or(workspaces),
        ))
    }
}

/// The `packages` list, in block or flow style. A YAML parser would double the component's size.
fn pnpm_packages(yaml: &str) -> Vec<&str> {
    let mut lines = (yaml.lines())
        .filter(|line| !line.trim_start().starts_with('#'))
        .map(|line| line.split_once(" #").map_or(line, |(content, _)| content));
    let first = lines.find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim_end().trim_matches(['"', '\'']) == "packages").then_some(value)
    });
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', ']']));
    let mut globs = Vec::new();
    for line in first.into_iter().chain(rest).map(str::trim) {
        match line.strip_prefix("- ") {
            Some(item) => globs.push(item),
            None => globs.extend(flow_items(line)),
        }
    }
    let unquoted = globs
        .into_iter()
        .map(|glob| glob.trim().trim_matches(['"', '\'']));
    unquoted.filter(|glob| !glob.is_empty()).collect()
}

/// Splits at the commas that are not within a glob's braces.
fn flow_items(line: &str) -> impl Iterator<Item = &str> {
    let mut in_braces = false;
    line.trim_matches(['[', ']']).split(move |character| {
        in_braces = character == '{' || in_braces && character != '}';
        character == ',' && !in_braces
    })
}
