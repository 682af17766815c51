# The package: in a wheel, or else under python/ in the build folder, ready for PYTHONPATH.
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(python MODULE ${native_sources})
target_compile_definitions(python PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(python PRIVATE lochan_static Python::Module)
set_target_properties(python PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY lochan)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Another copy of the library in the process must not stand in for ours.
    target_link_options(python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
    install(TARGETS python DESTINATION lochan)
    install(TARGETS lochan DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/lochan/writer)
    file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} lochan/*.py)
    foreach(module ${modules})
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
             SYMBOLIC)
    endforeach()
endif()
