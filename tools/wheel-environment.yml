# What tools/wheels builds with. A wheel must run with the glibc and libstdc++ of RHEL 8, so each
# C++ library is either static or a build that needs no newer libstdc++.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=14
  - sysroot_linux-64=2.28
  - cuda-nvcc_linux-64=12.9
  - python=3.12
  - pip
  - ccache
  - cmake
  - ninja
  - patchelf
  - brotli
  - cli11=2.4  # later versions reflow the examples in --help
  - fmt
  - isa-l
  - libhwy
  - libjpeg-turbo
  - libpng
  - libwebp-base
  - simdjson=3.13
  - snappy=1.2.1
  - yaml-cpp-static
  - zlib
  - zstd-static
