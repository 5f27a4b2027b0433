target_compile_definitions(sql_reference_test
                           PRIVATE REFERENCE_PATH="${PROJECT_SOURCE_DIR}/docs/functions.md")
target_link_options(sql_memory_test PRIVATE LINKER:--wrap=malloc,--wrap=realloc)
