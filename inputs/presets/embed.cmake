# Writes OUTPUT, a C file that defines PRESETS from the YAML files in the folders under FOLDER, and
# CATALOGUES from those beside them.
function(embed array pattern)
  file(GLOB files RELATIVE ${FOLDER} ${FOLDER}/${pattern})
  list(SORT files COMPARE NATURAL)
  string(APPEND code "\nconst Preset ${array}[] = {\n")
  foreach(file ${files})
    get_filename_component(kind ${file} DIRECTORY)
    get_filename_component(name ${file} NAME_WLE)
    file(READ ${FOLDER}/${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND code "    {\"${kind}\", \"${name}\", \"${escaped}\"},\n")
  endforeach()
  set(code "${code}    {0},\n};\n" PARENT_SCOPE)
endfunction()

# A catalogue is longer than the 4,095 bytes that C promises for a string.
set(code "#include \"inputs/presets/presets.h\"\n")
string(APPEND code "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n")
embed(PRESETS */*.yaml)
embed(CATALOGUES *.yaml)
file(WRITE ${OUTPUT} "${code}")
