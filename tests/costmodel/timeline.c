#include "costmodel/training/timeline.h"
#include "costmodel/training/pipeline.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

static TaskList list;
static Timeline timeline;

/* Every chunk takes 1 forward and 2 backward, half of that for the weights' gradient. */
static double run_even(Schedule schedule, int pp, int chunks, int micro_batches, double hop_s)
{
    static TaskTimes times;
    for (int chunk = 0; chunk < pp * chunks; chunk++) {
        memcpy(times.of[chunk], (double[]){1, 2, 1, 1}, sizeof *times.of);
    }
    ParallelConfig config = {.pp = pp,
                             .chunks = chunks,
                             .schedule = schedule,
                             .global_batch = micro_batches,
                             .dp = 1,
                             .micro_batch = 1};
    cr_assert(schedule_order(&(Rules){0}, &config, &list));
    return schedule_run(&list, &times, hop_s);
}

/* Each task as its kind, its micro-batch and its start. */
static const char *listing(int rank)
{
    static char text[512];
    int length = 0;
    for (const Task *task = &list.tasks[list.first[rank]]; task < &list.tasks[list.first[rank + 1]];
         task++) {
        length += sprintf(text + length, "%s%c%d@%g", length ? " " : "", "FBIW"[task->kind],
                          task -> micro_batch, task -> start_s);
    }
    return text;
}

Test(timeline, one_forward_one_backward_by_hand)
{
    cr_assert_eq(run_even(SCHEDULE_1F1B, 2, 1, 3, 0), 12);
    cr_assert_str_eq(listing(0), "F0@0 F1@1 B0@4 F2@6 B1@7 B2@10");
    cr_assert_str_eq(listing(1), "F0@1 B0@2 F1@4 B1@5 F2@7 B2@8");
}

Test(timeline, gpipe_with_slow_sends_by_hand)
{
    cr_assert_eq(run_even(SCHEDULE_GPIPE, 2, 1, 2, 0.5), 10);
    cr_assert_str_eq(listing(0), "F0@0 F1@1 B0@6 B1@8");
    cr_assert_str_eq(listing(1), "F0@1.5 F1@2.5 B0@3.5 B1@5.5");
}

Test(timeline, zero_bubble_puts_weight_gradients_off_by_hand)
{
    cr_assert_eq(run_even(SCHEDULE_ZERO_BUBBLE, 2, 1, 2, 0), 7);
    cr_assert_str_eq(listing(0), "F0@0 F1@1 I0@3 W0@4 I1@5 W1@6");
    cr_assert_str_eq(listing(1), "F0@1 I0@2 F1@3 I1@4 W0@5 W1@6");
}

Test(timeline, even_stages_idle_as_long_as_published)
{
    enum { P = 4, M = 16 };
    cr_assert_eq(run_even(SCHEDULE_GPIPE, P, 1, M, 0), 3 * M + 3 * (P - 1));
    cr_assert_eq(run_even(SCHEDULE_1F1B, P, 1, M, 0), 3 * M + 3 * (P - 1));
    cr_assert_eq(run_even(SCHEDULE_INTERLEAVED, P, 3, M, 0), 9 * M + 3 * (P - 1));
    cr_assert_eq(run_even(SCHEDULE_ZERO_BUBBLE, P, 1, M, 0), 3 * M + (P - 1));
    cr_assert_eq(run_even(SCHEDULE_ZERO_BUBBLE_V, P, 2, M, 0), 6 * M + (P - 1));
    /* DualPipe's own figure is twice this, as it fuses a forward and a backward pass. Run apart,
     * the middle rank idles only until the first micro-batch reaches it. */
    cr_assert_eq(run_even(SCHEDULE_DUALPIPE, 2 * P, 1, M, 0), 3 * M + (P - 1));
    cr_assert_eq(run_even(SCHEDULE_DUALPIPE_V, P, 2, M, 0), 6 * M + (P - 1));
}

static void assert_complete(Schedule schedule, int p, int v, int m)
{
    cr_assert(isfinite(run_even(schedule, p, v, m, 0.25)), "%s, p %d, v %d, m %d",
              SCHEDULE_NAMES[schedule], p, v, m);
    for (int rank = 0; rank < list.ranks; rank++) {
        double busy_s = 0;
        for (int i = list.first[rank]; i < list.first[rank + 1]; i++) {
            busy_s += list.tasks[i].end_s - list.tasks[i].start_s;
        }
        cr_assert_eq(busy_s, 3 * v * m, "%s, p %d, v %d, m %d", SCHEDULE_NAMES[schedule], p, v, m);
    }
}

Test(timeline, every_schedule_runs_all_its_passes)
{
    for (int p = 2; p <= 7; p++) {
        for (int m = 1; m <= 24; m++) {
            assert_complete(SCHEDULE_GPIPE, p, 1, m);
            assert_complete(SCHEDULE_1F1B, p, 1, m);
            assert_complete(SCHEDULE_ZERO_BUBBLE, p, 1, m);
            assert_complete(SCHEDULE_ZERO_BUBBLE_V, p, 2, m);
            for (int v = 2; v <= 4 && m >= p; v++) {
                assert_complete(SCHEDULE_INTERLEAVED, p, v, m);
                assert_complete(SCHEDULE_ZERO_BUBBLE, p, v, m);
            }
            if (m >= 2 * p) {
                assert_complete(SCHEDULE_DUALPIPE_V, p, 2, m);
                assert_complete(SCHEDULE_DUALPIPE, 2 * p, 1, 2 * m);
            }
        }
    }
}

static Job pipelined(const char *schedule, int chunks, int batch)
{
    return job_from(
        "{model: llama3-70b, cluster: dgx-h100, devices: 128, software: generic, "
        "training: {sequence: 4096, global_batch: %d}, layout: {tp: 8, cp: 1, pp: 4, "
        "zero: 1, shard: 4, micro_batch: 1, recompute: none, schedule: %s, chunks: %d}}",
        batch, schedule, chunks);
}

Test(timeline, it_adds_up_to_the_plan)
{
    static const int CHUNKS[SCHEDULE_COUNT] = {1, 4, 1, 2, 2, 2, 1};
    for (Schedule schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        Job job = pipelined(SCHEDULE_NAMES[schedule], CHUNKS[schedule], 64);
        Plan plan = evaluate(&job);
        plan_timeline(&job, &plan, &timeline);
        cr_assert(timeline.listed);
        double last_s = 0;
        for (int i = 0; i < timeline.list.first[timeline.list.ranks]; i++) {
            last_s = fmax(last_s, timeline.list.tasks[i].end_s);
        }
        double state_s = timeline.gather.exposed_s + timeline.reduce.exposed_s;
        assert_near(timeline.list.tasks[0].start_s, timeline.gather.exposed_s, 1e-9);
        assert_near(last_s + timeline.reduce.exposed_s + timeline.update_s, plan.step_s, 1e-9);
        assert_near(timeline.passes_s - 16 * (timeline.forward_s + timeline.backward_s),
                    plan.part_s[PART_BUBBLE], 1e-6);
        cr_assert(timeline.gather.exposed_s > 0 && timeline.reduce.exposed_s > 0);
        assert_near(state_s, plan.part_s[PART_DP], 1e-9);
        assert_near(timeline.in_passes[PART_TP].exposed_s, plan.part_s[PART_TP], 1e-9);
        /* Running the schedule checks the formulas: it needs hardly any stretching. */
        assert_near(timeline.stretch, 1, 0.01);
    }
}

Test(timeline, too_many_passes_are_summed_but_not_listed)
{
    Job job = pipelined("1f1b", 1, 4 * (MAX_LISTED_PASSES / 4 + 1));
    Plan plan = evaluate(&job);
    plan_timeline(&job, &plan, &timeline);
    cr_assert(!timeline.listed);
    assert_near(timeline.passes_s, plan.step_s, 0.01);
}

Test(timeline, each_stage_holds_one_micro_batch_less_than_the_one_before)
{
    Job job = pipelined("1f1b", 1, 64);
    Plan plan = evaluate(&job);
    Memory stages[4];
    plan_stage_memories(&job, &plan, stages);
    cr_assert_eq(stages[plan.memory.rank].peak_bytes, plan.memory.peak_bytes);
    assert_near(stages[2].bytes[MEMORY_ACTIVATIONS] / stages[1].bytes[MEMORY_ACTIVATIONS], 2.0 / 3,
                1e-9);
    cr_assert(stages[3].bytes[MEMORY_LOGITS] > 0 && stages[2].bytes[MEMORY_LOGITS] == 0);
}
