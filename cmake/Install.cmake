# What `make install` and the .deb hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(staged ${PROJECT_BINARY_DIR}/staged)
file(MAKE_DIRECTORY ${staged})

# The archive that is installed is one object, in which every name but lochan_* is local.
set(localize ${CMAKE_COMMAND} -E true)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(localize ${CMAKE_OBJCOPY} --localize-hidden ${staged}/lochan.o)
endif()
add_custom_command(OUTPUT ${staged}/liblochan.a
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${staged}/lochan.o $<TARGET_OBJECTS:lochan_objects>
    COMMAND ${localize}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${staged}/liblochan.a
    COMMAND ${CMAKE_AR} rcs ${staged}/liblochan.a ${staged}/lochan.o
    DEPENDS lochan_static COMMAND_EXPAND_LISTS VERBATIM)
add_custom_command(OUTPUT ${staged}/lochan.1
    COMMAND sh ${PROJECT_SOURCE_DIR}/packaging/make-man-page $<TARGET_FILE:lochan> ${staged}/lochan.1
    DEPENDS lochan packaging/make-man-page VERBATIM)
add_custom_target(staged ALL DEPENDS ${staged}/liblochan.a ${staged}/lochan.1 lochan_shared)

# Both files find the installation from where they lie, so it can be moved.
get_property(private_libraries GLOBAL PROPERTY LOCHAN_LIBRARIES)
list(APPEND private_libraries m pthread ${CMAKE_DL_LIBS})
list(TRANSFORM private_libraries PREPEND -l OUTPUT_VARIABLE private_flags)
list(JOIN private_flags " " private_flags)
file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR}
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/lochan.pc.in ${staged}/lochan.pc @ONLY)
configure_file(packaging/lochan-config.cmake.in ${staged}/lochan-config.cmake @ONLY)
write_basic_package_version_file(${staged}/lochan-config-version.cmake
    COMPATIBILITY AnyNewerVersion)

install(TARGETS lochan lochan_shared)
install(FILES include/lochan.h TYPE INCLUDE)
install(FILES ${staged}/liblochan.a TYPE LIB)
install(FILES ${staged}/lochan.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${staged}/lochan-config.cmake ${staged}/lochan-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/lochan)
install(FILES ${staged}/lochan.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash RENAME lochan
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completion.zsh RENAME _lochan
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES packaging/completion.fish RENAME lochan.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(DIRECTORY docs/ TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lochan maintainers")
set(CPACK_PACKAGE_DESCRIPTION "ACID tables on Parquet and Spark SQL, with no JVM: the command, the \
library and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libexpat1, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS librdkafka1)
include(CPack)
