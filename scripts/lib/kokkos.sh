# Builds an OpenMP Kokkos from the distribution's source package, whose binary package is serial only. Sourced.
# shellcheck shell=bash

# Downloads the source package `trilinos` into folder $1, with private apt lists: no root, no system file changed.
download_trilinos() {
  local work=$1 list parts file
  mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/sources"
  eval "$(apt-config shell list Dir::Etc::SourceList/f parts Dir::Etc::SourceParts/d)"
  # The system's own archives, with their components and keys, as archives of sources.
  for file in "$list" "$parts"*.{list,sources}; do
    [[ ! -r $file ]] || sed -E 's/^\s*deb\s/deb-src /; s/^Types:.*/Types: deb-src/I' "$file" >"$work/sources/${file##*/}"
  done
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$work/sources"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  # A vendor's archive may have no sources, which matters only if no other has this one.
  "${apt[@]}" update 2>"$work/update.log" || true
  if ! (cd "$work" && "${apt[@]}" source --download-only trilinos); then
    cat "$work/update.log" >&2
    die "no archive of this system has the source package trilinos (on Ubuntu: add-apt-repository universe);" \
      "or install Kokkos with OpenMP, and set Kokkos_ROOT to its prefix"
  fi
}

# Installs Kokkos under prefix $1.
build_kokkos() {
  local prefix=$1 work=$1.work
  say "building Kokkos with OpenMP in $prefix (166 MB to download)"
  rm -rf "$work"
  download_trilinos "$work"
  mkdir "$work/source"
  tar -xf "$work"/trilinos_*.orig.tar.* -C "$work/source" --strip-components=3 --wildcards '*/packages/kokkos/*'
  # From GCC 13 on, Kokkos 3.4 misses an include.
  cmake -S "$work/source" -B "$work/build" -G Ninja -Wno-dev --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER \
    -DCMAKE_CXX_STANDARD=20 "-DCMAKE_CXX_FLAGS=-w -include cstdint" -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON
  cmake --build "$work/build" --target install
  install -D -m 644 -t "$prefix/share/doc/kokkos" "$work/source/LICENSE"
  rm -rf "$work"
}
