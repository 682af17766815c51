/* columns.c: gathers the columns. */
#include "text/columns.h"

enum { MOST_NAMES_SHOWN = 30 };

lc_status lc_column_make(lc_ctx *cx, lc_arena *arena, lc_text_column *parent, lc_field field,
                         lc_text_column **out)
{
    TRY(LC_NEW(cx, arena, 1, out));
    **out = (lc_text_column){field, field.type, lc_name_hash(field.name), parent};
    return LC_OK;
}

static lc_status add_given_parts(lc_ctx *cx, lc_arena *arena, lc_text_column *column)
{
    const lc_type *type = column->given;
    for (size_t i = 0; i < type->field_count && type->kind != LC_VARIANT; i++) {
        lc_text_column *part;
        TRY(lc_column_make(cx, arena, column, type->fields[i], &part));
        TRY(add_given_parts(cx, arena, part));
        if (type->kind == LC_STRUCT) {
            TRY(LC_ARENA_PUSH(cx, arena, &column->fields, part));
        } else if (type->kind == LC_MAP && i == 0) {
            column->key = part;
            part->field.required = true;
        } else {
            column->element = part;
        }
    }
    return LC_OK;
}

/* Looks from the number `likely` on, because files tend to have their columns in one order. */
static ptrdiff_t find_field(const lc_text_column *parent, const char *name, size_t likely)
{
    uint64_t hash = lc_name_hash(name);
    for (size_t i = 0, count = parent->fields.count; i < count; i++) {
        size_t number = likely + i < count ? likely + i : (likely + i) % count;
        const lc_text_column *column = parent->fields.items[number];
        if (column->hash == hash && lc_name_equal(column->field.name, name))
            return (ptrdiff_t)number;
    }
    return -1;
}

static lc_status add_inferred(lc_ctx *cx, lc_arena *arena, lc_text_place place,
                              lc_text_column *parent, const char *name, lc_text_column **out)
{
    if (++place.file->plan->column_count > LC_MAX_TEXT_COLUMNS) {
        lc_status status =
            LC_FAIL(cx, LIMIT_EXCEEDED, "there are more than %d columns", LC_MAX_TEXT_COLUMNS);
        lc_hint(cx, status, "Where keys are data, give a schema with a MAP for their object.");
        return lc_fail_at(cx, place, status);
    }
    lc_field field = {0};
    TRY(lc_arena_copy(cx, arena, name, &field.name));
    TRY(lc_column_make(cx, arena, parent, field, out));
    (*out)->first = place;
    return LC_OK;
}

/* ---- CSV headers ---- */

static lc_status check_distinct(lc_ctx *cx, const lc_text_file *file)
{
    SCOPED(lc_map) hashes = {0};
    for (size_t i = 0; i < file->names.count; i++) {
        const char *name = file->names.items[i];
        uint64_t hash = lc_name_hash(name);
        bool added;
        TRY(lc_map_add(cx, &hashes, (lc_str){(const char *)&hash, sizeof hash}, NULL, &added));
        for (size_t j = 0; !added && j < i; j++)
            if (lc_name_equal(file->names.items[j], name))
                return lc_fail_at(cx, (lc_text_place){file, file->header_offset},
                                  lc_hint(cx,
                                          LC_FAIL(cx, MALFORMED_CSV_RECORD,
                                                  "columns %zu and %zu are both named \"%s\"",
                                                  j + 1, i + 1, name),
                                          "Rename one, or set the option header=false if this line "
                                          "is not a header."));
    }
    return LC_OK;
}

static lc_status match_header(lc_ctx *cx, lc_arena *arena, lc_text_plan *plan, lc_text_file *file)
{
    lc_text_column *root = &plan->root;
    lc_text_place header = {file, file->header_offset};
    TRY(check_distinct(cx, file));
    TRY(LC_NEW(cx, &file->arena, file->names.count, &file->columns));
    bool any = false;
    for (size_t i = 0; i < file->names.count; i++) {
        ptrdiff_t number = find_field(root, file->names.items[i], i);
        if (number < 0 && plan->extras != LC_EXTRAS_IGNORED) {
            lc_text_column *column;
            number = (ptrdiff_t)root->fields.count;
            TRY(add_inferred(cx, arena, header, root, file->names.items[i], &column));
            TRY(LC_ARENA_PUSH(cx, arena, &root->fields, column));
        }
        file->columns[i] = number;
        if (number >= 0)
            any = root->fields.items[number]->seen = true;
    }
    if (any)
        return LC_OK;
    lc_status status =
        LC_FAIL(cx, FILE_COLUMNS_MISMATCH,
                "the header, which starts with \"%s\", names no column of the schema",
                file->names.items[0]);
    return lc_fail_at(cx, header,
                      lc_hint(cx, status, "Set the option header=false if there is no header."));
}

lc_status lc_columns_begin(lc_ctx *cx, lc_arena *arena, lc_str findings, lc_text_plan *plan)
{
    plan->root.given = plan->schema;
    if (plan->schema)
        TRY(add_given_parts(cx, arena, &plan->root));
    if (findings.size)
        TRY(lc_columns_unpack(cx, arena, findings, plan));
    for (size_t i = 0; plan->rescues && i < plan->root.fields.count; i++)
        plan->root.fields.items[i]->seen = true;
    for (size_t i = 0; i < plan->file_count; i++)
        if (plan->files[i].names.count)
            TRY(match_header(cx, arena, plan, &plan->files[i]));
    return LC_OK;
}

/* ---- Surveys ---- */

static lc_status keep_example(lc_ctx *cx, lc_arena *arena, const lc_text_records *records,
                              const lc_cell *cell, lc_text_example *example)
{
    if (example->value || !cell->data)
        return LC_OK;
    example->place = lc_text_records_place(records, cell->data);
    return lc_arena_copy(cx, arena, lc_text_label(lc_cell_text(cell)).text, &example->value);
}

static lc_status merge_node(lc_ctx *cx, lc_arena *arena, const lc_text_records *records,
                            const lc_text_node *node, lc_text_column *column)
{
    column->seen |= node->seen;
    lc_evidence_merge(&column->evidence, &node->evidence);
    TRY(keep_example(cx, arena, records, &node->witnesses.stray, &column->stray));
    TRY(keep_example(cx, arena, records, &node->witnesses.doubtful, &column->doubtful));
    for (size_t i = 0; i < node->fields.count; i++) {
        const lc_text_node *field = node->fields.items[i];
        if (!field)
            continue;
        ptrdiff_t number = field->column ? (ptrdiff_t)i : find_field(column, field->name, i);
        lc_text_column *part = number < 0 ? NULL : column->fields.items[number];
        if (!part) {
            /* Only a refusal names the line, and counting lines for every key would be slow. */
            lc_text_place place = lc_text_chunk_place(
                &records->chunk,
                records->plan->extras == LC_EXTRAS_REFUSED ? field->first_offset : 0);
            TRY(add_inferred(cx, arena, place, column, field->name, &part));
            TRY(LC_ARENA_PUSH(cx, arena, &column->fields, part));
        }
        TRY(merge_node(cx, arena, records, field, part));
    }
    if (node->key)
        TRY(merge_node(cx, arena, records, node->key, column->key));
    if (node->element && !column->element)
        TRY(add_inferred(cx, arena, column->first, column, "element", &column->element));
    return node->element ? merge_node(cx, arena, records, node->element, column->element) : LC_OK;
}

lc_status lc_columns_merge(lc_ctx *cx, lc_arena *arena, const lc_text_records *records)
{
    return merge_node(cx, arena, records, records->root, &records->plan->root);
}

/* ---- Columns that are not allowed ---- */

typedef struct {
    lc_bytes text;
    size_t count;
    const lc_text_column *first;
} name_list;

static void name_list_release(name_list *list)
{
    lc_bytes_release(&list->text);
}

static void list_column(name_list *list, const lc_text_column *column)
{
    if (list->count++ == 0)
        list->first = column;
    if (list->count <= MOST_NAMES_SHOWN)
        lc_bytes_printf(&list->text, "%s\"%s\"", list->count > 1 ? ", " : "",
                        lc_column_path(column).text);
    else if (list->count == MOST_NAMES_SHOWN + 1)
        lc_bytes_add_text(&list->text, " and more");
}

static void list_extras(name_list *list, const lc_text_column *column)
{
    if (!column->given) {
        list_column(list, column);
        return;
    }
    for (size_t i = 0; i < column->fields.count; i++)
        list_extras(list, column->fields.items[i]);
    if (column->element)
        list_extras(list, column->element);
}

lc_status lc_columns_check(lc_ctx *cx, const lc_text_plan *plan)
{
    if (plan->extras != LC_EXTRAS_REFUSED)
        return LC_OK;
    SCOPED(name_list) extras = {lc_bytes_make(cx)};
    SCOPED(name_list) missing = {lc_bytes_make(cx)};
    list_extras(&extras, &plan->root);
    if (extras.count == 0)
        return LC_OK;
    for (size_t i = 0; i < plan->schema->field_count; i++)
        if (!plan->root.fields.items[i]->seen)
            list_column(&missing, plan->root.fields.items[i]);
    lc_str extra_names, missing_names;
    TRY(lc_bytes_view(cx, &extras.text, &extra_names));
    TRY(lc_bytes_view(cx, &missing.text, &missing_names));
    const char *owner = plan->schema_is_table ? "table" : "schema";
    lc_status status = LC_FAIL(cx, FILE_COLUMNS_MISMATCH, "the %s has no column%s %s", owner,
                               extras.count > 1 ? "s" : "", extra_names.data);
    if (missing.count)
        lc_detail(cx, status, "In the %s but not in the file: %s.", owner, missing_names.data);
    bool headless = missing.count == plan->schema->field_count && plan->files[0].names.count;
    const char *hint = plan->extra_hint ? plan->extra_hint : "";
    /* Adding the column would be the wrong cure for either of these. */
    const char *cause =
        headless ? "If the file has no header, set the option header=false."
        : missing.count && plan->schema_is_table
            ? "If a column was renamed, rename it in the file too, or give it its "
              "new name with AS in INSERT INTO … BY NAME SELECT … FROM read_files(…)."
            : "";
    lc_hint(cx, status, "%s%s%s", cause, *hint && *cause ? " " : "", hint);
    return lc_fail_at(cx, extras.first->first, status);
}
