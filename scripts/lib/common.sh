# Paths and helpers shared by the scripts. Sourced, never run.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/everypair-tools
export root tools

say() { printf 'everypair: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=() as_root=()
  command -v dpkg-query >/dev/null || die "install your system's equivalents of: $*"
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "ask an administrator for: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  (
    flock 9 # scripts that run side by side take turns
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
  ) 9</var/lib/dpkg >&2
}

# Whether python3 has the headers that building a module needs.
has_python_headers() {
  [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]]
}

# Prints the folder of a Python environment that holds what scripts/requirements/NAME.txt lists.
python_environment() {
  local list=$root/scripts/requirements/$1.txt environment=$tools/python-$1
  if ! cmp -s "$list" "$environment/requirements.txt"; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    say "installing the Python packages of $list"
    python3 -m venv "$environment" >&2 || return
    "$environment/bin/pip" install -q --disable-pip-version-check -r "$list" >&2 || return
    cp "$list" "$environment/requirements.txt"
  fi
  echo "$environment"
}

# Sets `with_python` to the CMake options that add the Python package to a build.
prepare_python_build() {
  local environment
  environment=$(python_environment test)
  has_python_headers || need_packages python3-dev
  with_python=(-DEVERYPAIR_PYTHON:BOOL=ON "-DPython_EXECUTABLE:FILEPATH=$environment/bin/python")
}
with_python=()

# Brings the named targets of build/ up to date, with nothing on standard output. Runs at the same time take turns.
build() {
  mkdir -p "$root/build"
  (
    flock 9 || say "this file system has no locks, so build here from one place at a time"
    if [[ $root/scripts/setup -nt $root/build/.set-up ]]; then
      # A build that was configured by hand knows places that the set-up does not.
      { [[ -f $root/build/CMakeCache.txt ]] && cmake "$root/build" &>/dev/null; } || "$root/scripts/setup"
      touch "$root/build/.set-up"
    fi
    if [[ ! -f $root/build/build.ninja && ! -f $root/build/Makefile ]]; then
      cmake -S "$root" --preset openmp --log-level=WARNING "${with_python[@]}"
    fi
    for option in "${with_python[@]}"; do
      grep -qxF "${option#-D}" "$root/build/CMakeCache.txt" || cmake "$root/build" --log-level=WARNING "${with_python[@]}"
    done
    cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
  ) 9>"$root/build/.lock" >&2 </dev/null
}
