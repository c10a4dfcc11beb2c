# Builds an OpenMP Kokkos from the distribution's source package, whose binary package is serial only. Sourced.
# shellcheck shell=bash

# Downloads the source package `trilinos` into folder $1, with private apt lists: no root, no system file changed.
download_trilinos() {
  local work=$1
  mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/none"
  # shellcheck disable=SC2016 # apt expands these fields
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' |
    awk -v release="$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" '$3 == release' | sort -u >"$work/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$work" && "${apt[@]}" source --download-only trilinos)
}

# Installs Kokkos under prefix $1.
build_kokkos() {
  local prefix=$1 work=$1.work
  say "building Kokkos with OpenMP in $prefix (166 MB to download)"
  rm -rf "$work"
  download_trilinos "$work"
  mkdir "$work/source"
  tar -xf "$work"/trilinos_*.orig.tar.* -C "$work/source" --strip-components=3 --wildcards '*/packages/kokkos/*'
  cmake -S "$work/source" -B "$work/build" -G Ninja -Wno-dev --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_MESSAGE=NEVER \
    -DCMAKE_CXX_STANDARD=20 -DCMAKE_CXX_FLAGS=-w -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON
  cmake --build "$work/build" --target install
  rm -rf "$work"
}
