# The component "licenses": the notices of all the code that a portable wheel holds besides ours.

function(headrace_install_license name file)
  if(NOT EXISTS "${file}")
    # Only a wheel that is to be handed on needs it.
    install(CODE "message(FATAL_ERROR \"The license of ${name} was not found.\")"
      COMPONENT licenses EXCLUDE_FROM_ALL)
    return()
  endif()
  file(REAL_PATH "${file}" file)
  install(FILES "${file}" RENAME ${name}.txt DESTINATION "${SKBUILD_METADATA_DIR}/licenses/bundled"
    COMPONENT licenses EXCLUDE_FROM_ALL)
endfunction()

foreach(package ${HEADRACE_PACKAGES})
  string(REGEX REPLACE "-dev$" "" name ${package})
  headrace_install_license(${name} /usr/share/doc/${package}/copyright)
endforeach()

file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
headrace_install_license(nanobind "${notice}")
# The hash map within nanobind has its notice at the top of its header alone.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" end)
string(SUBSTRING "${header}" 0 ${end} notice)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt "${notice}")
headrace_install_license(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map.txt)

if(HEADRACE_LINKS_CUDA)
  # As NVIDIA's installer, its Debian packages and its wheels lay it out.
  file(GLOB notices ${CUDAToolkit_BIN_DIR}/../EULA.txt /usr/share/doc/cuda-cudart-*/copyright
    ${CUDAToolkit_BIN_DIR}/../*/nvidia_cuda_runtime*.dist-info/licenses/License.txt)
  list(POP_FRONT notices notice)
  headrace_install_license(cuda-runtime "${notice}")
endif()
