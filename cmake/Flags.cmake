# The language, warnings and sanitizers, for every target.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions stay out of release builds: the library never ends its host.
set(CMAKE_C_FLAGS_RELEASE "-O3 -DNDEBUG")
set(CMAKE_C_FLAGS_DEBUG "-O1 -g1")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE LOCHAN_BUILD_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
    -Wno-missing-field-initializers
    # Answers must not depend on whether the machine fuses a multiply and an add.
    -ffp-contract=off -fno-math-errno
    # Vectors view one buffer as several types.
    -fno-strict-aliasing
    # An empty list is NULL + 0, which gcc takes as it is and clang must be told to.
    $<$<C_COMPILER_ID:Clang,AppleClang>:-fno-delete-null-pointer-checks>
    $<$<C_COMPILER_ID:GNU>:-Wjump-misses-init>)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_link_options(LINKER:--as-needed)
endif()

if(LOCHAN_WERROR)
    add_compile_options(-Werror)
endif()
if(LOCHAN_PORTABLE)
    add_compile_definitions(LOCHAN_PORTABLE)
endif()
if(LOCHAN_SANITIZE)
    add_compile_definitions(LOCHAN_SANITIZED)
    add_compile_options(-fsanitize=${LOCHAN_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${LOCHAN_SANITIZE})
endif()
if(LOCHAN_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
