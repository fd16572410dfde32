# Finds the system libraries. One that is missing is named with the package that has it.

function(headrace_require found what package)
  if(NOT found)
    message(FATAL_ERROR "${what} was not found. On Debian or Ubuntu: sudo apt install ${package}")
  endif()
endfunction()

function(headrace_find_library name file package)
  find_library(HEADRACE_${name}_LIBRARY NAMES ${file})
  headrace_require("${HEADRACE_${name}_LIBRARY}" ${name} ${package})
  set(HEADRACE_LIBRARIES ${HEADRACE_LIBRARIES} ${HEADRACE_${name}_LIBRARY} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
find_package(fmt 9 QUIET)
headrace_require("${fmt_FOUND}" "fmt 9 or later" libfmt-dev)
find_package(CLI11 QUIET)
headrace_require("${CLI11_FOUND}" CLI11 libcli11-dev)
find_package(simdjson QUIET)
headrace_require("${simdjson_FOUND}" simdjson libsimdjson-dev)

set(HEADRACE_LIBRARIES Threads::Threads simdjson::simdjson)
headrace_find_library(Highway hwy libhwy-dev)
headrace_find_library(ISAL isal libisal-dev)
# Linked statically, and hidden in the Python module: TensorFlow exports copies of its own.
headrace_find_library(zlib libz.a zlib1g-dev)
headrace_find_library(zstd libzstd.a libzstd-dev)
headrace_find_library(snappy "libsnappy-shared.a;libsnappy.a" libsnappy-dev)
