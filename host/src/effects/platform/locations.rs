//! Where this system keeps the user's files and the tools' data.
//!
//! A location starts with `~`, `/` or `$VARIABLE`. The stacks write theirs as Linux has them.

pub const LOCATIONS: Locations = if cfg!(target_os = "linux") {
    LINUX
} else {
    MACOS
};

pub struct Locations {
    /// The folders of the user's own files.
    pub personal: &'static [&'static str],
    pub credentials: &'static [&'static str],
    /// The program that opens an address in the user's browser.
    pub opener: &'static str,
    /// The locations that lie elsewhere here, whatever their variable says.
    moved: &'static [(&'static str, &'static str)],
    /// The locations that lie elsewhere here while their variable is not set.
    moved_by_default: &'static [(&'static str, &'static str)],
}

const LINUX: Locations = Locations {
    // The last is WSL's.
    personal: &["~", "/run/user", "/media", "/run/media", "/mnt/c/Users"],
    credentials: &["/run/secrets"],
    opener: "xdg-open",
    moved: &[],
    moved_by_default: &[],
};

#[rustfmt::skip]
const MACOS: Locations = Locations {
    personal: &["~", "/Volumes"],
    credentials: &["~/Library/Keychains", "~/Library/Cookies"],
    opener: "open",
    moved: &[
        ("$XDG_CACHE_HOME/Cypress", "~/Library/Caches/Cypress"),
        ("$XDG_CACHE_HOME/go-build", "~/Library/Caches/go-build"),
        ("$XDG_CACHE_HOME/ms-playwright", "~/Library/Caches/ms-playwright"),
        ("$XDG_CACHE_HOME/node-gyp", "~/Library/Caches/node-gyp"),
        ("$XDG_CACHE_HOME/sccache", "~/Library/Caches/Mozilla.sccache"),
        ("$XDG_CACHE_HOME/yarn", "~/Library/Caches/Yarn"),
        ("$XDG_CONFIG_HOME/go", "~/Library/Application Support/go"),
    ],
    moved_by_default: &[
        ("$XDG_CACHE_HOME/ccache", "~/Library/Caches/ccache"),
        ("$XDG_CACHE_HOME/deno", "~/Library/Caches/deno"),
        ("$XDG_CACHE_HOME/pip", "~/Library/Caches/pip"),
        ("$XDG_CACHE_HOME/pnpm", "~/Library/Caches/pnpm"),
        ("$XDG_CACHE_HOME/pypoetry", "~/Library/Caches/pypoetry"),
        ("$XDG_CACHE_HOME/virtualenv", "~/Library/Caches/virtualenv"),
        ("$XDG_CONFIG_HOME/pnpm", "~/Library/Preferences/pnpm"),
        ("$XDG_CONFIG_HOME/pypoetry", "~/Library/Application Support/pypoetry"),
        ("$XDG_DATA_HOME/pnpm", "~/Library/pnpm"),
        ("$XDG_DATA_HOME/pypoetry", "~/Library/Application Support/pypoetry"),
        ("$XDG_DATA_HOME/virtualenv", "~/Library/Application Support/virtualenv"),
    ],
};

impl Locations {
    /// This system's form of `place`, if it has another. `is_set` tells of the variable in `place`.
    pub fn moved(&self, place: &str, is_set: impl Fn() -> bool) -> Option<String> {
        let find = |table: &[(&str, &str)]| {
            table.iter().find_map(|(usual, own)| {
                let rest = place.strip_prefix(usual)?;
                (rest.is_empty() || rest.starts_with('/')).then(|| format!("{own}{rest}"))
            })
        };
        find(self.moved).or_else(|| find(self.moved_by_default).filter(|_| !is_set()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macos_has_some_tools_data_in_its_library() {
        for (place, is_set, expected) in [
            ("go-build", true, Some("go-build")),
            ("pypoetry/virtualenvs", false, Some("pypoetry/virtualenvs")),
            ("pypoetry/virtualenvs", true, None),
            ("pipenv", false, None),
            ("uv", false, None),
        ] {
            let place = format!("$XDG_CACHE_HOME/{place}");
            let expected = expected.map(|name| format!("~/Library/Caches/{name}"));
            assert_eq!(MACOS.moved(&place, || is_set), expected);
            assert_eq!(LINUX.moved(&place, || is_set), None);
        }
    }
}
