# One program for each test_*.c. The other files here are shared by all of them.
find_library(cmocka_LIBRARY cmocka REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
file(GLOB support_sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM support_sources ${test_sources})
if(NOT LOCHAN_NETWORK)
    list(FILTER test_sources EXCLUDE REGEX "/test_store_net.c$")
endif()
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC lochan_static lochan_dependencies ${cmocka_LIBRARY})

foreach(source ${test_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
