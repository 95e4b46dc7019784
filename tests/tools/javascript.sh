#!/usr/bin/env bash
# Installs the JavaScript package managers and runtimes that the detectors are tried with.
source "$(dirname "$0")/common.bash"

once javascript from_npm pnpm@10.34.10 yarn@1.22.22 bun@1.5.0 deno@2.9.6
expose javascript/node_modules/.bin pnpm yarn bun deno

# Both generations of Yarn call their program `yarn`.
once yarn-berry from_npm @yarnpkg/cli-dist@4.18.1
ln -sfn ../yarn-berry/node_modules/.bin/yarn "$tools/bin/yarn-berry"
