# A project of its own, built on an installed headrace:
#   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(batches LANGUAGES CXX)

find_package(headrace 0.1 REQUIRED)

add_executable(batches batches.cc)
target_link_libraries(batches PRIVATE headrace::headrace)
