# The tests of all that differs between CPUs, with only the sources that they reach: a quarter of
# the library, so that a cross build is quick.

find_package(GTest REQUIRED)

file(GLOB kernel_sources CONFIGURE_DEPENDS src/base/*.cc src/codec/*.cc src/codec/encodings/*.cc)
add_library(headrace_kernels STATIC EXCLUDE_FROM_ALL ${kernel_sources}
  src/column/cast.cc src/column/types.cc src/image/filter.cc src/image/kernels.cc src/io/limits.cc
  src/io/source.cc src/payload/varints.cc)
target_include_directories(headrace_kernels PUBLIC include)
target_link_libraries(headrace_kernels PUBLIC headrace_internal ${HEADRACE_LIBRARIES})
# The linker drops the functions that no test calls, and with them their need of the other sources.
target_compile_options(headrace_kernels PUBLIC -ffunction-sections -fdata-sections)
target_link_options(headrace_kernels PUBLIC -Wl,--gc-sections)

set(kernel_test_sources base_test.cc compressed_buffer_test.cc encodings_test.cc
  image_kernels_test.cc kernels_test.cc nvcomp_test.cc support.cc values.cc)
list(TRANSFORM kernel_test_sources PREPEND tests/cpp/)
add_executable(kernel_tests EXCLUDE_FROM_ALL ${kernel_test_sources} tests/aarch64/samples_test.cc)
target_compile_options(kernel_tests PRIVATE -O0)
target_link_libraries(kernel_tests PRIVATE headrace_kernels GTest::gtest_main)
