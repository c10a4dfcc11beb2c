# The libraries that everypair needs, for a cluster. UNTESTED: this environment has never been concretised or built.
#
#   spack env activate scripts/spack && spack install && cmake --preset openmp && cmake --build build
#
# For GPUs, add `+cuda +wrapper cuda_arch=90` (or the card's own) to kokkos, and use the preset `cuda`.
spack:
  specs:
    - kokkos +openmp +shared cxxstd=20
    - openmpi
    - hdf5
    - catch2
    - cli11
    - fmt
    - tomlplusplus
    - xxhash
    - zlib-api
    - bzip2
    - xz
    - zstd
    - libzip
    - sleef
    - cmake@3.22:4
    - ninja
  concretizer:
    unify: true
  view: true
