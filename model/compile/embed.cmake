# cmake -DTOP=FOLDER -DFILES=PATH;... -DOUTPUT=FILE.c -P embed.cmake defines embedded_files.
set(rows "")
foreach(path IN LISTS FILES)
  file(READ ${TOP}/${path} text)
  foreach(special "\\" "\"" "?")
    string(REPLACE "${special}" "\\${special}" text "${text}")
  endforeach()
  string(REPLACE "\n" "\\n\"\n\"" text "${text}")
  string(APPEND rows "{\"${path}\",\n\"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT}
  "#include \"model/compile/embedded.h\"\nconst struct source_file embedded_files[] = {\n${rows}{0}};\n")
