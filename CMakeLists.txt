cmake_minimum_required(VERSION 3.21)
project(meshplan VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "parallelism layout planner for training and serving language models")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

option(BUILD_TESTING "Build the tests, which need Criterion" ON)
option(MESHPLAN_STRICT "Treat warnings as errors" OFF)
option(MESHPLAN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MESHPLAN_FUZZ "Build the readers' libFuzzer targets; needs Clang and MESHPLAN_SANITIZE" OFF)

add_compile_definitions(_XOPEN_SOURCE=700)
include_directories(${PROJECT_SOURCE_DIR})
# Without contraction into fused multiply-adds, the same input gives the same bytes on any machine.
add_compile_options(-Wall -Wextra -Wconversion -ffp-contract=off -fno-math-errno)
# On x86, GCC clears a small struct with `rep stos`, which is slow to start. The search clears millions.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT MESHPLAN_STRICT)
  include(CheckCCompilerFlag)
  set(quick_clearing -mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign)
  check_c_compiler_flag(${quick_clearing} CAN_CLEAR_QUICKLY)
  if(CAN_CLEAR_QUICKLY)
    add_compile_options(${quick_clearing})
  endif()
endif()
if(MESHPLAN_STRICT)
  add_compile_options(-Werror)
endif()
if(MESHPLAN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined,float-cast-overflow)
endif()

# The search spends its time in small functions of the cost model, which this lets it inline. A
# strict build is for quick turns, so it does without.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT MESHPLAN_STRICT
   AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION LANGUAGES C)
endif()

# Defines the target system::NAME. GLPK has no pkg-config file, so all are found the same way.
# It goes on after an error, so that one run names all that are missing.
function(find_system_library name header package)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(SEND_ERROR "The ${name} library is missing. On Debian or Ubuntu, install ${package}.")
  endif()
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
find_system_library(glpk glpk.h libglpk-dev)
find_system_library(yaml yaml.h libyaml-dev)
find_system_library(jansson jansson.h libjansson-dev)
find_system_library(z zlib.h zlib1g-dev)

add_subdirectory(costmodel)
add_subdirectory(inputs)
add_subdirectory(solver)
add_subdirectory(planner)

if(MESHPLAN_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(SKBUILD) # pip is building the Python package
  include(planner/packaging/wheel.cmake)
else()
  include(planner/packaging/install.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
