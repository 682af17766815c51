/* variant.c: a byte for the size of the metadata, one for what to do, the metadata, the value. */
#include "fuzz.h"

#include "expr/bind.h"
#include "vector/variant.h"

/* Each takes a variant apart in its own way. */
static const char *const uses[] = {
    "schema_of_variant(v)",
    "try_variant_get(v, '$.a[1]')",
    "try_cast(v AS STRUCT<a: ARRAY<DECIMAL(10,2)>, b: MAP<STRING, VARIANT>>)",
    "struct(try_cast(v AS ARRAY<TIMESTAMP>), try_cast(v AS ARRAY<STRING>))",
    "struct(try_cast(v AS ARRAY<INT>), try_cast(v AS ARRAY<DATE>), try_cast(v AS ARRAY<FLOAT>))",
};

static void evaluate(trial *t, lc_str metadata, lc_str value, const char *use)
{
    static const lc_field column = {"v", LC_TYPE(LC_VARIANT)};
    static const lc_type schema = {LC_STRUCT, .field_count = 1, .fields = &column};
    SCOPED(lc_builder) rows = {0};
    SCOPED_BLOCK lc_vector *variants = NULL;
    SCOPED_BLOCK lc_vector *result = NULL;
    const lc_expr *expr;
    MUST(lc_builder_init(t->cx, &rows, column.type));
    MUST(lc_builder_add_text(t->cx, &rows.children[0], metadata));
    MUST(lc_builder_add_text(t->cx, &rows.children[1], value));
    MUST(lc_builder_end_row(t->cx, &rows));
    MUST(lc_builder_finish(t->cx, &rows, &variants));
    MUST(lc_bind_text(t->cx, &t->arena, NULL, &schema, use, &expr));
    WORKS(lc_expr_eval(t->cx, expr, &(lc_batch){1, 1, &variants}, &result));
}

static bool run(trial *t, lc_str input)
{
    SCOPED(lc_bytes) text = lc_bytes_make(t->cx);
    lc_str metadata = {input.data + 2, LC_MIN((uint8_t)input.data[0], input.size - 2)};
    lc_str value = after(input, 2 + metadata.size);
    size_t use = (uint8_t)input.data[1] % (2 * LC_COUNT(uses));
    bool is_valid = lc_variant_is_valid(metadata, value);
    lc_variant_to_json(&text, metadata, value, NULL);
    if (is_valid && !text.refused) {
        SCOPED(lc_json) json = lc_json_make(t->cx, (lc_str){text.data, text.size});
        CHECK((lc_json_skip(&json) && lc_json_finish(&json)) || json.out_of_memory);
    }
    lc_bytes_release(&text);
    if (use < LC_COUNT(uses))
        evaluate(t, metadata, value, uses[use]);
    return is_valid;
}

static void add_variant(trial *t, const lc_bytes *metadata, const lc_bytes *value)
{
    for (size_t use = 0; use <= LC_COUNT(uses); use++) {
        SCOPED(lc_bytes) rest = lc_bytes_make(t->cx);
        lc_bytes_add_char(&rest, (char)use);
        lc_bytes_add(&rest, metadata->data, metadata->size);
        lc_bytes_add(&rest, value->data, value->size);
        add_seed(t, (int)metadata->size, (lc_str){rest.data, rest.size});
    }
}

static void seed(trial *t)
{
    static const char *const texts[] = {
        "{\"a\":[1,2.5,\"3\"],\"b\":{\"c\":null,\"d\":[{}]}}",
        "[true,false,300,70000,5000000000,1e300,0.123456789012,12345678901234567890.5]",
        "[\"2024-01-31\"]",
        "\"a string that is too long for the short form, which ends at sixty-three bytes\"",
    };
    static const uint8_t sizes[] = {[LC_VARIANT_DATE] = 4, 8, 8, 4, 3, 3, 8, 8, 8, 16};
    for (size_t i = 0; i < LC_COUNT(texts); i++) {
        SCOPED(lc_bytes) metadata = lc_bytes_make(t->cx);
        SCOPED(lc_bytes) value = lc_bytes_make(t->cx);
        SCOPED(lc_json) json = lc_json_make(t->cx, lc_str_of(texts[i]));
        MUST(lc_variant_from_json(t->cx, &json, &metadata, &value));
        add_variant(t, &metadata, &value);
    }
    /* The kinds that JSON lacks. */
    SCOPED(lc_bytes) metadata = lc_bytes_make(t->cx);
    SCOPED(lc_bytes) value = lc_bytes_make(t->cx);
    lc_variant_entry entries[LC_COUNT(sizes)];
    size_t count = 0;
    for (lc_variant_kind kind = LC_VARIANT_DATE; kind <= LC_VARIANT_UUID; kind++) {
        entries[count++] = (lc_variant_entry){.offset = value.size};
        lc_variant_add(&value, kind, (lc_str){(char[16]){"abc"}, sizes[kind]});
    }
    lc_variant_enclose(&value, 0, LC_VARIANT_ARRAY, entries, count);
    lc_variant_add_names(&metadata, NULL, 0);
    add_variant(t, &metadata, &value);
}

const fuzz_target variant_target = {"variant", run, seed, SHAPE_BYTES, 2, 1024};
