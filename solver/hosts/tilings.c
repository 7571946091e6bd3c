/* The slots form a matrix: a row is a run of consecutive ranks, such as a pipeline stage, and a
 * column has the same position in each row. A tiling lists the slots so that those that should
 * share a switch are consecutive, and assign_slots() maps that list to the leaves. The cost model
 * picks among the tilings. */
#include "solver/hosts/search.h"

#include "costmodel/integers.h"

#include <math.h>

/* This many of the screened tilings also go to the integer programs. */
enum { PROMISING_TILINGS = 4, MAX_LENGTHS = 2 * GROUP_COUNT + 2 };

/* Rows have `row` slots. Takes `height` rows at a time, in tiles of `width` columns. */
typedef struct {
    int row;
    int height;
    int width;
} Tiling;

typedef struct {
    Tiling tiling;
    Score score;
} Trial;

typedef struct {
    HostOrderSearch *search;
    int slots;
    int lengths[MAX_LENGTHS]; /* in hosts, of the runs of ranks that groups fill or step over */
    int length_count;
    Trial promising[PROMISING_TILINGS]; /* best first */
    int promising_count;
} Tiler;

static void add_length(Tiler *tiler, int length)
{
    bool known = length < 1 || tiler->slots % length != 0;
    for (int i = 0; i < tiler->length_count; i++) {
        known |= tiler->lengths[i] == length;
    }
    if (!known) {
        tiler->lengths[tiler->length_count++] = length;
    }
}

static void find_lengths(Tiler *tiler)
{
    add_length(tiler, 1);
    add_length(tiler, tiler->slots);
    for (Group group = 0; group < GROUP_COUNT; group++) {
        const Route *route = &tiler->search->layout.routes[group];
        if (route->visit_count > 1 && !route->visits[0].last) {
            const Visit *last = route->visits;
            while (!last->last) {
                last++;
            }
            int stride = route->visits[1].slot;
            add_length(tiler, stride);
            add_length(tiler, last->slot + stride);
        }
    }
}

static Score try_assignment(const Tiler *tiler, Tiling tiling, SlotRequest request)
{
    HostOrderSearch *search = tiler->search;
    const HostTree *tree = search->tree;
    bool two_variants = tree->host_count > tiler->slots &&
                        tree->level_count > tree->first_level + 2 &&
                        tree->domain_count[tree->first_level + 1] > 1;
    Score best = {INFINITY, INFINITY};
    for (int variant = 0; variant <= two_variants; variant++) {
        request.largest_leaves = variant;
        const int *leaves = assign_slots(search, request);
        if (!leaves) {
            break;
        }
        int tile = tiling.width * tiling.height;
        int band = tiling.row * tiling.height;
        for (int position = 0; position < tiler->slots; position++) {
            int row = position / band * tiling.height + position % tile / tiling.width;
            int column = position % band / tile * tiling.width + position % tiling.width;
            search->trial[row * tiling.row + column] = leaves[position];
        }
        order_of_leaves(search, search->trial, search->trial);
        Score score = offer_order(search, search->trial);
        best = score_beats(score, best) ? score : best;
    }
    return best;
}

static void screen(Tiler *tiler, Tiling tiling)
{
    Trial trial = {tiling,
                   try_assignment(tiler, tiling, (SlotRequest){1, tiler->slots, false, false})};
    Score whole = try_assignment(
        tiler, tiling, (SlotRequest){tiling.width * tiling.height, tiler->slots, false, false});
    trial.score = score_beats(whole, trial.score) ? whole : trial.score;
    for (int i = 0; i < tiler->promising_count; i++) {
        if (score_beats(trial.score, tiler->promising[i].score)) {
            Trial worse = tiler->promising[i];
            tiler->promising[i] = trial;
            trial = worse;
        }
    }
    if (tiler->promising_count < PROMISING_TILINGS) {
        tiler->promising[tiler->promising_count++] = trial;
    }
}

/* Tries every tile with the switches filled in turn, which costs little. */
static void screen_tilings(Tiler *tiler, int row)
{
    int heights[MAX_DIVISORS];
    int widths[MAX_DIVISORS];
    int height_count = list_divisors(tiler->slots / row, heights);
    int width_count = list_divisors(row, widths);
    for (int h = 1; h < height_count; h++) {
        for (int w = 0; w < width_count - 1 && !host_search_out_of_time(tiler->search); w++) {
            screen(tiler, (Tiling){row, heights[h], widths[w]});
        }
    }
}

static void assign_by_programs(const Tiler *tiler, Tiling tiling)
{
    int tile = tiling.width * tiling.height;
    int band = tiling.row * tiling.height;
    const int cuts[][2] = {{tile, band}, {tiling.width, tile}, {1, band}, {1, tile}};
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        try_assignment(tiler, tiling, (SlotRequest){cuts[i][0], cuts[i][1], true, false});
    }
}

void try_tilings(HostOrderSearch *search, bool by_programs)
{
    Tiler tiler = {.search = search, .slots = search->layout.map.slots};
    find_lengths(&tiler);
    const Tiling plain = {tiler.slots, 1, tiler.slots};
    for (int u = 0; u < tiler.length_count; u++) {
        int unit = tiler.lengths[u];
        try_assignment(&tiler, plain, (SlotRequest){unit, tiler.slots, false, false});
        for (int g = 0; g < tiler.length_count && by_programs; g++) {
            if (tiler.lengths[g] > unit && tiler.lengths[g] % unit == 0) {
                try_assignment(&tiler, plain, (SlotRequest){unit, tiler.lengths[g], true, false});
            }
        }
    }
    for (int i = 0; i < tiler.length_count; i++) {
        int row = tiler.lengths[i];
        screen_tilings(&tiler, row);
        if (by_programs && row > 1 && row < tiler.slots) { /* whole columns */
            assign_by_programs(&tiler, (Tiling){row, tiler.slots / row, 1});
        }
    }
    for (int i = 0; i < tiler.promising_count && by_programs; i++) {
        assign_by_programs(&tiler, tiler.promising[i].tiling);
    }
}
