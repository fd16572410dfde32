# The same targets under libFuzzer, or else as a test that replays their seeds and finds.

file(GLOB targets CONFIGURE_DEPENDS targets/*.cc)
add_executable(headrace_fuzz target.cc ${targets})
target_link_libraries(headrace_fuzz PRIVATE headrace_test_support)

if(HEADRACE_SANITIZE STREQUAL FUZZER)
  target_sources(headrace_fuzz PRIVATE fuzzer.cc)
  target_link_options(headrace_fuzz PRIVATE -fsanitize=fuzzer)
  # Only the library's coverage counts.
  target_compile_options(headrace_test_support PUBLIC -fno-sanitize=fuzzer-no-link)
else()
  find_package(GTest REQUIRED)
  target_sources(headrace_fuzz PRIVATE replay.cc)
  target_link_libraries(headrace_fuzz PRIVATE GTest::gtest_main)
  target_compile_definitions(headrace_fuzz PRIVATE FINDS="${CMAKE_CURRENT_SOURCE_DIR}/finds")
endif()
