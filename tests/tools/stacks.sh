#!/usr/bin/env bash
# Installs just, Gradle and Maven, which their detectors and the sandbox are tried with.
source "$(dirname "$0")/common.bash"

once stacks from_conda just=1.48.1 gradle=9.3.1 openjdk=21
expose stacks/bin just gradle java

if ! command -v mvn >/dev/null; then
    once maven from_conda maven=3.9.16
    expose maven/bin mvn
fi
