# What `cmake --install` puts where, and the Debian package that CPack makes of it.
include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR})

install(TARGETS meshplan libmeshplan)
install(FILES planner/meshplan.h TYPE INCLUDE)
file(RELATIVE_PATH include_from_pkgconfig
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(planner/packaging/meshplan.pc.in meshplan.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/meshplan.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES planner/cli/completion/meshplan.bash
        DESTINATION ${data}/bash-completion/completions RENAME meshplan)
install(FILES planner/cli/completion/_meshplan DESTINATION ${data}/zsh/site-functions)
install(DIRECTORY docs/schemas DESTINATION ${data}/meshplan)
# Laid out as in the source, so that the links between the pages hold.
install(DIRECTORY docs TYPE DOC)
install(FILES README.md LICENSE TYPE DOC)

# The program writes its own manual page.
if(NOT CMAKE_CROSSCOMPILING)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:meshplan>\" --manual
                  OUTPUT_FILE \"${PROJECT_BINARY_DIR}/meshplan.1\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${PROJECT_BINARY_DIR}/meshplan.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VENDOR "The meshplan project")
set(CPACK_PACKAGE_CONTACT "The meshplan project" CACHE STRING "The package's Maintainer field")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, glpk-utils")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"meshplan chooses a transformer's tensor, context, expert, pipeline and data
parallel degrees, and which links each axis crosses, on GPU trees and TPU
tori. It explains the ranking and prints the launch settings. The package
also has the C library and its header.")
include(CPack)
