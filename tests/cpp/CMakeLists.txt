find_package(GTest REQUIRED)

add_library(headrace_test_support STATIC support.cc values.cc)
target_link_libraries(headrace_test_support PUBLIC
  headrace headrace_internal ${HEADRACE_LIBRARIES} GTest::gtest)
# The library under test is optimized; the tests themselves only need to compile quickly.
target_compile_options(headrace_test_support PUBLIC -O0)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cc)
if(HEADRACE_SANITIZE STREQUAL THREAD)
  set(test_sources threads_test.cc)
endif()
add_executable(headrace_tests ${test_sources} faulty_system.cc)
headrace_build_by_folder(headrace_tests)
set_source_files_properties(faulty_system.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(headrace_tests PRIVATE headrace_test_support GTest::gtest_main)

# So that faulty_system.cc can make them fail.
foreach(call close fdatasync fsync ftruncate link linkat lstat open posix_fallocate pread
    process_vm_writev rename unlink write)
  target_link_options(headrace_tests PRIVATE -Wl,--wrap=${call})
endforeach()
