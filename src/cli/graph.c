/* graph.c: draws a pipeline from left to right. Each box stands one column after its last input. */
#include <stdlib.h>
#include <string.h>

#include "cli/html.h"
#include "cli/pipeline.h"

enum {
    BOX_WIDTH = 176,
    BOX_HEIGHT = 58,
    STEP_X = 216,
    STEP_Y = 76,
    NAME_COLUMNS = 21,
    NOTE_COLUMNS = 26
};
enum { LEAST_WIDTH = 940 };

typedef struct {
    const char *name;
    size_t size;
    const char *const *row; /* NULL for a source outside the pipeline */
    const char *count;
    int column, line;
} box;

typedef struct {
    box *boxes;
    int *heights; /* of each column */
    size_t count;
    cli_text edges;
} drawing;

static box *place(drawing *self, box item)
{
    item.line = self->heights[item.column]++;
    self->boxes[self->count] = item;
    return &self->boxes[self->count++];
}

/* Takes the next name off a list with commas between. */
static const box *next_input(drawing *self, const char **reads)
{
    const char *name = *reads, *end = strstr(name, ", ");
    size_t size = end ? (size_t)(end - name) : strlen(name);
    *reads = end ? end + 2 : NULL;
    for (const box *known = self->boxes; known < self->boxes + self->count; known++)
        if (known->size == size && memcmp(known->name, name, size) == 0)
            return known;
    return place(self, (box){name, size});
}

static void add_table(drawing *self, const char *const *row, const char *count)
{
    box table = {row[CLI_PLAN_NAME], strlen(row[CLI_PLAN_NAME]), row, count};
    for (const char *reads = row[CLI_PLAN_READS]; reads;) {
        int column = next_input(self, &reads)->column + 1;
        table.column = column > table.column ? column : table.column;
    }
    const box *to = place(self, table);
    for (const char *reads = row[CLI_PLAN_READS]; reads;) {
        const box *from = next_input(self, &reads);
        int x0 = from->column * STEP_X + BOX_WIDTH, y0 = from->line * STEP_Y + BOX_HEIGHT / 2;
        int x1 = to->column * STEP_X, y1 = to->line * STEP_Y + BOX_HEIGHT / 2;
        int gap = STEP_X - BOX_WIDTH, lane = from->line * STEP_Y + (BOX_HEIGHT + STEP_Y) / 2;
        cli_text_format(&self->edges, "<path class=edge d='M%d %d", x0, y0);
        if (x1 - x0 > gap) { /* between the lines of boxes, past the columns on the way */
            cli_text_format(&self->edges, "C%d %d %d %d %d %dH%d", x0 + gap / 2, y0, x0 + gap / 2,
                            lane, x0 + gap, lane, x1 - gap);
            y0 = lane;
        }
        cli_text_format(&self->edges, "C%d %d %d %d %d %dm-5 -4l5 4l-5 4' />\n", x1 - gap / 2, y0,
                        x1 - gap / 2, y1, x1, y1);
    }
}

static void put_label(cli_text *page, const char *style, int y, const char *text, size_t size)
{
    CLI_TEXT label = {0};
    cli_text_put(&label, "");
    cli_text_escape_within(&label, text, size, strcmp(style, "name") ? NOTE_COLUMNS : NAME_COLUMNS);
    cli_text_format(page, "<text class=%s x=8 y=%d>", style, y);
    cli_html_text(page, label.size ? label.bytes : "");
    cli_text_put(page, "</text>");
}

static void put_box(cli_text *page, const box *item)
{
    CLI_TEXT text = {0};
    const char *const *row = item->row;
    const char *type = row ? row[CLI_PLAN_TYPE] : "source";
    cli_text_format(page, "<g transform='translate(%d %d)'>", item->column * STEP_X,
                    item->line * STEP_Y);
    cli_text_append(&text, item->name, item->size);
    cli_html_element(page, "title", text.bytes);
    cli_text_format(page, "<rect class=%s width=%d height=%d rx=6 />",
                    row && row[CLI_PLAN_STRATEGY] ? "table" : "other", BOX_WIDTH, BOX_HEIGHT);
    /* A source is function(subject), or a table. The end of a path says the most. */
    const char *name = item->name, *end = name + item->size;
    const char *open = row || end[-1] != ')' ? NULL : memchr(name, '(', item->size);
    put_label(page, "note", 34, open ? name : type, open ? (size_t)(open - name) : strlen(type));
    name = open ? open + 1 : name;
    end -= open != NULL;
    for (const char *at = name; end - name > NAME_COLUMNS && at + 1 < end; at++)
        name = *at == '/' ? at + 1 : name;
    put_label(page, "name", 18, name, (size_t)(end - name));
    if (item->count)
        put_label(page, "note", 50, item->count, strlen(item->count));
    cli_text_put(page, "</g>\n");
}

void cli_graph_draw(cli_text *page, const cli_sheet *plan, const char *const *rows)
{
    size_t most = plan->rows + 1;
    int width = LEAST_WIDTH, height = 0;
    for (size_t i = 0; i < plan->rows; i++)
        most += strlen(cli_sheet_row(plan, i)[CLI_PLAN_READS] ?: "");
    drawing self = {cli_allocate(most, sizeof(box)),
                    memset(cli_allocate(most, sizeof(int)), 0, most * sizeof(int))};
    for (size_t i = 0; i < plan->rows; i++)
        add_table(&self, cli_sheet_row(plan, i), rows[i]);
    for (const box *item = self.boxes; item < self.boxes + self.count; item++) {
        int right = item->column * STEP_X + BOX_WIDTH + 2, bottom = (item->line + 1) * STEP_Y;
        width = right > width ? right : width;
        height = bottom > height ? bottom : height;
    }
    cli_text_format(page, "<svg viewBox='-1 -1 %d %d' role=img aria-label=Graph>\n%s", width,
                    height, self.edges.size ? self.edges.bytes : "");
    for (size_t i = 0; i < self.count; i++)
        put_box(page, &self.boxes[i]);
    cli_text_put(page, "</svg>");
    cli_text_release(&self.edges);
    free(self.boxes);
    free(self.heights);
}
