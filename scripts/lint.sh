#!/usr/bin/env bash
# Run by `./dev lint`, after a build: that has checked the compiler's warnings, and its objects tell what has changed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

sources() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

if [[ ${1:-} == --fix-format ]]; then
  sources '*.cc' '*.h' '*.cu' '*.cuh' | xargs clang-format -i
  ruff check --quiet --select I --fix .
  exec ruff format --quiet .
fi

sources '*.cc' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
sources '*.sh' '*.bash' dev .ci/run | xargs shellcheck --external-sources
ruff format --quiet --check .
ruff check --quiet .
sources 'experiments/*.py' | xargs mypy --cache-dir build/mypy

readonly passed=build/tidy
if [[ ${1:-} == --all ]]; then rm -rf "$passed"; fi
mkdir -p "$passed"
# Clang cannot read GCC's precompiled headers, so it gets its own. The environment's headers are on GCC's path alone.
readonly headers=-idirafter$PWD/.env/include
clang-22 -x c++-header -w -std=c++20 -O2 -DNDEBUG -fopenmp -fpch-instantiate-templates "$headers" \
  build/CMakeFiles/revdarts_precompiled.dir/cmake_pch.hxx -o "$passed/precompiled.pch"
sed -E "s|-Winvalid-pch -include [^ ]+|-O2 -include-pch tidy/precompiled.pch|" \
  build/compile_commands.json >"$passed/compile_commands.json"

# An object is rebuilt whenever its source or any header of it changes.
changed() {
  local file stamp object
  for file in $(sources '*.cc'); do
    stamp=$passed/${file//\//.}
    object=$(echo build/"${file%%/*}"/CMakeFiles/*.dir/"${file#*/}".o)
    if [[ ! -f $stamp || $file -nt $stamp || $object -nt $stamp || .clang-tidy -nt $stamp ]]; then echo "$file $stamp"; fi
  done
}

# One instruction set stands for all.
readonly tidy=(clang-tidy --quiet -p "$passed" "--extra-arg=$headers" --extra-arg=-DHWY_COMPILE_ONLY_STATIC)
# shellcheck disable=SC2016 # for the inner shell
changed | xargs --no-run-if-empty --max-args 2 --max-procs "$(nproc)" \
  bash -c '"${@:1:$#-1}" && touch "${@: -1}"' tidy "${tidy[@]}"
echo "lint passed"
