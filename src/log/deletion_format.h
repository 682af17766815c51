/* deletion_format.h: the constants of deletion vectors, for their reader and their writer. */
#pragma once

enum {
    FILE_VERSION = 1,
    PORTABLE_MAGIC = 1681511377,
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    FEWEST_WITH_OFFSETS = 4, /* containers, in a bitmap with runs */
    LARGEST_ARRAY = 4096,
    CONTAINER_ROWS = 1 << 16,
    UUID_TEXT_SIZE = 20,
};

#define Z85_DIGITS \
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
