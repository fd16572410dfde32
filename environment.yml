# The compiler and libraries for a build from source with no root and no apt:
#
#   conda env create -f environment.yml && conda activate headrace && pip install .
name: headrace
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.10
  - pip
  - cxx-compiler
  - cmake
  - ninja
  - cli11=2.4  # later versions reflow the examples in --help
  - fmt
  - isa-l
  - brotli
  - libhwy
  - libjpeg-turbo
  - libpng
  - libwebp-base
  - simdjson
  - snappy
  - yaml-cpp
  - zlib
  - zstd-static
