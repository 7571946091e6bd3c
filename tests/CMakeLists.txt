find_system_library(criterion criterion/criterion.h libcriterion-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.c costmodel/*.c inputs/*.c solver/*.c planner/*.c
  released/*.c)
add_executable(meshplan-tests ${sources})
add_dependencies(meshplan-tests meshplan)
target_compile_definitions(meshplan-tests PRIVATE
  MESHPLAN_BINARY="$<TARGET_FILE:meshplan>"
  MESHPLAN_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(meshplan-tests PRIVATE planner system::criterion)
add_test(NAME meshplan-tests COMMAND meshplan-tests)

# For fit/fit.py.
add_library(pricer MODULE fit/pricer.c)
set_target_properties(pricer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(pricer PRIVATE inputs solver)
set_target_properties(costmodel inputs solver PROPERTIES POSITION_INDEPENDENT_CODE ON)
