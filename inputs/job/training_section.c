#include "inputs/job/run_keys.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"

#include <math.h>
#include <string.h>

#define TOKEN_ID_BYTES 4 /* a 32-bit integer */

static const Field TRAINING_FIELDS[] = {
    {"sequence", FIELD_WHOLE, offsetof(Training, sequence), UNIT_COUNT, 1, .most = MAX_SEQUENCE},
    {.key = "global_batch"},
    {.key = "precision"},
    {.key = "grad_precision"},
    {"optimizer", FIELD_NAME, offsetof(Training, optimizer), .names = OPTIMIZER_NAMES},
    {.key = "lora"},
    {"mean_document_tokens", FIELD_WHOLE, offsetof(Training, mean_document_tokens), UNIT_COUNT, 1,
     .most = MAX_SEQUENCE},
    {"total_tokens", FIELD_QUANTITY, offsetof(Training, total_tokens), UNIT_TOTAL, 1, .most = 1e21},
    {"input_per_token", FIELD_QUANTITY, offsetof(Training, input_bytes_per_token), UNIT_BYTES, 0,
     .most = 1e12},
    {.key = "checkpoint"},
    {0},
};

/* In sequences, perhaps with a fraction. */
static double read_sequences(Reader *reader, const Node *node, int sequence)
{
    double count = read_quantity(reader, node, UNIT_COUNT, 1, 1e18);
    const char *rest = "";
    parse_leading_quantity(node->text, UNIT_COUNT, &count, &rest);
    if (!*rest && strpbrk(node->text, "mM")) {
        node_fail(
            reader, node,
            "%.60s would be that many sequences; expected \"%.60s tokens\", or the number in full",
            node->text, node->text);
    }
    double sequences =
        *rest ? count / sequence : read_whole(reader, node, UNIT_COUNT, 1, MAX_BATCH);
    if (sequences > MAX_BATCH) {
        node_clash(reader, node, "%.60s is too large; expected at most %d sequences", node->text,
                   MAX_BATCH);
    }
    return sequences;
}

static Range read_batch(Reader *reader, const Node *node, int sequence)
{
    if (node->kind == NODE_MAP) {
        check_keys(reader, node, (const char *const[]){"min", "max", NULL});
        const Node *least = node_get(node, "min");
        Range range = {least ? (int)ceil(read_sequences(reader, least, sequence)) : 1,
                       (int)read_sequences(reader,
                                           require_key(reader, node, "max", "the largest batch"),
                                           sequence)};
        if (range.min > range.max) {
            node_clash(
                reader, node,
                "holds no whole number of sequences of %d tokens; expected min to be at most max",
                sequence);
        }
        return range;
    }
    double sequences = read_sequences(reader, node, sequence);
    if (sequences != floor(sequences)) {
        double below = fmax(1, floor(sequences));
        node_clash(reader, node,
                   "%.60s is %.2f sequences of %d; expected a whole number, such as %.0f (%.0f "
                   "tokens) or %.0f (%.0f tokens)",
                   node->text, sequences, sequence, below, below * sequence, below + 1,
                   (below + 1) * sequence);
    }
    return (Range){(int)sequences, (int)sequences};
}

/* Projections by their short names, by PEFT's, or in sets. */
static unsigned read_targets(Reader *reader, const Node *node)
{
    static const char *const names[] = {
        "q",         "k",      "v",      "o",          "gate",      "up",      "down",
        "q_proj",    "k_proj", "v_proj", "o_proj",     "gate_proj", "up_proj", "down_proj",
        "attention", "mlp",    "all",    "all-linear", NULL};
    enum {
        PROJECTIONS = TARGET_DOWN + 1,
        ALL = (1 << PROJECTIONS) - 1,
        ATTENTION = (1 << TARGET_GATE) - 1
    };
    static const unsigned sets[] = {ATTENTION, ALL & ~ATTENTION, ALL, ALL};
    unsigned targets = node ? 0 : ALL;
    for (const Node *item = node ? first_item(node) : NULL; item; item = next_item(node, item)) {
        int index = read_name(reader, item, names, ~0U);
        targets |=
            index < 2 * PROJECTIONS ? 1U << index % PROJECTIONS : sets[index - 2 * PROJECTIONS];
    }
    if (targets == 0) {
        node_fail(reader, node, "is empty; expected attention, mlp, all or a list such as [q, v]");
    }
    return targets;
}

static void read_lora(Reader *reader, const Node *map, Lora *lora)
{
    check_keys(reader, map, (const char *const[]){"rank", "targets", "base_precision", NULL});
    lora->rank =
        read_whole(reader, require_key(reader, map, "rank", "the adapters' rank, such as 16"),
                   UNIT_NONE, 1, 1 << 16);
    lora->targets = read_targets(reader, node_get(map, "targets"));
    const Node *base = node_get(map, "base_precision");
    if (base) {
        bool four_bits =
            name_index((const char *const[]){"int4", "fp4", NULL}, read_text(reader, base)) >= 0;
        lora->base_precision =
            four_bits ? PRECISION_NF4 : (Precision)read_name(reader, base, PRECISION_NAMES, ~0U);
    }
}

static void read_precisions(Reader *reader, const Node *map, Job *job)
{
    Training *training = &job->training;
    const Behaviour *behaviour = &job->software.behaviour;
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Node *precision = node_get(map, "precision");
    if (precision) {
        unsigned supported = 0;
        for (Precision p = 0; p < PRECISION_FP32; p++) {
            supported |= accelerator->peak_flops_per_s[p] > 0 ? 1U << p : 0;
        }
        training->precision =
            (Precision)read_name(reader, precision, PRECISION_NAMES, (1U << PRECISION_FP32) - 1);
        if (accelerator->peak_flops_per_s[training->precision] == 0) {
            char list[MAX_MESSAGE / 2];
            node_clash(reader, precision, "%s has no %s matmuls; expected %s", accelerator->name,
                       precision->text, join_names(PRECISION_NAMES, supported, list, sizeof list));
        }
    }
    /* With fp16 weights, gradients are loss-scaled and stay in fp16. */
    bool scaled = training->precision == PRECISION_FP16 && behaviour->weights != PRECISION_FP32;
    training->gradients = scaled ? PRECISION_FP16 : behaviour->gradients;
    training->reduction = scaled ? PRECISION_FP16 : behaviour->reduction;
    const Node *gradients = node_get(map, "grad_precision");
    if (gradients) {
        unsigned allowed = 1U << PRECISION_FP32 | 1U << PRECISION_BF16 | 1U << PRECISION_FP16;
        training->gradients = training->reduction =
            (Precision)read_name(reader, gradients, PRECISION_NAMES, allowed);
    }
}

void read_training(Reader *reader, const Node *map, Job *job)
{
    Training *training = &job->training;
    *training = (Training){.input_bytes_per_token = TOKEN_ID_BYTES};
    read_fields(reader, map, TRAINING_FIELDS, training);
    require_key(reader, map, "sequence", "the tokens in one sequence (--sequence)");
    const Node *batch = require_key(reader, map, "global_batch",
                                    "the sequences in one step, or \"4M tokens\" (--global-batch)");
    training->global_batch = read_batch(reader, batch, training->sequence);
    read_precisions(reader, map, job);
    if (node_get(map, "checkpoint")) {
        read_checkpointing(reader, node_get(map, "checkpoint"), &training->checkpoint);
    }
    if (node_get(map, "lora")) {
        read_lora(reader, node_get(map, "lora"), &training->lora);
    }
}
