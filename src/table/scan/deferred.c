#include "table/scan/deferred.h"

typedef struct {
    lc_morsel base;
    lc_open_fn *open;
    const void *shared;
    void *own;
    lc_source *source;
    lc_morsel *part;
} deferred;

static void deferred_destroy(void *object)
{
    deferred *self = object;
    lc_drop(self->part);
    lc_drop(self->source);
    lc_drop(self->own);
    lc_drop(self->shared);
}

static lc_status deferred_read(lc_ctx *cx, lc_morsel *base, lc_batch *out)
{
    deferred *self = (deferred *)base;
    if (!self->source)
        TRY(self->open(cx, self->shared, self->own, &self->source));
    for (;;) {
        if (!self->part)
            TRY(self->source->next(cx, self->source, &self->part));
        if (!self->part)
            return LC_OK;
        TRY(self->part->read(cx, self->part, out));
        if (out->rows > 0)
            return LC_OK;
        lc_drop(LC_MOVE(&self->part));
    }
}

lc_status lc_morsel_deferred(lc_ctx *cx, lc_open_fn *open, const void *shared, void *own,
                             lc_morsel **out)
{
    deferred *self;
    TRY(LC_ALLOC_OBJECT(cx, deferred_destroy, &self));
    *self = (deferred){{deferred_read}, open, lc_retain(shared), lc_retain(own)};
    *out = &self->base;
    return LC_OK;
}
