file(GLOB_RECURSE sources CONFIGURE_DEPENDS analysis/*.c export/*.c library/*.c report/*.c)
file(GLOB assets CONFIGURE_DEPENDS report/html/*.css report/html/*.js export/*/*.py)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_assets.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_assets.cmake
  DEPENDS ${assets} embed_assets.cmake
  VERBATIM)
add_library(planner STATIC ${sources} ${embedded})
set_source_files_properties(library/names.c PROPERTIES
  COMPILE_DEFINITIONS MESHPLAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(planner PUBLIC inputs solver system::jansson)

# The same objects as a shared library. Only what meshplan.h declares is visible.
add_library(libmeshplan SHARED $<TARGET_OBJECTS:planner>)
target_link_libraries(libmeshplan PRIVATE inputs solver system::jansson)
set_target_properties(libmeshplan PROPERTIES
  OUTPUT_NAME meshplan LINKER_LANGUAGE C LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT SKBUILD) # a wheel cannot hold the links that versions need
  set_target_properties(libmeshplan PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()

# The program takes them statically, so that it needs no library path and is optimised as a whole.
# In a wheel it shares the library, which halves the size.
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(cli STATIC ${cli_sources})
target_link_libraries(cli PUBLIC $<IF:$<BOOL:${SKBUILD}>,libmeshplan,planner>)
add_executable(meshplan cli/main.c)
target_link_libraries(meshplan PRIVATE cli)
