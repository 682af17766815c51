/* function.c: looks names up in the function table. */
#include <stdlib.h>

#include "expr/functions/families.h"

#define LIST_FAMILY(name) lc_##name##_functions,
static const lc_function *const families[] = {LC_FUNCTION_FAMILIES(LIST_FAMILY)};

/* The built-in functions of Spark 4, so that a call of one that we lack is not taken for a typo. */
static const char *const spark_functions[] = {
    "abs acos acosh add_months aes_decrypt aes_encrypt aggregate any any_value",
    "approx_top_k approx_top_k_accumulate approx_top_k_combine approx_top_k_estimate",
    "from_avro from_protobuf schema_of_avro to_avro to_protobuf",
    "approx_count_distinct approx_percentile array array_agg array_append array_compact",
    "array_contains array_distinct array_except array_insert array_intersect array_join array_max",
    "array_min array_position array_prepend array_remove array_repeat array_size array_sort",
    "array_union arrays_overlap arrays_zip ascii asin asinh assert_true atan atan2 atanh avg",
    "base64 bigint bin bit_and bit_count bit_get bit_length bit_or bit_xor bitmap_and_agg",
    "bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg",
    "bool_and bool_or boolean bround btrim cardinality cast cbrt ceil ceiling char char_length",
    "character_length chr coalesce collate collation collect_list collect_set concat concat_ws",
    "contains conv convert_timezone corr cos cosh cot count count_if count_min_sketch covar_pop",
    "covar_samp crc32 csc cume_dist curdate current_catalog current_database current_date",
    "current_schema current_time current_timestamp current_timezone current_user date date_add",
    "date_diff date_format date_from_unix_date date_part date_sub date_trunc dateadd datediff",
    "datepart day dayname dayofmonth dayofweek dayofyear decimal decode degrees dense_rank double",
    "e element_at elt encode endswith equal_null every exists exp explode explode_outer expm1",
    "extract factorial filter find_in_set first first_value flatten float floor forall",
    "format_number format_string from_csv from_json from_unixtime from_utc_timestamp from_xml get",
    "get_json_object getbit greatest grouping grouping_id hash hex histogram_numeric",
    "hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg hour hypot if ifnull ilike",
    "initcap inline inline_outer input_file_block_length input_file_block_start",
    "instr int is_valid_utf8 is_variant_null isnan isnotnull isnull java_method json_array_length",
    "json_object_keys json_tuple kll_merge_agg_bigint kll_merge_agg_double kll_merge_agg_float",
    "kll_sketch_agg_bigint kll_sketch_agg_double kll_sketch_agg_float kll_sketch_get_n_bigint",
    "kll_sketch_get_n_double kll_sketch_get_n_float kll_sketch_get_quantile_bigint",
    "kll_sketch_get_quantile_double kll_sketch_get_quantile_float kll_sketch_get_rank_bigint",
    "kll_sketch_get_rank_double kll_sketch_get_rank_float kll_sketch_merge_bigint",
    "kll_sketch_merge_double kll_sketch_merge_float kll_sketch_to_string_bigint",
    "kll_sketch_to_string_double kll_sketch_to_string_float kurtosis lag last last_day last_value",
    "lcase lead least left len length levenshtein like listagg listagg_distinct ln localtimestamp",
    "locate log log10 log1p log2 lower lpad ltrim luhn_check make_date make_dt_interval",
    "make_interval",
    "make_time make_timestamp make_timestamp_ltz make_timestamp_ntz make_valid_utf8",
    "make_ym_interval map map_concat map_contains_key map_entries map_filter map_from_arrays",
    "map_from_entries map_keys map_values map_zip_with mask max max_by md5 mean median min min_by",
    "minute mod mode monotonically_increasing_id month monthname months_between named_struct",
    "nanvl negative next_day now nth_value ntile nullif nullifzero nvl nvl2 octet_length overlay",
    "parse_json parse_url percent_rank percentile percentile_approx percentile_cont",
    "percentile_disc pi pmod posexplode posexplode_outer position positive pow power printf",
    "quarter quote radians raise_error rand randn random randstr range rank reduce reflect regexp",
    "regexp_count regexp_extract regexp_extract_all regexp_instr regexp_like regexp_replace",
    "regexp_substr regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx",
    "regr_sxy regr_syy repeat replace reverse right rint rlike round row_number rpad rtrim",
    "schema_of_csv schema_of_json schema_of_variant schema_of_variant_agg schema_of_xml sec",
    "second sentences sequence session_user session_window sha sha1 sha2 shiftleft shiftright",
    "shiftrightunsigned shuffle sign signum sin sinh size skewness slice some sort_array soundex",
    "space spark_partition_id split split_part sqrt st_asbinary st_geogfromwkb st_geomfromwkb",
    "st_setsrid st_srid stack startswith std stddev stddev_pop stddev_samp str_to_map string",
    "string_agg string_agg_distinct struct substr substring substring_index sum tan tanh",
    "theta_difference theta_intersection theta_intersection_agg theta_sketch_agg",
    "theta_sketch_estimate theta_union theta_union_agg time time_diff time_trunc timestamp",
    "timestamp_add timestamp_diff timestamp_micros timestamp_millis timestamp_seconds to_binary",
    "to_char to_csv to_date to_json to_number to_time to_timestamp to_timestamp_ltz",
    "to_timestamp_ntz to_unix_timestamp to_utc_timestamp to_varchar to_variant_object to_xml",
    "transform transform_keys transform_values translate trim trunc try_add try_aes_decrypt",
    "try_avg try_divide try_element_at try_make_interval try_make_timestamp",
    "try_make_timestamp_ltz try_make_timestamp_ntz try_mod try_multiply try_parse_json",
    "try_parse_url try_reflect try_subtract try_sum try_to_binary try_to_date try_to_number",
    "try_to_time try_to_timestamp try_url_decode try_validate_utf8 try_variant_get typeof ucase",
    "unbase64 unhex uniform unix_date unix_micros unix_millis unix_seconds unix_timestamp upper",
    "url_decode url_encode user uuid validate_utf8 var_pop var_samp variance variant_explode",
    "variant_get version weekday weekofyear width_bucket window window_time xpath xpath_boolean",
    "xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string xxhash64",
    "year zeroifnull zip_with",
};

int lc_keeps_first_order(const lc_expr *call)
{
    (void)call;
    return 0;
}

const lc_function *lc_function_next(lc_function_cursor *cursor)
{
    for (; cursor->family < LC_COUNT(families); cursor->family++, cursor->row = 0)
        if (families[cursor->family][cursor->row].name)
            return &families[cursor->family][cursor->row++];
    return NULL;
}

bool lc_function_is_named(const lc_function *function, const char *name)
{
    return (function->name[0] == lc_ascii_lower(name[0]) &&
            lc_is_among_words(lc_str_of(name), function->name)) ||
           lc_is_among_words(lc_str_of(name), function->aliases);
}

const lc_function *lc_function_find(const char *name)
{
    lc_function_cursor cursor = {0};
    const lc_function *function;
    while ((function = lc_function_next(&cursor)) && !lc_function_is_named(function, name))
        continue;
    return function;
}

lc_status lc_function_names(lc_ctx *cx, lc_arena *arena, lc_names *names)
{
    lc_function_cursor cursor = {0};
    for (const lc_function *function; (function = lc_function_next(&cursor));) {
        const char *aliases = function->aliases, *name;
        for (lc_str word = lc_str_of(function->name); word.size; word = lc_take_word(&aliases)) {
            TRY(lc_arena_text(cx, arena, word, &name));
            if (lc_function_find(name) == function && strcmp(name, "[]") != 0)
                TRY(LC_ARENA_PUSH(cx, arena, names, name));
        }
    }
    qsort(names->items, names->count, sizeof *names->items, lc_compare_texts);
    return LC_OK;
}

lc_status lc_unknown_function(lc_ctx *cx, const char *name)
{
    for (size_t i = 0; i < LC_COUNT(spark_functions); i++)
        if (lc_is_among_words(lc_str_of(name), spark_functions[i]))
            return LC_FAIL(cx, UNSUPPORTED_FEATURE, "Spark's function %s is not supported here",
                           name);
    SCOPED(lc_arena) arena = {0};
    lc_names names = {0};
    lc_suggestion suggestion = {.wanted = name};
    TRY(lc_function_names(cx, &arena, &names));
    for (size_t i = 0; i < names.count; i++)
        lc_suggest(&suggestion, names.items[i]);
    lc_status status = LC_FAIL(cx, UNRESOLVED_ROUTINE, "there is no function `%s`", name);
    return suggestion.best ? lc_hint(cx, status, "Did you mean `%s`?", suggestion.best)
                           : lc_hint(cx, status, "SHOW FUNCTIONS lists them all.");
}

lc_status lc_refuse_argument(lc_ctx *cx, const char *function, size_t index,
                             const lc_expr *argument, const char *wanted)
{
    return LC_FAIL(cx, DATATYPE_MISMATCH_UNEXPECTED_INPUT_TYPE,
                   "argument %zu of %s must be %s, but %s is %s", index + 1, function, wanted,
                   lc_expr_label(cx, argument).text, lc_type_name(cx, argument->type).text);
}

lc_status lc_refuse_argument_count(lc_ctx *cx, const char *function, size_t count,
                                   const char *usage)
{
    return lc_hint(cx,
                   LC_FAIL(cx, WRONG_NUM_ARGS_WITHOUT_SUGGESTION, "%s does not take %zu argument%s",
                           function, count, count == 1 ? "" : "s"),
                   "%s", usage);
}
