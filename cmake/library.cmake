# libperfmill, with its pkg-config and CMake package files.
include(CMakePackageConfigHelpers)

file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
set(version_script ${PROJECT_SOURCE_DIR}/src/api/perfmill.map)
add_library(libperfmill SHARED ${api_sources})
target_include_directories(libperfmill PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(libperfmill PRIVATE core)
target_link_options(libperfmill PRIVATE LINKER:--version-script=${version_script})
# A sanitizer's run-time library is in the program, so its functions stay undefined here.
if(NOT PERFMILL_SANITIZE)
  target_link_options(libperfmill PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(libperfmill PROPERTIES
  OUTPUT_NAME perfmill EXPORT_NAME perfmill VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${version_script})

install(TARGETS libperfmill EXPORT perfmill INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/perfmill)
install(EXPORT perfmill NAMESPACE perfmill:: FILE perfmill-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(perfmill-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/perfmill-config-version.cmake DESTINATION ${package_folder})

# The paths are relative, so the prefix can be chosen at installation.
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/perfmill.pc.in perfmill.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perfmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
