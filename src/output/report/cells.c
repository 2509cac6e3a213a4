#include "output/report/cells.h"

#include "base/slices.h"
#include "output/text/style.h"

#define ID_WIDTH 7
#define USUAL_CELL_SIZE 24

size_t cell_indent(const struct key *key, struct span text)
{
    const uint8_t *colon =
        key->flags & KEY_NUMBERED ? memchr(text.bytes, ':', MINIMUM(text.size, ID_WIDTH)) : NULL;
    return colon ? ID_WIDTH - (size_t)(colon - text.bytes) : 0;
}

struct cell_maker {
    struct cells *cells;
    const struct labelling *how;
    const struct key *key;
    const struct ranking *ranking;
    const bool *is_wanted;
};

static struct error *fill_text(const struct cell_maker *maker, struct slice slice,
                               struct buffer *text)
{
    TRY_ALLOC(buffer_reserve(text, (slice.end - slice.first) * USUAL_CELL_SIZE));
    for (size_t rank = slice.first; rank < slice.end; rank++) {
        uint32_t item = maker->ranking->examples.items[rank];
        size_t start = text->size;
        if (!maker->is_wanted || maker->is_wanted[rank])
            maker->key->show(maker->how, item, text);
        TRY(buffer_check(text));
        size_t indent =
            cell_indent(maker->key, (struct span){text->bytes + start, text->size - start});
        if (indent) {
            text->size = start;
            buffer_fill(text, ' ', indent);
            maker->key->show(maker->how, item, text);
        }
        TRY_ALLOC(!text->failed && text->size <= UINT32_MAX);
        size_t columns = text_columns((struct span){text->bytes + start, text->size - start});
        maker->cells->by_rank.items[rank] = (struct cell){(uint32_t)text->size, (uint32_t)columns};
    }
    return NULL;
}

// Apart from the list of texts, whose neighbours other threads are filling.
static struct error *make_text(struct cell_maker *maker, struct slice slice)
{
    struct buffer text = {0};
    struct error *error = fill_text(maker, slice, &text);
    maker->cells->texts.items[slice.number] = text;
    return error;
}
DEFINE_IN_SLICES(make_text, struct cell_maker, CELLS_IN_A_TEXT)

struct error *cells_make(struct cells *cells, const struct labelling *how, const struct key *key,
                         const struct ranking *ranking, const bool *is_wanted)
{
    size_t count = ranking->examples.count;
    TRY_ALLOC(vector_resize_unset(&cells->by_rank, count) &&
              vector_resize(&cells->texts, count_slices(count, CELLS_IN_A_TEXT)));
    return make_text_in_slices(how->profile->pool, count,
                               &(struct cell_maker){cells, how, key, ranking, is_wanted});
}

void cells_free(struct cells *cells)
{
    VECTOR_FOR_EACH(text, &cells->texts)
        buffer_free(text);
    vector_free(&cells->texts);
    vector_free(&cells->by_rank);
}
