# Finds the compiler and the system libraries. All that is missing is named in one apt line.
# HEADRACE_FMT and HEADRACE_LIBRARIES are what to link.

macro(headrace_require found what package)
  if(NOT ${found})
    list(APPEND missing_things "${what}")
    list(APPEND missing_packages ${package})
  endif()
endmacro()

function(headrace_stop_if_missing)
  if(missing_things)
    list(REMOVE_DUPLICATES missing_packages)
    list(JOIN missing_things ", " things)
    list(JOIN missing_packages " " packages)
    # CMake does not wrap a line that is indented.
    message(FATAL_ERROR "Not found: ${things}. On Debian or Ubuntu:\n sudo apt install ${packages}\n"
      "Elsewhere, or with no root, environment.yml lists them for conda.")
  endif()
endfunction()

macro(headrace_find_package name what package)
  find_package(${name} ${ARGN} QUIET)
  headrace_require(${name}_FOUND "${what}" ${package})
endmacro()

macro(headrace_find_library name package)
  find_library(HEADRACE_${name}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR)
  headrace_require(HEADRACE_${name}_LIBRARY ${name} ${package})
  list(APPEND HEADRACE_LIBRARIES ${HEADRACE_${name}_LIBRARY})
endmacro()

set(missing_things)
set(missing_packages)
include(CheckLanguage)
if(NOT DEFINED CMAKE_CXX_COMPILER)
  check_language(CXX)
  headrace_require(CMAKE_CXX_COMPILER "a C++ compiler" g++)
  unset(CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # or a failure would outlast its remedy
  headrace_stop_if_missing()
endif()
enable_language(CXX)

find_package(Threads REQUIRED)
headrace_find_package(fmt "fmt 9 or later" libfmt-dev 9)
headrace_find_package(CLI11 CLI11 libcli11-dev)
headrace_find_package(simdjson simdjson libsimdjson-dev)

set(HEADRACE_LIBRARIES Threads::Threads simdjson::simdjson)
headrace_find_library(Highway libhwy-dev hwy)
headrace_find_library(ISAL libisal-dev isal)
headrace_find_library(PNG libpng-dev png)
headrace_find_library(JPEG libjpeg-dev jpeg)
headrace_find_library(WebP libwebp-dev webp)
# These are linked statically where they can be, and hidden in the Python module: TensorFlow exports
# copies of its own.
headrace_find_library(zlib zlib1g-dev libz.a z)
headrace_find_library(Brotli libbrotli-dev libbrotlidec.a brotlidec)
headrace_find_library(BrotliCommon libbrotli-dev libbrotlicommon.a brotlicommon)
headrace_find_library(zstd libzstd-dev libzstd.a zstd)
headrace_find_library(snappy libsnappy-dev libsnappy-shared.a libsnappy.a snappy)
headrace_find_library(YAML libyaml-cpp-dev yaml-cpp)

set(HEADRACE_FMT fmt::fmt)
if(HEADRACE_PORTABLE)
  set(HEADRACE_FMT fmt::fmt-header-only)
endif()

if(SKBUILD)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  headrace_require(Python_Development.Module_FOUND "Python's headers" python3-dev)
endif()
headrace_stop_if_missing()
