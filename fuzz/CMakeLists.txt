# Two programs hold every target: `replay`, which is a test, and with LOCHAN_FUZZ `fuzzer`.
file(GLOB sources CONFIGURE_DEPENDS targets/*.c ${PROJECT_SOURCE_DIR}/src/server/*.c)
if(NOT LOCHAN_NETWORK)
    list(FILTER sources EXCLUDE REGEX "/targets/(kinesis|store).c$")
endif()
add_library(fuzz_targets OBJECT files.c outside.c rows.c trial.c ${sources})
target_include_directories(fuzz_targets PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(fuzz_targets PUBLIC PROJECT_FOLDER="${PROJECT_SOURCE_DIR}"
    $<$<BOOL:${LOCHAN_NETWORK}>:FUZZ_NETWORK>)
target_link_libraries(fuzz_targets PUBLIC lochan_static lochan_dependencies ${CMAKE_DL_LIBS})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS outside.c)
file(STRINGS outside.c stand_ins REGEX "^[a-z].* __wrap_")
list(TRANSFORM stand_ins REPLACE ".* __wrap_([a-z0-9_]+).*" "LINKER:--wrap=\\1")
target_link_options(fuzz_targets INTERFACE ${stand_ins})

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz_targets)
add_test(NAME fuzz_replay COMMAND replay)

# Always compiled, so that it cannot go stale.
add_library(fuzz_entry OBJECT fuzzer.c mutate.c)
target_link_libraries(fuzz_entry PRIVATE fuzz_targets)
if(LOCHAN_FUZZ)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_entry fuzz_targets)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
