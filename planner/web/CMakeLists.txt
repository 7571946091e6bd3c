# The library as WebAssembly, with the four libraries that it links. `./dev web` configures this
# folder with Emscripten, and gives SOURCES, the folder that fetch-sources filled.
cmake_minimum_required(VERSION 3.21)
project(meshplan-web LANGUAGES C)
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")

# Builds a library from its C files alone, as their own builds spend minutes on probing the
# compiler, and sets it where find_system_library() looks first.
function(add_source_library name headers)
  file(GLOB sources ${ARGN})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PRIVATE ${headers})
  target_compile_options(${name} PRIVATE -w -ffp-contract=off)
  set(${name}_INCLUDE_DIR ${headers} CACHE PATH "" FORCE)
  set(${name}_LIBRARY ${PROJECT_BINARY_DIR}/lib${name}.a CACHE FILEPATH "" FORCE)
endfunction()

add_source_library(glpk ${SOURCES}/glpk/src ${SOURCES}/glpk/src/*/*.c)
file(GLOB glpk_folders ${SOURCES}/glpk/src/*/)
target_include_directories(glpk PRIVATE ${glpk_folders})
target_compile_definitions(glpk PRIVATE HAVE_SYS_TIME_H HAVE_GETTIMEOFDAY)

add_source_library(yaml ${SOURCES}/libyaml/include ${SOURCES}/libyaml/src/*.c)
target_compile_definitions(yaml PRIVATE
  YAML_VERSION_STRING="" YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=0 YAML_VERSION_PATCH=0)

set(json_inline inline)
foreach(name have_long_long have_localeconv have_atomic_builtins have_sync_builtins)
  set(json_${name} 1)
endforeach()
configure_file(${SOURCES}/jansson/src/jansson_config.h.in jansson/jansson_config.h @ONLY)
configure_file(${SOURCES}/jansson/src/jansson.h jansson/jansson.h COPYONLY)
file(CONFIGURE OUTPUT jansson/jansson_private_config.h CONTENT
     "#define HAVE_STDINT_H 1\n#define HAVE_UNISTD_H 1\n#define INITIAL_HASHTABLE_ORDER 3\n")
add_source_library(jansson ${PROJECT_BINARY_DIR}/jansson ${SOURCES}/jansson/src/*.c)
target_compile_definitions(jansson PRIVATE HAVE_CONFIG_H)

add_source_library(z ${SOURCES}/zlib ${SOURCES}/zlib/*.c)
target_compile_definitions(z PRIVATE HAVE_UNISTD_H)

set(BUILD_TESTING OFF CACHE BOOL "")
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_subdirectory(../.. meshplan EXCLUDE_FROM_ALL)

# The module exports what the worker calls.
file(READ page/worker.js worker)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/worker.js)
string(REGEX MATCHALL "_meshplan_[a-z_]+" exports "${worker}")
list(REMOVE_DUPLICATES exports)
list(JOIN exports "," exports)

add_executable(library $<TARGET_OBJECTS:planner>)
set_target_properties(library PROPERTIES LINKER_LANGUAGE C)
add_dependencies(library glpk yaml z)
target_link_libraries(library PRIVATE inputs solver jansson)
target_link_options(library PRIVATE --no-entry
  -sEXPORTED_FUNCTIONS=_malloc,_free,${exports}
  -sEXPORTED_RUNTIME_METHODS=addFunction,FS,UTF8ToString
  -sMODULARIZE -sEXPORT_NAME=startLibrary -sENVIRONMENT=worker -sDYNAMIC_EXECUTION=0
  -sALLOW_TABLE_GROWTH -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=16MB -sINITIAL_MEMORY=64MB)
