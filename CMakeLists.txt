cmake_minimum_required(VERSION 3.22)
project(headrace VERSION 0.2.0 LANGUAGES NONE)

option(HEADRACE_TESTS "Build the C++ tests" OFF)
option(HEADRACE_WERROR "Treat warnings as errors" OFF)
option(HEADRACE_PORTABLE "Build for a wheel that needs no recent libstdc++, as tools/wheels does" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# No symbol of ours can then clash with one of TensorFlow's, PyTorch's or Arrow's.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Dependencies.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Unity.cmake)

# What our own code is compiled with, and users of the library are not.
add_library(headrace_internal INTERFACE)
target_include_directories(headrace_internal INTERFACE src .)
target_link_libraries(headrace_internal INTERFACE ${HEADRACE_FMT})
target_compile_options(headrace_internal INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion $<$<BOOL:${HEADRACE_WERROR}>:-Werror>
  # GCC 12 gives these two falsely within std::string and std::optional.
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
  # In a unity build, GCC takes each source for a header.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# The kernels need vectors whose size is known when compiling, and SSSE3 alone is not worth its code.
target_compile_definitions(headrace_internal INTERFACE
  HEADRACE_VERSION="${PROJECT_VERSION}"
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
if(HEADRACE_TESTS AND CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Every such CPU has NEON, so Highway would leave out the scalar target that tests compare with it.
  target_compile_definitions(headrace_internal INTERFACE HWY_COMPILE_ALL_ATTAINABLE)
endif()

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER library_sources EXCLUDE REGEX "/no_cuda.cc$")
add_library(headrace STATIC ${library_sources})
headrace_build_by_folder(headrace)
# The fuzz targets link their own Crc32c in place of this file's.
set_source_files_properties(src/base/crc32c.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# So that CPUs with and without fused multiply-add write the same bytes.
set_source_files_properties(src/codec/encodings/decimal.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
add_library(headrace::headrace ALIAS headrace)
target_include_directories(headrace PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(headrace PUBLIC cxx_std_20)
target_link_libraries(headrace PRIVATE $<BUILD_INTERFACE:headrace_internal> ${HEADRACE_FMT} ${HEADRACE_LIBRARIES})
include(cmake/Cuda.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
list(FILTER cli_sources EXCLUDE REGEX "/main.cc$")
add_library(headrace_cli STATIC ${cli_sources})
headrace_build_by_folder(headrace_cli)
target_link_libraries(headrace_cli PRIVATE headrace headrace_internal CLI11::CLI11)
# Parsing arguments and printing need no speed, and CLI11 is slow to optimize.
target_compile_options(headrace_cli PRIVATE -O1)

add_executable(headrace_program cli/main.cc)
set_target_properties(headrace_program PROPERTIES OUTPUT_NAME headrace)
target_link_libraries(headrace_program PRIVATE headrace_cli headrace_internal)

include(cmake/Install.cmake)

if(SKBUILD)
  add_subdirectory(python)
endif()

if(HEADRACE_TESTS)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/fuzz)
  add_subdirectory(tests/peers)
  if(CMAKE_CROSSCOMPILING)
    include(cmake/KernelTests.cmake)
  endif()
  add_executable(batches examples/cpp/batches.cc)
  target_link_libraries(batches PRIVATE headrace::headrace)
endif()
