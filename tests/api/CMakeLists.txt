target_compile_definitions(api_upgrade_test
                           PRIVATE FORMAT_1_DATABASE="${CMAKE_CURRENT_SOURCE_DIR}/format1"
                                   FORMAT_2_DATABASE="${CMAKE_CURRENT_SOURCE_DIR}/format2")
