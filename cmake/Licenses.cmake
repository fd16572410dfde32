# The component "licenses": the notices of all the code that a portable wheel holds besides ours.

function(headrace_install_license name file)
  if(NOT EXISTS "${file}")
    message(FATAL_ERROR "The license of ${name} was not found.")
  endif()
  file(REAL_PATH "${file}" file)
  install(FILES "${file}" RENAME ${name}.txt DESTINATION "${SKBUILD_METADATA_DIR}/licenses/bundled"
    COMPONENT licenses EXCLUDE_FROM_ALL)
endfunction()

# conda keeps a package's notices where it unpacked the package, and records that place.
set(packages cli11 fmt isa-l libbrotlidec libhwy libjpeg-turbo libpng libwebp-base simdjson
  snappy yaml-cpp-static zlib zstd-static)
if(HEADRACE_LINKS_CUDA)
  list(APPEND packages cuda-cudart-static_linux-64)
endif()
foreach(package ${packages})
  file(GLOB record $ENV{CONDA_PREFIX}/conda-meta/${package}-[0-9]*.json)
  file(READ ${record} record)
  string(JSON unpacked GET "${record}" extracted_package_dir)
  file(GLOB_RECURSE notices ${unpacked}/info/licenses/*)
  list(POP_FRONT notices notice)
  headrace_install_license(${package} "${notice}")
endforeach()
headrace_install_license(gcc-runtime $ENV{CONDA_PREFIX}/share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION)

file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
headrace_install_license(nanobind "${notice}")
# The hash map within nanobind has its notice at the top of its header alone.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}")
headrace_install_license(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)
