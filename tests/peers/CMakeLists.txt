# These are built only when asked for by name.
find_package(GTest REQUIRED)

add_executable(dmlc_tests EXCLUDE_FROM_ALL dmlc_test.cc ../cpp/support.cc)
target_link_libraries(dmlc_tests PRIVATE
  headrace headrace_internal ${HEADRACE_LIBRARIES} dmlc GTest::gtest_main)
target_compile_options(dmlc_tests PRIVATE -O0)

add_executable(recordio_bench EXCLUDE_FROM_ALL ../../bench/recordio_scan.cc)
target_link_libraries(recordio_bench PRIVATE headrace headrace_internal dmlc)

add_executable(packing_bench EXCLUDE_FROM_ALL ../../bench/packing.cc)
target_link_libraries(packing_bench PRIVATE headrace headrace_internal ${HEADRACE_LIBRARIES})

add_library(jpeg_crops MODULE EXCLUDE_FROM_ALL ../../bench/jpeg_crops.cc)
target_link_libraries(jpeg_crops PRIVATE ${HEADRACE_JPEG_LIBRARY})
