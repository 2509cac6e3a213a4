# Man pages, shell completion and the source of docs/commands.md, from the option tables.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "No man pages or completion: making them needs CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

file(GLOB manual_sources CONFIGURE_DEPENDS src/cli/manual/*.c)
add_executable(write-manual ${manual_sources})
target_link_libraries(write-manual PRIVATE cli)

set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${manual}/perfmill.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
  COMMAND write-manual ${manual}
  DEPENDS write-manual)
add_custom_target(manual ALL DEPENDS ${manual}/perfmill.1)

install(DIRECTORY ${manual}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 FILES_MATCHING PATTERN *.1)
install(FILES ${manual}/perfmill.bash RENAME perfmill
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/_perfmill DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
