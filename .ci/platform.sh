# Functions for the scripts that test another build of the checkout. Source this from its root.
# shellcheck shell=bash

export PIP_DISABLE_PIP_VERSION_CHECK=1

# Make the folder $1 hold the checkout's sources, and keep what was compiled there. tar keeps the
# files' times, so only what changed is compiled again.
copy_checkout() {
    mkdir -p "$1"
    find "$1" -path "$1/build" -prune -o -type f ! -name '*.so' ! -name '*.pyc' -exec rm {} +
    tar --create --exclude='*.so' --exclude=__pycache__ --exclude=_portable --exclude='_avx*' \
        ./*.md ./*.toml .ci .github MANIFEST.in Makefile setup.py \
        bench boostcore docs examples tests tools | tar --extract -C "$1"
}

# Print what the build and the package require, and then the extras that are named.
requirements() {
    "${PYTHON:-python3}" - "$@" <<'END'
import sys, tomllib

with open("pyproject.toml", "rb") as file:
    settings = tomllib.load(file)
project = settings["project"]
extras = [text for name in sys.argv[1:] for text in project["optional-dependencies"][name]]
print(*settings["build-system"]["requires"], *project["dependencies"], *extras, sep="\n")
END
}
