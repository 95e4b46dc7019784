//! The patterns of every command that this detector names, unless test script names are configured.

macro_rules! with_scripts_of {
    ($($program:literal),*; $($other:literal),* $(,)?) => {
        &[
            $(
                concat!($program, " run test*"),
                concat!($program, " run lint*"),
                concat!($program, " run tsc"),
                concat!($program, " run *check*"),
                concat!($program, " run *doctor*"),
                concat!($program, " run *health*"),
                concat!($program, " run *verify*"),
                concat!($program, " run *validate*"),
                concat!($program, " run ci"),
                concat!($program, " run ci:*"),
                concat!($program, " run *:ci"),
                concat!($program, " run *:ci:*"),
            )*
            $($other),*
        ]
    };
}

pub const ALL: &[&str] = with_scripts_of!(
    "npm", "pnpm", "yarn", "bun";
    "npm test",
    "npm test --workspaces --if-present",
    "pnpm test",
    "pnpm -r test",
    "pnpm -r run test:*",
    "pnpm --filter ./* test",
    "pnpm --filter ./* run test:*",
    "yarn test",
    "yarn workspaces run test*",
    "yarn workspaces foreach --all --include * run test*",
    "bun run --filter * test*",
);
