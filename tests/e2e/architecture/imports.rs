//! Which module of a crate names which, read from its syntax. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Token, UseTree};

/// A module path from the crate's root.
type Path = Vec<String>;

#[derive(Default)]
pub struct Imports {
    modules: BTreeSet<Path>,
    /// What a name that a module brought in with `use` stands for.
    aliases: BTreeMap<Path, Path>,
    /// A module, and something that it names.
    mentions: Vec<(Path, Path)>,
    current: Path,
}

impl Imports {
    /// `files` are paths below the crate's source folder, with their text.
    pub fn read(files: &[(String, String)]) -> Self {
        let module = |file: &str| -> Path {
            let names = file.trim_end_matches(".rs").split('/');
            let names = names.filter(|name| !["mod", "main"].contains(name));
            names.map(str::to_owned).collect()
        };
        let mut imports = Self::default();
        imports
            .modules
            .extend(files.iter().map(|(file, _)| module(file)));
        for (file, text) in files {
            imports.current = module(file);
            let is_test = |name: &String| ["tests", "reference"].contains(&name.as_str());
            if !imports.current.iter().any(is_test) {
                imports.visit_file(&syn::parse_file(text).unwrap());
            }
        }
        imports
    }

    /// Who imports whom, among the modules directly in `parent`.
    pub fn between_children_of(&self, parent: &[String]) -> BTreeSet<(String, String)> {
        let child = |path: &[String]| {
            let own = path.get(..=parent.len())?;
            (own.starts_with(parent) && self.is_module(own)).then(|| own[parent.len()].clone())
        };
        (self.mentions.iter())
            .filter_map(|(from, to)| Some((child(from)?, child(&self.origin(to))?)))
            .filter(|(from, to)| from != to)
            .collect()
    }

    /// A circle among the children of each module that has one.
    pub fn circles(&self) -> Vec<String> {
        let circle_in = |parent: &Path| {
            let edges = self.between_children_of(parent);
            let mut starts = edges.iter().map(|(from, _)| vec![from.clone()]);
            let circle = starts.find_map(|way| closed(way, &edges))?;
            Some(format!("{}: {}", parent.join("::"), circle.join(" → ")))
        };
        self.modules.iter().filter_map(circle_in).collect()
    }

    fn is_module(&self, path: &[String]) -> bool {
        self.modules.iter().any(|module| module.starts_with(path))
    }

    fn origin(&self, path: &[String]) -> Path {
        let through_alias = |length: usize| {
            let target = self.aliases.get(&path[..length])?;
            (!self.is_module(&path[..length])).then(|| [target, &path[length..]].concat())
        };
        match (1..=path.len()).find_map(through_alias) {
            Some(further) if further != path => self.origin(&further),
            _ => path.to_vec(),
        }
    }

    /// Returns `None` for a path into another crate.
    fn absolute(&self, written: &[String]) -> Option<Path> {
        let mut path = self.current.clone();
        let child = [&path[..], written.get(..1)?].concat();
        if !["crate", "super", "self"].contains(&written[0].as_str()) && !self.is_module(&child) {
            return None;
        }
        for name in written {
            match name.as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                _ => path.push(name.clone()),
            }
        }
        Some(path)
    }

    fn add_use(&mut self, tree: &UseTree, mut written: Path) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                written.push(step.ident.to_string());
                return self.add_use(&step.tree, written);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_use(tree, written.clone()));
            }
            UseTree::Name(name) => (Some(&name.ident), Some(&name.ident)),
            UseTree::Rename(name) => (Some(&name.ident), Some(&name.rename)),
            UseTree::Glob(_) => (None, None),
        };
        written.extend(last.map(ToString::to_string));
        let Some(target) = self.absolute(&written) else {
            return;
        };
        if let Some(alias) = alias {
            let own = [&self.current[..], &[alias.to_string()]].concat();
            self.aliases.insert(own, target.clone());
        }
        self.mentions.push((self.current.clone(), target));
    }
}

impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(&item.tree, Vec::new());
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            self.current.push(item.ident.to_string());
            visit::visit_item_mod(self, item);
            self.current.pop();
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written: Path = path
            .segments
            .iter()
            .map(|it| it.ident.to_string())
            .collect();
        let target = self.absolute(&written).filter(|_| written.len() > 1);
        self.mentions
            .extend(target.map(|it| (self.current.clone(), it)));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments
            .iter()
            .flatten()
            .for_each(|it| self.visit_expr(it));
    }
}

/// Extends `way` until it is back at its start.
fn closed(way: Path, edges: &BTreeSet<(String, String)>) -> Option<Path> {
    let mut onward = edges.iter().filter(|(from, _)| Some(from) == way.last());
    onward.find_map(|(_, to)| {
        let longer = [&way[..], std::slice::from_ref(to)].concat();
        match way.iter().position(|seen| seen == to) {
            Some(0) => Some(longer),
            Some(_) => None,
            None => closed(longer, edges),
        }
    })
}
