/* Megatron's four ways of assigning layers to chunks, and its two small languages for lists.
 * Source: NVIDIA/Megatron-LM d98e8a64 (arguments.py, pipeline_parallel_layer_layout.py). */
#include "inputs/launch/import.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SYMBOLS = MAX_LAYERS + 2 * MAX_CHUNKS };

/* Both languages repeat what stands before *N, and group with round brackets. */
typedef struct {
    Import *import;
    const char *name;
    const char *symbols; /* that stand for themselves */
    const char *fillers; /* that stand for nothing */
    const char *expected;
    const char *c;
    char text[MOST_SYMBOLS + 1];
    size_t length;
} Pattern;

static _Noreturn void refuse(const Pattern *pattern)
{
    option_fail(pattern->import, pattern->name, "cannot use '%.60s'; expected %s",
                option_text(pattern->import, pattern->name, ""), pattern->expected);
}

/* Repeats what follows `start` until it stands there `times` times. */
static void repeat(Pattern *pattern, size_t start, long times)
{
    size_t length = pattern->length - start;
    if (times > MOST_SYMBOLS || start + length * (size_t)times > MOST_SYMBOLS) {
        option_fail(pattern->import, pattern->name, "lists too much; expected at most %d layers",
                    MAX_LAYERS);
    }
    for (size_t i = 1; i < (size_t)times; i++) {
        memcpy(pattern->text + start + i * length, pattern->text + start, length);
    }
    pattern->length = start + length * (size_t)times;
}

static void expand(Pattern *pattern, char closing, int depth)
{
    size_t start = pattern->length;
    for (char c; (c = *pattern->c) != closing;) {
        pattern->c += c != '\0';
        if (!c || depth > MAX_NESTING || pattern->length == MOST_SYMBOLS) {
            refuse(pattern);
        }
        if (c == '(' || c == '[') {
            start = pattern->length;
            expand(pattern, c == '(' ? ')' : ']', depth + 1);
            pattern->c++;
        } else if (c == '*' && isdigit((unsigned char)pattern->c[strspn(pattern->c, " ")])) {
            char *end = NULL;
            repeat(pattern, start, strtol(pattern->c, &end, 10));
            pattern->c = end;
        } else if (strchr(pattern->symbols, c)) {
            start = pattern->length;
            pattern->text[pattern->length++] = c;
        } else if (!strchr(pattern->fillers, c)) {
            refuse(pattern);
        }
    }
}

static const char *expanded(Pattern *pattern)
{
    pattern->c = option_text(pattern->import, pattern->name, "");
    expand(pattern, '\0', 0);
    return reader_format(pattern->import->reader, "%.*s", (int)pattern->length, pattern->text);
}

const char *option_layer_list(Import *import, const char *name)
{
    return expanded(&(Pattern){import, name, "01", "+, '\"",
                               .expected = "a number, or a list such as [0]*3+[1]*58"});
}

static Split checked_chunks(Import *import, const char *name, const Split *split, int pp)
{
    if (split->count % pp != 0) {
        option_fail(import, name, "has %d chunks; expected a multiple of the %d pipeline ranks",
                    split->count, pp);
    }
    return *split;
}

/* Et*7|t*9|t*9|t*7L: the embedding, layers, prediction layers and the loss, chunk by chunk. */
static Split read_layout_string(Import *import, const char *name, int pp)
{
    const char *layout = expanded(&(Pattern){import, name, "EtmL|", ", '\"\\",
                                             .expected = "a layout such as Et*7|t*9|t*9|t*7L"});
    Split split = {.count = 1};
    for (; *layout; layout++) {
        if (*layout == '|' && ++split.count > MAX_CHUNKS) {
            option_fail(import, name, "has too many chunks; expected at most %d", MAX_CHUNKS);
        }
        split.layers[split.count - 1] = (short)(split.layers[split.count - 1] + (*layout == 't'));
    }
    return checked_chunks(import, name, &split, pp);
}

/* Bars part a hybrid's blocks, of which a layer of the job's model may have several. */
static Split read_pattern_chunks(Import *import, const char *name, int pp)
{
    const Model *model = &import->known.model;
    Split split = {.count = 1};
    int layer = 0;
    int left = 0; /* of the blocks of the layer that has begun */
    for (const char *c = option_text(import, name, ""); *c && *c != '/'; c++) {
        if (*c == '|' && ++split.count > MAX_CHUNKS) {
            option_fail(import, name, "has too many chunks; expected at most %d", MAX_CHUNKS);
        }
        if (*c != '|' && left == 0 && layer < model->layers) {
            left = __builtin_popcount(model->stack.specs[model->stack.spec_of[layer++]]);
            split.layers[split.count - 1]++;
        }
        left -= *c != '|' && left > 0;
    }
    return checked_chunks(import, name, &split, pp);
}

typedef struct {
    int pp;
    int chunks;
    int layers;
    int embedding; /* 1 if it takes a layer's place */
    int loss;
    int first; /* layers of the first rank; -1 if it has no count of its own */
    int last;
    const char *option; /* that makes it uneven */
} StageOptions;

static StageOptions read_stage_options(Import *import, int pp, int layers)
{
    StageOptions stages = {.pp = pp, .layers = layers};
    stages.embedding = option_on(import, "account_for_embedding_in_pipeline_split", false);
    stages.loss = option_on(import, "account_for_loss_in_pipeline_split", false);
    stages.first = option_whole(import, "decoder_first_pipeline_num_layers", 0, MAX_LAYERS, -1);
    stages.last = option_whole(import, "decoder_last_pipeline_num_layers", 0, MAX_LAYERS, -1);
    stages.option = stages.first >= 0  ? "decoder_first_pipeline_num_layers"
                    : stages.last >= 0 ? "decoder_last_pipeline_num_layers"
                    : stages.embedding ? "account_for_embedding_in_pipeline_split"
                    : stages.loss      ? "account_for_loss_in_pipeline_split"
                                       : "pipeline_model_parallel_size";
    return stages;
}

/* The middle ranks share what the first and the last leave, and each rank's chunks are equal. */
static Split split_layers(Import *import, const StageOptions *stages)
{
    int middle_ranks = stages->pp - (stages->first >= 0) - (stages->last >= 0);
    int rest = stages->layers + stages->embedding + stages->loss - int_max(0, stages->first) -
               int_max(0, stages->last);
    Split split = {.count = stages->pp * stages->chunks};
    int assigned = 0;
    for (int chunk = 0; chunk < split.count; chunk++) {
        int rank = chunk % stages->pp;
        int of_rank = rank == 0 && stages->first >= 0               ? stages->first
                      : rank == stages->pp - 1 && stages->last >= 0 ? stages->last
                                                                    : rest / middle_ranks;
        int layers = of_rank / stages->chunks - (chunk == 0 ? stages->embedding : 0) -
                     (chunk == split.count - 1 ? stages->loss : 0);
        split.layers[chunk] = (short)layers;
        assigned += layers >= 0 ? layers : 2 * MAX_LAYERS;
    }
    if (assigned != stages->layers) {
        remark(
            import, true,
            "Megatron cannot deal %d layers evenly to %d ranks of %d chunks each, and would stop. "
            "The job leaves the split to `eval`, and `export` writes it as a layout.",
            stages->layers, stages->pp, stages->chunks);
        split.count = 0;
    }
    return split;
}

/* Returns the option that gives the chunks. */
static const char *read_chunks(Import *import, StageOptions *stages)
{
    static const char per_chunk[] = "num_layers_per_virtual_pipeline_stage";
    const char *name = option_peek(import, "num_virtual_stages_per_pipeline_rank")
                           ? "num_virtual_stages_per_pipeline_rank"
                           : "virtual_pipeline_model_parallel_size";
    stages->chunks = option_whole(import, name, 1, MAX_CHUNKS, 1);
    int layers = option_whole(import, per_chunk, 1, MAX_LAYERS, 0);
    int slots = stages->layers + stages->embedding + stages->loss;
    if (layers > 0 && (stages->layers == 0 || slots % (stages->pp * layers) != 0)) {
        option_fail(import, per_chunk,
                    "%d does not divide the layers of a rank, %d over %d; expected a divisor%s",
                    layers, slots, stages->pp, stages->layers ? "" : ", and the model (--model)");
    }
    stages->chunks = layers > 0 ? slots / stages->pp / layers : stages->chunks;
    if (stages->pp * stages->chunks > MAX_CHUNKS) {
        option_fail(import, layers > 0 ? per_chunk : name,
                    "gives too many chunks; expected at most %d in all", MAX_CHUNKS);
    }
    return layers > 0 ? per_chunk : name;
}

void read_megatron_stages(Import *import, int pp)
{
    static const char layout[] = "pipeline_model_parallel_layout";
    if (pp == 1 || find_setting(import, "layout.stage_layers")) {
        return;
    }
    StageOptions stages = read_stage_options(import, pp, import->known.model.layers);
    const char *chunks_option = layout;
    Split split = {0};
    const char *pattern = megatron_pattern_option(import);
    if (pattern && stages.layers > 0 && strchr(option_text(import, pattern, ""), '|')) {
        split = read_pattern_chunks(import, pattern, pp);
        stages.chunks = split.count / pp;
        stages.option = chunks_option = pattern;
    } else if (option_find(import, layout)) {
        split = read_layout_string(import, layout, pp);
        stages.chunks = split.count / pp;
        stages.option = layout;
    } else {
        chunks_option = read_chunks(import, &stages);
        split = stages.layers > 0 ? split_layers(import, &stages) : split;
    }
    pin(import, "layout.schedule", NULL, stages.chunks > 1 ? "interleaved" : "1f1b");
    pin_whole(import, "layout.chunks", chunks_option, stages.chunks);
    if (split.count > 0) {
        pin_split(import, stages.option, &split);
    } else if (stages.layers == 0 && strcmp(stages.option, "pipeline_model_parallel_size") != 0) {
        note_missing(import, "the layers of each chunk, without the model", "--stage-layers");
    }
    if (stages.chunks > 1 && (option_on(import, "no_overlap_p2p_communication", false) ||
                              !option_on(import, "overlap_p2p_comm", true))) {
        pin_flag(import, "software.behaviour.pipeline_send_overlap", NULL, false);
    }
}
