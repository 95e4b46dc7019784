#!/usr/bin/env bash
# Installs the checker of GitHub Actions workflows.
source "$(dirname "$0")/common.bash"

once actionlint from_conda actionlint=1.7.12
expose actionlint/bin actionlint
