# Shared by the scripts beside it: installs pinned tools and links their programs into bin/.
set -euo pipefail

tools=${BRASS_TOOLS:-$HOME/.cache/brass-agent-tools}
mkdir -p "$tools/bin"

# once NAME INSTALLER PACKAGE...: runs `INSTALLER FOLDER PACKAGE...` unless that very list is installed.
once() {
    local folder=$tools/$1 installer=$2
    shift 2
    [[ -f $folder/.installed && $(<"$folder/.installed") == "$*" ]] && return
    echo "Installing $*" >&2
    rm -rf "$folder"
    "$installer" "$folder" "$@"
    echo "$*" >"$folder/.installed"
}

from_npm() {
    mkdir -p "$1"
    npm install --prefix "$1" --no-audit --no-fund --loglevel=error "${@:2}" >&2
}

from_pip() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

from_conda() {
    if ! command -v micromamba >/dev/null; then
        echo "micromamba is needed to install ${*:2}" >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}" >&2
}

# expose FOLDER PROGRAM...: FOLDER is relative to the tools folder.
expose() {
    local program
    for program in "${@:2}"; do
        ln -sfn "../$1/$program" "$tools/bin/$program"
    done
}
