/* cell.h: one value of a batch of a stringified result. */
#pragma once

#include "lochan.h"

typedef struct {
    const char *bytes;
    size_t size;
} cli_cell;

static inline bool cli_cell_is_null(const struct ArrowArray *batch, size_t column, int64_t row)
{
    const struct ArrowArray *strings = batch->children[column];
    const uint8_t *validity = strings->buffers[0];
    int64_t at = batch->offset + strings->offset + row;
    return validity && !(validity[at / 8] >> (at % 8) & 1);
}

static inline cli_cell cli_cell_at(const struct ArrowArray *batch, size_t column, int64_t row)
{
    const struct ArrowArray *strings = batch->children[column];
    const int32_t *offsets = strings->buffers[1];
    int64_t at = batch->offset + strings->offset + row;
    if (cli_cell_is_null(batch, column, row))
        return (cli_cell){"NULL", 4};
    if (offsets[at] == offsets[at + 1])
        return (cli_cell){"", 0};
    return (cli_cell){(const char *)strings->buffers[2] + offsets[at],
                      (size_t)(offsets[at + 1] - offsets[at])};
}
