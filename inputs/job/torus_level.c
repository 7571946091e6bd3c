#include "inputs/job/key_rows.h"
#include "inputs/job/levels.h"

enum { MAX_SIDE = 1024 };

const Field SLICES_FIELDS[] = {
    {KEY(Torus, dimensions), WHOLE(1, MAX_TORUS_DIMS), REQUIRED},
    {KEY(Torus, block_side), WHOLE(0, MAX_SIDE)},
    {KEY(Torus, max_chips), WHOLE(1, MAX_DEVICES)},
    {KEY(Torus, wrap_side), WHOLE(0, MAX_SIDE)},
    {"listed", FORM("shapes")},
    {0},
};

/* [4, 4, 8] or 4x4x8. Returns the number of sides. */
static int read_shape(Reader *reader, const Node *node, SliceShape *shape)
{
    const Node *list = split_items(reader, node, "xX");
    if (!list->first || node_count(list) > MAX_TORUS_DIMS) {
        node_fail(reader, node,
                  "is not a slice's shape; expected up to %d sides, such as [4, 4, 8]",
                  MAX_TORUS_DIMS);
    }
    *shape = (SliceShape){{1, 1, 1}};
    int count = 0;
    for (const Node *side = list->first; side; side = side->next) {
        shape->side[count++] = read_whole(reader, side, UNIT_NONE, 1, MAX_SIDE);
    }
    if (slice_chips(*shape) > MAX_DEVICES) {
        node_fail(reader, node, "is too large; expected at most %d chips", MAX_DEVICES);
    }
    return count;
}

static void read_sides(Reader *reader, const Node *node, const Torus *torus, SliceShape *shape)
{
    int sides = read_shape(reader, node, shape);
    for (int d = torus->dimensions; d < sides; d++) {
        if (shape->side[d] > 1) {
            node_clash(reader, node, "has %d sides; expected %d", sides, torus->dimensions);
        }
    }
}

static void read_slices(Reader *reader, const Node *map, Torus *torus)
{
    read_fields(reader, map, SLICES_FIELDS, torus);
    const Node *listed = node_get(map, "listed");
    for (const Node *item = listed ? first_item(listed) : NULL; item;
         item = next_item(listed, item)) {
        if (torus->listed_count == MAX_LISTED_SHAPES) {
            node_fail(reader, listed, "is too long; expected at most %d shapes", MAX_LISTED_SHAPES);
        }
        read_sides(reader, item, torus, &torus->listed[torus->listed_count++]);
    }
    if (torus->block_side == 0) {
        require_key(reader, map, "listed", "the shapes that can be had, or a block_side");
    } else if (torus->max_chips == 0) {
        torus->max_chips = MAX_DEVICES;
    }
}

static const char *offered_slices(Reader *reader, const Torus *torus)
{
    const char *text = "";
    for (int i = 0; i < torus->listed_count; i++) {
        const int *side = torus->listed[i].side;
        text = reader_format(reader, "%s%s%dx%d%s", text, i ? ", " : "", side[0], side[1],
                             torus->dimensions == 3 ? reader_format(reader, "x%d", side[2]) : "");
    }
    if (torus->block_side) {
        text = reader_format(reader, "%s%sup to %d chips with every side a multiple of %d", text,
                             *text ? ", or " : "", torus->max_chips, torus->block_side);
    }
    return text;
}

/* Without `slices`, any box can be had, and all of it wraps. */
void read_torus(Reader *reader, const Node *map, Level *level, Torus *torus)
{
    const Node *shape = node_get(map, "shape");
    const Node *size = node_get(map, "size");
    shape = shape && !shape->overruled ? shape : NULL;
    if (node_get(map, "slices")) {
        read_slices(reader, node_get(map, "slices"), torus);
    } else {
        SliceShape unused;
        int dimensions = shape ? read_shape(reader, shape, &unused) : MAX_TORUS_DIMS;
        *torus = (Torus){.dimensions = dimensions, .block_side = 1, .max_chips = MAX_DEVICES};
    }
    if (shape) {
        read_sides(reader, shape, torus, &torus->shape);
        if (size && !size->overruled && level->size != slice_chips(torus->shape)) {
            node_clash(reader, size, "%d is not the shape's size; expected %d", level->size,
                       slice_chips(torus->shape));
        }
        level->size = slice_chips(torus->shape);
    }
    SliceShape any;
    if (shape ? !torus_offers(torus, torus->shape)
              : size && torus_shapes(torus, level->size, &any, 1) == 0) {
        node_clash(reader, shape ? shape : size, "no such slice can be had; expected %s",
                   offered_slices(reader, torus));
    }
}
