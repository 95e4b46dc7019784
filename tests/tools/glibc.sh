#!/usr/bin/env bash
# Installs the oldest glibc that the packages are built for.
source "$(dirname "$0")/common.bash"

case $(uname -m) in
    aarch64) once glibc from_conda sysroot_linux-aarch64=2.28 ;;
    *) once glibc from_conda sysroot_linux-64=2.28 ;;
esac
