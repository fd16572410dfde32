find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(_core STABLE_ABI NB_STATIC NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN headrace
  ${binding_sources})
headrace_build_by_folder(_core)
target_link_libraries(_core PRIVATE headrace headrace_cli headrace_internal)
target_link_options(_core PRIVATE -Wl,--exclude-libs,ALL)
install(TARGETS _core LIBRARY DESTINATION headrace COMPONENT python EXCLUDE_FROM_ALL)
if(HEADRACE_PORTABLE)
  target_link_options(_core PRIVATE -static-libstdc++)
  include(../cmake/Licenses.cmake)
endif()
