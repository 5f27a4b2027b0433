if(BENNU_HBASE)
  set(proto_folder ${CMAKE_CURRENT_SOURCE_DIR}/hbase/client)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/hbase/client)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(OUTPUT ${generated}/hbase.pb-c.c ${generated}/hbase.pb-c.h VERBATIM
    DEPENDS ${proto_folder}/hbase.proto
    COMMAND ${BENNU_PROTOC} --c_out=${generated} -I${proto_folder} ${proto_folder}/hbase.proto)
  add_library(bennu_messages OBJECT ${generated}/hbase.pb-c.c)
  target_link_libraries(bennu_messages PRIVATE bennu_system)
  target_sources(bennu_kv PRIVATE $<TARGET_OBJECTS:bennu_messages>)
  add_dependencies(bennu_kv bennu_messages)
  target_compile_definitions(bennu_kv PRIVATE BENNU_HBASE)
endif()
