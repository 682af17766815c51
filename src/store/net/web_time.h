/* web_time.h: times as HTTP and the services write them. */
#pragma once

#include "base/str.h"

/* Reads "Fri, 25 Dec 2026 11:15:38 GMT" or "2026-12-25T11:15:38.5Z" as microseconds. */
bool lc_parse_web_time(lc_str text, int64_t *micros);
enum { LC_WEB_TIME_SIZE = 48 };
/* In the first of those forms; and as "20261225T111538Z". */
void lc_format_web_time(int64_t micros, char out[LC_WEB_TIME_SIZE]);
void lc_format_compact_time(int64_t micros, char out[LC_WEB_TIME_SIZE]);
