file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB presets CONFIGURE_DEPENDS presets/*.yaml presets/*/*.yaml)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_presets.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/presets -DOUTPUT=${embedded}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/presets/embed.cmake
  DEPENDS ${presets} presets/embed.cmake
  VERBATIM)
add_library(inputs STATIC ${sources} ${embedded})
target_link_libraries(inputs PUBLIC costmodel PRIVATE system::yaml system::jansson system::z)
