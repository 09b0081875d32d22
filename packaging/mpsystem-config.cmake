# find_package(mpsystem) gives the shared libraries mpsystem::mpsystem, mpsystem::threads,
# mpsystem::eden and mpsystem::eden-words, and the launcher mpsystem::mprun.
if(TARGET mpsystem::mpsystem)
  return()
endif()

function(_mpsystem_import)
  get_filename_component(prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  foreach(library mpsystem mpsystem-threads mpsystem-eden mpsystem-eden-words)
    string(REPLACE "mpsystem-" "" name ${library})
    add_library(mpsystem::${name} SHARED IMPORTED)
    set_target_properties(mpsystem::${name} PROPERTIES
      IMPORTED_LOCATION "${prefix}/lib/lib${library}.so.@VERSION@"
      IMPORTED_SONAME "lib${library}.so.@ABI_VERSION@"
      INTERFACE_INCLUDE_DIRECTORIES "${prefix}/include")
  endforeach()
  set_property(TARGET mpsystem::mpsystem mpsystem::threads
    PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_20)
  set_property(TARGET mpsystem::eden mpsystem::eden-words
    PROPERTY INTERFACE_LINK_OPTIONS @EDEN_LINK_OPTIONS@)

  add_executable(mpsystem::mprun IMPORTED)
  set_property(TARGET mpsystem::mprun PROPERTY IMPORTED_LOCATION "${prefix}/bin/mprun")
endfunction()

_mpsystem_import()
