# With CMAKE_UNITY_BUILD, each target's sources are compiled as one file. This finds those that must stay apart.

# Their file-local names clash with another file's.
set(symra_clashing_sources src/runtime/team_slots.cpp)
list(TRANSFORM symra_clashing_sources PREPEND ${PROJECT_SOURCE_DIR}/)

function(symra_exempt_from_unity directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.(c|cpp|cu)$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      if(EXISTS ${source})
        file(READ ${source} text)
        # A macro ahead of an include configures that header, as Highway's do.
        if(text MATCHES "#define .*\n#include " OR source IN_LIST symra_clashing_sources)
          set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
        endif()
      endif()
    endforeach()
  endforeach()
  get_directory_property(subdirectories DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    symra_exempt_from_unity(${subdirectory})
  endforeach()
endfunction()

if(CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  cmake_language(DEFER CALL symra_exempt_from_unity ${PROJECT_SOURCE_DIR})
endif()
