/* rows.c: the schema and the rows of a simplified result, as the protocol has them. */
#include "server/state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* TTypeId's that need more than their number. */
enum { FLOAT_TYPE = 5, BINARY_TYPE = 9, DECIMAL_TYPE = 15 };

/* Clients ask for rows whatever their size, and then refuse a reply of more than 16 MB. */
enum { LARGEST_PAGE = 4 << 20 };

struct srv_column_type {
    const char *name;
    int id;        /* its TTypeId */
    int member;    /* of the union TColumn */
    srv_type wire; /* of the values there */
};

static const srv_column_type string_type = {"STRING", 7, 7, SRV_STRING};

/* Any other type is reported as a string. */
static const srv_column_type types[] = {
    {"BOOLEAN", 0, 1, SRV_BOOL},         {"TINYINT", 1, 2, SRV_BYTE},
    {"SMALLINT", 2, 3, SRV_I16},         {"INT", 3, 4, SRV_I32},
    {"BIGINT", 4, 5, SRV_I64},           {"FLOAT", FLOAT_TYPE, 6, SRV_DOUBLE},
    {"DOUBLE", 6, 6, SRV_DOUBLE},        {"TIMESTAMP", 8, 7, SRV_STRING},
    {"TIMESTAMP_NTZ", 8, 7, SRV_STRING}, {"BINARY", BINARY_TYPE, 8, SRV_STRING},
    {"ARRAY", 10, 7, SRV_STRING},        {"MAP", 11, 7, SRV_STRING},
    {"STRUCT", 12, 7, SRV_STRING},       {"DECIMAL", DECIMAL_TYPE, 7, SRV_STRING},
    {"DATE", 17, 7, SRV_STRING},
};

static const srv_column_type *find_type(const char *sql)
{
    size_t size = strcspn(sql, "(< ");
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strlen(types[i].name) == size && memcmp(types[i].name, sql, size) == 0)
            return &types[i];
    return &string_type;
}

static void put_qualifier(srv_buffer *out, const char *name, long value)
{
    srv_put_string(out, name, strlen(name));
    srv_put_number(out, 1, SRV_I32, value);
    srv_put_stop(out);
}

void srv_rows_begin_schema(srv_buffer *out, size_t width)
{
    srv_put_list(out, 1, SRV_STRUCT, width);
}

void srv_rows_put_description(srv_buffer *out, const char *name, const char *type, size_t index)
{
    int id = find_type(type)->id;
    srv_put_text(out, 1, name);
    srv_put_field(out, 2, SRV_STRUCT);   /* TTypeDesc */
    srv_put_list(out, 1, SRV_STRUCT, 1); /* TTypeEntry */
    srv_put_field(out, 1, SRV_STRUCT);   /* TPrimitiveTypeEntry */
    srv_put_number(out, 1, SRV_I32, id);
    if (id == DECIMAL_TYPE) {
        char *rest;
        srv_put_field(out, 2, SRV_STRUCT);
        srv_put_map(out, 1, SRV_STRUCT, 2);
        put_qualifier(out, "precision", strtol(type + strlen("DECIMAL("), &rest, 10));
        put_qualifier(out, "scale", strtol(rest + 1, NULL, 10));
        srv_put_stop(out);
    }
    srv_put_stop(out);
    srv_put_stop(out);
    srv_put_stop(out);
    srv_put_number(out, 3, SRV_I32, (int64_t)index + 1);
    srv_put_stop(out);
}

/* The client is told that there are rows before the statement is parsed. So one that has none
 * gets an empty column called Result, as from Spark. */
bool srv_rows_describe(srv_operation *operation)
{
    const lochan_result *result = operation->result;
    srv_buffer *out = &operation->schema;
    size_t width = operation->width = lochan_result_column_count(result) ?: 1;
    operation->column_types = calloc(width, sizeof(const srv_column_type *));
    if (!operation->column_types)
        return false;
    srv_rows_begin_schema(out, width);
    for (size_t i = 0; i < width; i++) {
        const char *type = lochan_result_column_type(result, i) ?: "STRING";
        operation->column_types[i] = find_type(type);
        srv_rows_put_description(out, lochan_result_column_name(result, i) ?: "Result", type, i);
    }
    srv_put_stop(out);
    return !out->failed;
}

/* ---- Rows ---- */

static bool bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

/* The double with the float's shortest digits, so that 0.1 does not arrive as 0.10000000149. */
static double widen(float value)
{
    char text[32];
    for (int digits = 6; digits <= 9 && isfinite(value); digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        double wide = strtod(text, NULL);
        if ((float)wide == value)
            return wide;
    }
    return value;
}

static int64_t bits_at(const srv_column_type *type, const void *values, size_t row)
{
    if (type->id == FLOAT_TYPE) {
        union {
            double number;
            int64_t bits;
        } wide = {widen(((const float *)values)[row])};
        return wide.bits;
    }
    switch (type->wire) {
    case SRV_BOOL: return bit_at(values, row);
    case SRV_BYTE: return ((const uint8_t *)values)[row];
    case SRV_I16: return ((const int16_t *)values)[row];
    case SRV_I32: return ((const int32_t *)values)[row];
    default: return ((const int64_t *)values)[row];
    }
}

static void put_nulls(srv_buffer *out, const uint8_t *validity, size_t first, size_t count)
{
    srv_put_field(out, 2, SRV_STRING);
    srv_put_integer(out, (int64_t)(count + 7) / 8, 4);
    for (size_t start = 0; start < count; start += 8) {
        unsigned nulls = 0;
        for (size_t i = start; validity && i < start + 8 && i < count; i++)
            nulls |= (unsigned)!bit_at(validity, first + i) << i % 8;
        srv_put_integer(out, nulls, 1);
    }
}

/* Starts a TColumn, up to its values. */
static void begin_column(srv_buffer *out, const srv_column_type *type, size_t count)
{
    srv_put_field(out, type->member, SRV_STRUCT);
    srv_put_list(out, 1, type->wire, count);
}

static void end_column(srv_buffer *out, const uint8_t *validity, size_t first, size_t count)
{
    put_nulls(out, validity, first, count);
    srv_put_stop(out);
    srv_put_stop(out);
}

static void put_column(srv_buffer *out, const srv_column_type *type,
                       const struct ArrowArray *column, size_t first, size_t count)
{
    size_t width = srv_type_width(type->wire);
    const uint8_t *validity = column->buffers[0];
    const int32_t *offsets = column->buffers[1];
    void (*put_bytes)(srv_buffer *, const void *, size_t) =
        type->id == BINARY_TYPE ? srv_put_string : srv_put_utf8;
    begin_column(out, type, count);
    first += (size_t)column->offset;
    for (size_t row = first; row < first + count; row++) {
        if (validity && !bit_at(validity, row))
            srv_put_integer(out, 0, width ?: 4);
        else if (width)
            srv_put_integer(out, bits_at(type, column->buffers[1], row), width);
        else
            put_bytes(out, (const char *)column->buffers[2] + offsets[row],
                      (size_t)(offsets[row + 1] - offsets[row]));
    }
    end_column(out, validity, first, count);
}

static void begin_row_set(srv_buffer *out, int64_t first_row, size_t width)
{
    srv_put_number(out, 1, SRV_I64, first_row);
    srv_put_list(out, 2, SRV_STRUCT, 0);
    srv_put_list(out, 3, SRV_STRUCT, width);
}

static size_t column_at(const srv_operation *operation, size_t position)
{
    return operation->order ? operation->order[position] : position;
}

static int64_t page_size(const srv_operation *operation, int64_t count)
{
    int64_t size = 0;
    for (size_t i = 0; i < operation->width; i++) {
        size_t at = column_at(operation, i);
        const struct ArrowArray *column = operation->batch.children[at];
        size += count * (int64_t)sizeof(int64_t);
        if (operation->column_types[at]->wire == SRV_STRING) {
            const int32_t *offsets = column->buffers[1];
            int64_t first = column->offset + operation->batch.offset + operation->batch_at;
            size += offsets[first + count] - offsets[first];
        }
    }
    return size;
}

int64_t srv_rows_fitting(const srv_operation *operation, int64_t most_rows)
{
    int64_t count = operation->batch.length - operation->batch_at;
    count = count < most_rows ? count : most_rows;
    while (count > 1 && page_size(operation, count) > LARGEST_PAGE)
        count /= 2;
    return count;
}

void srv_rows_put(srv_buffer *out, const srv_operation *operation, size_t count)
{
    const struct ArrowArray *batch = &operation->batch;
    begin_row_set(out, operation->rows_sent, operation->width);
    for (size_t i = 0; i < operation->width; i++) {
        size_t at = column_at(operation, i);
        if (count) {
            put_column(out, operation->column_types[at], batch->children[at],
                       (size_t)(batch->offset + operation->batch_at), count);
        } else {
            begin_column(out, operation->column_types[at], 0);
            end_column(out, NULL, 0, 0);
        }
    }
    srv_put_stop(out);
}

void srv_rows_put_log(srv_buffer *out, srv_operation *operation)
{
    size_t count = operation->log.failed ? 0 : operation->log_count;
    begin_row_set(out, 0, 1);
    begin_column(out, &string_type, count);
    srv_put(out, operation->log.data, count ? operation->log.size : 0);
    end_column(out, NULL, 0, count);
    srv_put_stop(out);
    srv_buffer_release(&operation->log);
    operation->log_count = 0;
}
