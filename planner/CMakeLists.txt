file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
file(GLOB assets CONFIGURE_DEPENDS report/html/*.css report/html/*.js)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_assets.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${assets}" -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_assets.cmake
  DEPENDS ${assets} embed_assets.cmake
  VERBATIM)
add_library(planner STATIC ${sources} ${embedded})
find_package(Threads REQUIRED)
target_link_libraries(planner PUBLIC inputs solver system::jansson Threads::Threads)

add_executable(meshplan cli/main.c)
target_compile_definitions(meshplan PRIVATE MESHPLAN_VERSION="${PROJECT_VERSION}")
target_link_libraries(meshplan PRIVATE planner)
