file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(solver STATIC ${sources})
target_link_libraries(solver PUBLIC costmodel Threads::Threads PRIVATE system::glpk)
