# What the Python package gets from the build: the library, and the program beside it.
set_target_properties(meshplan PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(meshplan libmeshplan PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS meshplan libmeshplan DESTINATION meshplan/native)
