/* The pipeline formulas against a replay of each schedule, one pass at a time. */
#include "costmodel/training/pipeline.h"
#include "costmodel/integers.h"
#include "tests/support/jobs.h"

#include <stdlib.h>

enum { MOST_RANKS = 8, MOST_BREAKPOINTS = 4, MOST_MICRO_BATCHES = 160 };
enum { MOST_PASSES = MOST_BREAKPOINTS * MOST_MICRO_BATCHES };

static const Rules MEGATRON = {.interleaving = INTERLEAVE_GROUPS};
static const Rules TORCH = {.interleaving = INTERLEAVE_ROUNDS};
static const Rules CIRCULAR = {.interleaving = INTERLEAVE_CIRCULAR};

static ParallelConfig pipeline(Schedule schedule, int p, int v, int m)
{
    return (ParallelConfig){
        .schedule = schedule, .pp = p, .chunks = v, .global_batch = m, .dp = 1, .micro_batch = 1};
}

typedef struct {
    int done[2]; /* forward and backward passes */
    int warm_up;
    int most_in_flight;
    double free_s;
} Rank;

typedef struct {
    const ParallelConfig *config;
    const ChunkTimes *times;
    int passes;
    int micro_batch[MOST_PASSES]; /* Megatron's schedule table */
    int turn[MOST_PASSES];
    Rank ranks[MOST_RANKS];
    double end_s[2][MOST_RANKS * MOST_BREAKPOINTS]
                [MOST_MICRO_BATCHES]; /* 0 until the pass has run */
    double step_s;
} Replay;

/* Runs the rank's next pass, if its input is there. */
static bool advance(Replay *replay, int r)
{
    Rank *rank = &replay->ranks[r];
    int p = replay->config->pp;
    int v = replay->config->chunks;
    bool backward =
        rank->done[0] == replay->passes || rank->done[0] - rank->done[1] > rank->warm_up;
    int pass = rank->done[backward];
    if (pass == replay->passes) {
        return false;
    }
    int micro_batch = replay->micro_batch[pass];
    int chunk = r + p * (backward ? v - 1 - replay->turn[pass] : replay->turn[pass]);
    double ready_s = 0;
    if (backward || chunk > 0) {
        bool turns_round = backward && chunk == p * v - 1;
        ready_s = turns_round ? replay->end_s[0][chunk][micro_batch]
                              : replay->end_s[backward][chunk + (backward ? 1 : -1)][micro_batch];
        if (ready_s == 0) {
            return false;
        }
    }
    double share = backward ? 1 - replay->times->forward_share : replay->times->forward_share;
    rank->free_s = fmax(rank->free_s, ready_s) + share * replay->times->chunk_s[chunk];
    replay->end_s[backward][chunk][micro_batch] = rank->free_s;
    replay->step_s = fmax(replay->step_s, rank->free_s);
    rank->done[backward]++;
    rank->most_in_flight = int_max(rank->most_in_flight, rank->done[0] - rank->done[1]);
    return true;
}

static void replay_step(const Rules *rules, const ParallelConfig *config, const ChunkTimes *times,
                        Replay *replay)
{
    int p = config->pp;
    int v = config->chunks;
    int m = config->global_batch;
    int group = v > 1 ? pipeline_group(rules, config) : m;
    *replay = (Replay){.config = config, .times = times};
    for (int first = 0; first < m; first += group) {
        for (int turn = 0; turn < v; turn++) {
            for (int i = first; i < int_min(m, first + group); i++) {
                replay->micro_batch[replay->passes] = i;
                replay->turn[replay->passes++] = turn;
            }
        }
    }
    bool forwards_first = config->schedule == SCHEDULE_GPIPE || rules == &CIRCULAR;
    for (int r = 0; r < p; r++) {
        int warm_up = v > 1 ? (p - r - 1) * 2 + (v - 1) * group : p - r - 1;
        replay->ranks[r].warm_up = forwards_first ? replay->passes : warm_up;
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (int r = 0; r < p; r++) {
            moved |= advance(replay, r);
        }
    }
    if (replay->ranks[0].done[1] != m * v) {
        cr_assert_fail("p %d, v %d, m %d: deadlock in groups of %d", p, v, m, group);
    }
}

static ChunkTimes even_times(const ParallelConfig *config)
{
    ChunkTimes times = {.forward_share = 1.0 / 3, .weight_gradient_share = 1.0 / 3};
    for (int chunk = 0; chunk < config->pp * config->chunks; chunk++) {
        times.chunk_s[chunk] = 1;
    }
    return times;
}

static void assert_replay_agrees(const Rules *rules, const ParallelConfig *config,
                                 const ChunkTimes *times, double share)
{
    Replay replay;
    replay_step(rules, config, times, &replay);
    int p = config->pp;
    double mean_s = 0;
    double slowest_s = 0;
    for (int r = 0; r < p; r++) {
        double rank_s = 0;
        for (int turn = 0; turn < config->chunks; turn++) {
            rank_s += times->chunk_s[r + turn * p];
        }
        mean_s += rank_s / p;
        slowest_s = fmax(slowest_s, rank_s);
        if (pipeline_in_flight(rules, config, r) != replay.ranks[r].most_in_flight) {
            cr_assert_fail("p %d, v %d, m %d: rank %d held %d chunks", p, config->chunks,
                           config->global_batch, r, replay.ranks[r].most_in_flight);
        }
    }
    double step_s =
        config->global_batch * slowest_s + pipeline_bubble(rules, config, times) * mean_s;
    cr_expect(fabs(step_s / replay.step_s - 1) <= share,
              "%s, p %d, v %d, m %d: %g s, but the replay took %g",
              SCHEDULE_NAMES[config->schedule], p, config->chunks, config->global_batch, step_s,
              replay.step_s);
}

typedef enum { CHUNKS_EVEN, CHUNKS_HEAVY_HEAD, CHUNKS_RANDOM } Chunks;

static void replay_many(const Rules *rules, Schedule schedule, Chunks chunks)
{
    unsigned short seed[3] = {2, 7, 1};
    int replayed = 0;
    for (int trial = 0; trial < 300; trial++) {
        int p = 2 + (int)((MOST_RANKS - 1) * erand48(seed));
        int v = schedule == SCHEDULE_INTERLEAVED ? 2 + (int)((MOST_BREAKPOINTS - 1) * erand48(seed))
                                                 : 1;
        int m = (int)pow(MOST_MICRO_BATCHES, erand48(seed));
        ParallelConfig config = pipeline(schedule, p, v, m);
        if (v > 1 && pipeline_group(rules, &config) == 0) {
            continue;
        }
        ChunkTimes times = even_times(&config);
        for (int chunk = 0; chunks == CHUNKS_RANDOM && chunk < p * v; chunk++) {
            times.chunk_s[chunk] = erand48(seed) < 0.5 ? 2 : 3; /* layers that do not divide */
        }
        if (chunks != CHUNKS_EVEN) {
            times.chunk_s[0] *= 0.1 + erand48(seed);
            times.chunk_s[p * v - 1] *= 1 + erand48(seed);
        }
        assert_replay_agrees(rules, &config, &times, chunks == CHUNKS_EVEN ? 1e-9 : 0.02);
        replayed++;
    }
    cr_assert_gt(replayed, 30);
}

static void replay_all(const Rules *rules, Schedule schedule)
{
    for (Chunks chunks = 0; chunks <= CHUNKS_RANDOM; chunks++) {
        replay_many(rules, schedule, chunks);
    }
}

Test(pipeline, gpipe_agrees_with_its_replay)
{
    replay_all(&MEGATRON, SCHEDULE_GPIPE);
}

Test(pipeline, one_forward_one_backward_agrees_with_its_replay)
{
    replay_all(&MEGATRON, SCHEDULE_1F1B);
}

Test(pipeline, interleaving_in_groups_agrees_with_its_replay)
{
    replay_all(&MEGATRON, SCHEDULE_INTERLEAVED);
}

Test(pipeline, interleaving_in_rounds_agrees_with_its_replay)
{
    replay_all(&TORCH, SCHEDULE_INTERLEAVED);
}

/* Its framework takes no uneven stages. */
Test(pipeline, the_circular_schedule_agrees_with_its_replay)
{
    replay_many(&CIRCULAR, SCHEDULE_INTERLEAVED, CHUNKS_EVEN);
}

static double bubble(Schedule schedule, int p, int v, int m)
{
    ParallelConfig config = pipeline(schedule, p, v, m);
    ChunkTimes times = even_times(&config);
    return pipeline_bubble(&TORCH, &config, &times) / m;
}

/* Idle over busy time in PyTorch's schedules, when a forward pass, an input gradient and a weight
 * gradient take equally long. */
Test(pipeline, bubbles_are_the_published_ones)
{
    for (int p = 4; p <= 8; p += 4) {
        int m = 4 * p;
        double plain = (p - 1.0) / m;
        assert_near(bubble(SCHEDULE_GPIPE, p, 1, m), plain, 1e-9);
        assert_near(bubble(SCHEDULE_1F1B, p, 1, m), plain, 1e-9);
        assert_near(bubble(SCHEDULE_INTERLEAVED, p, 3, m), plain / 3, 1e-9);
        assert_near(bubble(SCHEDULE_ZERO_BUBBLE, p, 3, m), plain / 9, 1e-9);
        assert_near(bubble(SCHEDULE_ZERO_BUBBLE_V, p, 2, m), plain / 6, 1e-9);
        assert_near(bubble(SCHEDULE_DUALPIPE_V, p, 2, m), plain / 6, 1e-9);
        /* (p/2 - 1)(F&B + B - 3W), with F = W = 1 and B = 2, against 3 for a micro-batch. */
        assert_near(bubble(SCHEDULE_DUALPIPE, p, 1, m), (p / 2.0 - 1) * (3 + 2 - 3) / (3 * m),
                    1e-9);
    }
    assert_near(bubble(SCHEDULE_1F1B, 1, 1, 8), 0, 0);
}

static int in_flight(Schedule schedule, int v, int m, int rank)
{
    ParallelConfig config = pipeline(schedule, 8, v, m);
    return pipeline_in_flight(&TORCH, &config, rank);
}

Test(pipeline, zero_bubble_schedules_hold_as_much_on_every_rank)
{
    for (int rank = 0; rank < 8; rank++) {
        cr_assert_eq(in_flight(SCHEDULE_ZERO_BUBBLE, 3, 32, rank), 3 * 8);
        cr_assert_eq(in_flight(SCHEDULE_ZERO_BUBBLE_V, 2, 32, rank), 2 * 8);
        cr_assert_eq(in_flight(SCHEDULE_DUALPIPE_V, 2, 32, rank), 2 * 8 + 1);
        cr_assert_eq(in_flight(SCHEDULE_DUALPIPE, 1, 32, rank), 8 + 1);
        cr_assert_eq(in_flight(SCHEDULE_ZERO_BUBBLE_V, 2, 3, rank), 2 * 3); /* all there are */
    }
}

Test(pipeline, only_dualpipe_holds_the_weights_twice)
{
    for (Schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        ParallelConfig config = pipeline(schedule, 4, 1, 8);
        cr_assert_eq(pipeline_copies(&config), schedule == SCHEDULE_DUALPIPE ? 2 : 1);
    }
}

Test(pipeline, logits_pile_up_only_when_the_forward_passes_come_first)
{
    ParallelConfig gpipe = pipeline(SCHEDULE_GPIPE, 4, 1, 12);
    ParallelConfig looped = pipeline(SCHEDULE_INTERLEAVED, 4, 2, 12);
    cr_assert_eq(pipeline_logits_in_flight(&MEGATRON, &gpipe), 12);
    cr_assert_eq(pipeline_logits_in_flight(&CIRCULAR, &looped), 12);
    cr_assert_eq(pipeline_logits_in_flight(&MEGATRON, &looped), 1);
}

Test(pipeline, a_v_puts_both_ends_of_the_model_on_the_first_rank)
{
    ParallelConfig v = pipeline(SCHEDULE_ZERO_BUBBLE_V, 4, 2, 8);
    ParallelConfig looped = pipeline(SCHEDULE_INTERLEAVED, 4, 2, 8);
    for (int rank = 0; rank < 4; rank++) {
        cr_assert_eq(pipeline_chunk(&v, rank, 0), rank);
        cr_assert_eq(pipeline_chunk(&v, rank, 1), 7 - rank);
        cr_assert_eq(pipeline_chunk(&looped, rank, 1), 4 + rank);
    }
}

/* A chunk sends to each neighbour in the model that another rank holds. */
static int most_sends(const ParallelConfig *config)
{
    int count = config->pp * config->chunks;
    int owner[MOST_RANKS * MOST_BREAKPOINTS] = {0};
    int sends[MOST_RANKS] = {0};
    int most = 0;
    for (int i = 0; i < count; i++) {
        owner[pipeline_chunk(config, i % config->pp, i / config->pp)] = i % config->pp;
    }
    for (int chunk = 1; chunk < count; chunk++) {
        if (owner[chunk] != owner[chunk - 1]) {
            most = int_max(most, ++sends[owner[chunk]]);
            most = int_max(most, ++sends[owner[chunk - 1]]);
        }
    }
    return most;
}

Test(pipeline, sends_are_those_of_the_busiest_rank)
{
    for (int p = 1; p <= 4; p++) {
        const ParallelConfig shapes[] = {pipeline(SCHEDULE_1F1B, p, 1, 8),
                                         pipeline(SCHEDULE_INTERLEAVED, p, 3, 8),
                                         pipeline(SCHEDULE_DUALPIPE_V, p, 2, 8)};
        for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
            cr_assert_eq(pipeline_sends(&shapes[i]), most_sends(&shapes[i]), "%s on %d ranks",
                         SCHEDULE_NAMES[shapes[i].schedule], p);
        }
    }
}

Test(pipeline, each_framework_groups_micro_batches_in_its_own_way)
{
    /* On 4 ranks: micro-batches, then the group for Megatron, torch and the circular schedule. */
    const int groups[][4] = {{3, 0, 3, 0}, {4, 4, 4, 4},  {7, 7, 7, 0}, {8, 4, 4, 4},
                             {9, 5, 0, 0}, {10, 5, 5, 0}, {11, 6, 0, 0}};
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++) {
        ParallelConfig config = pipeline(SCHEDULE_INTERLEAVED, 4, 2, groups[i][0]);
        cr_assert_eq(pipeline_group(&MEGATRON, &config), groups[i][1]);
        cr_assert_eq(pipeline_group(&TORCH, &config), groups[i][2]);
        cr_assert_eq(pipeline_group(&CIRCULAR, &config), groups[i][3]);
    }
}
