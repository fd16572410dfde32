# Most of the time that a file takes to compile goes to the headers and templates that it shares
# with its neighbours. So each folder is compiled as one unit, and names in anonymous namespaces must
# be unique within a folder. `make lint` still checks each file by itself.

option(HEADRACE_UNITY "Compile each folder as one unit" ON)

function(headrace_build_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${HEADRACE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # A Highway kernel includes itself once for each target, which only one file of a unit can do.
    file(STRINGS ${source} is_kernel REGEX "foreach_target.h")
    if(is_kernel)
      continue()
    endif()
    get_filename_component(folder ${source} ABSOLUTE)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    # A folder's subfolders join it.
    string(REGEX MATCH "^(src/|tests/)?[a-z_]+" folder ${folder})
    # The formats are the largest folder by far, so they make two units.
    if(source MATCHES "src/formats/(spool|arrow|json_lines|npy|parquet)/")
      set(folder src/formats/spool)
    endif()
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
