# Generates the parser. Lemon reads one file, so the grammar's parts are joined first, after two
# declarations that are made from the list of keywords.
find_program(BENNU_LEMON lemon REQUIRED)
get_filename_component(lemon_folder ${BENNU_LEMON} DIRECTORY)
find_file(BENNU_LEMON_TEMPLATE lempar.c HINTS ${lemon_folder}/../share/lemon ${lemon_folder}
          REQUIRED)

set(keyword_list ${CMAKE_CURRENT_SOURCE_DIR}/parse/keywords.def)
set(parts common expression query write table command)
list(TRANSFORM parts REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/parse/grammar/\\0.y")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${keyword_list} ${parts})

function(bennu_keywords result pattern separator)
  file(STRINGS ${keyword_list} words REGEX "^(${pattern})\\(")
  list(TRANSFORM words REPLACE "^[A-Z]+\\(([A-Z_]+),.*" "\\1")
  list(JOIN words "${separator}" words)
  set(${result} "${words}" PARENT_SCOPE)
endfunction()
bennu_keywords(reserved "RESERVED" "|")
bennu_keywords(unreserved "FREE|QUOTED" " ")

set(grammar "%fallback ID EXPLAIN_OPTIONS ROW_CALL ROWS_FROM ${unreserved}.\n%token_class reserved ${reserved}.\n")
foreach(part ${parts})
  file(READ ${part} text)
  string(APPEND grammar "${text}")
endforeach()
set(generated ${CMAKE_CURRENT_BINARY_DIR}/parse)
file(WRITE ${generated}/grammar.joined "${grammar}")
configure_file(${generated}/grammar.joined ${generated}/grammar.y COPYONLY)

# Lemon leaves an unchanged header alone, which would make the build think it out of date.
add_custom_command(
  OUTPUT ${generated}/grammar.c ${generated}/grammar.h
  COMMAND ${BENNU_LEMON} -q -l -T${BENNU_LEMON_TEMPLATE} ${generated}/grammar.y
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/grammar.h
  DEPENDS ${generated}/grammar.y
  COMMENT "Generating the SQL parser")
add_library(bennu_grammar OBJECT ${generated}/grammar.c)
target_link_libraries(bennu_grammar PRIVATE bennu_system)
target_compile_options(bennu_grammar PRIVATE -Wno-unused-parameter -Wno-unused-variable
                                             -Wno-missing-prototypes -Wno-type-limits)
target_sources(bennu_sql PRIVATE $<TARGET_OBJECTS:bennu_grammar>)
add_dependencies(bennu_sql bennu_grammar)
