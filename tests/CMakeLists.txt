find_system_library(criterion criterion/criterion.h libcriterion-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.c costmodel/*.c inputs/*.c solver/*.c planner/*.c
  released/*.c)
add_executable(meshplan-tests ${sources})
add_dependencies(meshplan-tests meshplan)
target_compile_definitions(meshplan-tests PRIVATE
  MESHPLAN_BINARY="$<TARGET_FILE:meshplan>"
  MESHPLAN_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(meshplan-tests PRIVATE cli system::criterion system::glpk)
add_test(NAME meshplan-tests COMMAND meshplan-tests)
