# The system libraries, gathered in the target lochan_dependencies.
find_package(Threads REQUIRED)
add_library(lochan_dependencies INTERFACE)
target_link_libraries(lochan_dependencies INTERFACE Threads::Threads m)

function(lochan_find library header)
    find_library(${library}_LIBRARY ${library})
    find_path(${library}_INCLUDE_DIR ${header})
    if(NOT ${library}_LIBRARY OR NOT ${library}_INCLUDE_DIR)
        message(FATAL_ERROR "lib${library} or its header ${header} is missing; "
                            "scripts/install-packages installs or lists what the build needs")
    endif()
endfunction()

function(lochan_depend library header)
    lochan_find(${library} ${header})
    set_property(GLOBAL APPEND PROPERTY LOCHAN_LIBRARIES ${library})
    target_link_libraries(lochan_dependencies INTERFACE ${${library}_LIBRARY})
    target_include_directories(lochan_dependencies SYSTEM INTERFACE ${${library}_INCLUDE_DIR})
endfunction()

lochan_depend(zstd zstd.h)
lochan_depend(snappy snappy-c.h)
lochan_depend(lz4 lz4frame.h)
lochan_depend(deflate libdeflate.h)
lochan_depend(z zlib.h)
lochan_depend(brotlidec brotli/decode.h)
lochan_depend(brotlienc brotli/encode.h)
lochan_depend(xxhash xxhash.h)
lochan_depend(utf8proc utf8proc.h)
lochan_depend(pcre2-8 pcre2.h)
lochan_depend(crypto openssl/evp.h)

# These two are loaded at first use, so the build needs only their headers.
if(LOCHAN_NETWORK)
    lochan_find(curl curl/curl.h)
    lochan_find(expat expat.h)
    target_link_libraries(lochan_dependencies INTERFACE ${CMAKE_DL_LIBS})
    target_include_directories(lochan_dependencies SYSTEM INTERFACE
        ${curl_INCLUDE_DIR} ${expat_INCLUDE_DIR})
endif()
