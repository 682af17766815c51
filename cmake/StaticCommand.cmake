# Links the dependencies into the command where the system has them as archives. Loading them as
# shared libraries takes about as long as all the rest of a small query. A distribution, which wants
# its updates of those libraries to reach the command, turns LOCHAN_STATIC_COMMAND off.
include(CheckCSourceCompiles)

# Sets `out` to what goes on the link line ahead of the shared libraries, or to nothing.
function(lochan_find_archives out)
    set(archives "")
    foreach(library crypto zstd snappy lz4 deflate z brotlidec brotlienc brotlicommon xxhash
                    utf8proc pcre2-8 edit tinfo bsd md)
        find_library(${library}_ARCHIVE lib${library}.a)
        if(${library}_ARCHIVE)
            list(APPEND archives ${${library}_ARCHIVE})
        endif()
    endforeach()
    list(APPEND archives -l:libstdc++.a -static-libgcc)

    # These are the archives that need others, and not the same ones on every system.
    set(CMAKE_REQUIRED_LIBRARIES ${archives} Threads::Threads m)
    set(CMAKE_REQUIRED_QUIET ON)
    check_c_source_compiles("
        int snappy_compress(void), BrotliDecoderDecompress(void), EVP_Digest(void), el_init(void);
        int main(void) {
            return snappy_compress() + BrotliDecoderDecompress() + EVP_Digest() + el_init();
        }"
        LOCHAN_ARCHIVES_LINK)
    if(LOCHAN_ARCHIVES_LINK)
        set(${out} ${archives} PARENT_SCOPE)
    endif()
endfunction()
