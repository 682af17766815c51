/* parquet_files.h: small Parquet files of every type, encoding and codec, for seeds. */
#pragma once

#include "fuzz.h"
#include "parquet/metadata.h"

/* Each has a row group with a column. */
void make_parquet_files(trial *t, void (*take)(trial *t, lc_str file));
/* Of such a file. Returns its offset. */
size_t read_footer(trial *t, lc_str file, lc_pq_footer *out);
