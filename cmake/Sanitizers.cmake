# Instruments everything that follows.

set(HEADRACE_SANITIZE OFF CACHE STRING
  "OFF, ADDRESS (ASan and UBSan), FUZZER (those and libFuzzer's coverage; needs Clang) or THREAD")

if(HEADRACE_SANITIZE STREQUAL THREAD)
  # Races do not depend on the optimizer or on the width of a vector, and both are slow to compile.
  add_compile_options(-O0 -g1 -fsanitize=thread -DHWY_COMPILE_ONLY_SCALAR)
  add_link_options(-fsanitize=thread)
elseif(HEADRACE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  if(HEADRACE_SANITIZE STREQUAL FUZZER)
    add_compile_options(-fsanitize=fuzzer-no-link)
  endif()
endif()
