/* Reading nccl-tests' tables, and telling what they measured. */
#include "inputs/measurements/nccl_run.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#include <stdio.h>

enum { MOST_RUNS = 4 };

typedef struct {
    const char *text;
    NcclHints hints;
    int count;
    NcclRun runs[MOST_RUNS];
    bool usable[MOST_RUNS];
    int rows[MOST_RUNS];
    double last_time_s[MOST_RUNS];
    bool cut_off;
    bool wrong;
    Notes notes;
} Reading;

static void read_all(Reader *reader, void *argument)
{
    Reading *reading = argument;
    LogText log = {(char *)reading->text, {.file = "log", .folder = ""}};
    for (const NcclTable *table = read_nccl_tables(reader, &log); table; table = table->next) {
        int at = reading->count++;
        cr_assert(at < MOST_RUNS);
        reading->usable[at] = !identify_nccl_run(reader, table, reading->hints, &reading->runs[at]);
        reading->last_time_s[at] = table->rows ? table->rows->time_s : 0;
        reading->cut_off |= table->cut_off.line > 0;
        reading->wrong |= table->wrong.line > 0;
        for (const NcclRow *row = table->rows; row; row = row->next) {
            reading->rows[at]++;
        }
    }
}

static Reading read_with(const char *text, Op op, int ranks)
{
    Reading reading = {text, .hints = {op, ranks}};
    reader_run(&reading.notes, read_all, &reading);
    return reading;
}

static Reading read_log(const char *text)
{
    Reading reading = read_with(text, OP_COUNT, 0);
    cr_assert_str_empty(reading.notes.error, "%s\nin\n%s", reading.notes.error, text);
    return reading;
}

/* Every row below moves 8 MB in 100 us, which is 80 GB/s. */
#define NEW "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define OLD "# size count type redop time algbw busbw error time algbw busbw error\n"
#define BARE "# size count type time algbw busbw error time algbw busbw error\n"
#define ROW(start, bus, out, in)                                                                   \
    "8000000 " start " 100.0 80.00 " bus " " out " 100.0 80.00 " bus " " in "\n"
#define RANK(n, group, host)                                                                       \
    "# Rank " #n " Group " #group " Pid 9 on " host " device 0 [0x1] Lab GPU\n"
#define ALL_REDUCE_OF_4 ROW("2000000 float sum -1", "120.00", "0", "0")

Test(nccl_log, the_columns_name_the_collective_and_count_the_ranks)
{
    static const struct {
        const char *text;
        Op op;
        int ranks;
    } cases[] = {
        {NEW ALL_REDUCE_OF_4, OP_ALL_REDUCE, 4},
        {ALL_REDUCE_OF_4, OP_ALL_REDUCE, 4},
        {NEW ROW("1000000 half sum -1", "60.00", "0", "0"), OP_REDUCE_SCATTER, 4},
        {NEW ROW("250000 double none -1", "60.00", "0", "0"), OP_ALL_GATHER, 4},
        {NEW ROW("1000000 int8 none -1", "70.00", "0", "N/A"), OP_ALL_TO_ALL, 8},
        {NEW ROW("2000000 float sum -1", "80.00", "0", "0"), OP_ALL_REDUCE, 2},
        {RANK(0, 0, "a") RANK(1, 0, "b") NEW ROW("2000000 float sum -1", "80.00", "0", "N/A"),
         OP_SEND_RECV, 2},
        {RANK(5, 0, "a") NEW ROW("2000000 float sum -1", "80.00", "N/A", "N/A"), OP_SEND_RECV, 6},
        {OLD ROW("2000000 float sum", "140.00", "2e-07", "2e-07"), OP_ALL_REDUCE, 8},
        {OLD ROW("500000 float", "60.00", "N/A", "N/A"), OP_ALL_TO_ALL, 4},
        {BARE ROW("500000 float", "60.00", "N/A", "N/A"), OP_ALL_GATHER, 4},
        {"# Collective test starting: alltoall_perf\n" NEW ROW("500000 float none -1", "60.00",
                                                               "N/A", "N/A"),
         OP_ALL_TO_ALL, 4},
        {RANK(9, 0, "a") NEW ALL_REDUCE_OF_4, OP_ALL_REDUCE, 4},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Reading reading = read_log(cases[i].text);
        cr_assert(reading.count == 1 && reading.usable[0], "%s", cases[i].text);
        cr_assert_eq(reading.runs[0].op, cases[i].op, "%s", cases[i].text);
        cr_assert_eq(reading.runs[0].ranks, cases[i].ranks, "%s", cases[i].text);
        assert_near(reading.last_time_s[0], 100e-6, 1e-9);
    }
}

Test(nccl_log, what_the_columns_leave_open_takes_a_flag)
{
    const char *unchecked = NEW ROW("500000 float none -1", "60.00", "N/A", "N/A");
    Reading reading = read_with(unchecked, OP_COUNT, 0);
    assert_contains(reading.notes.error, "--collective with all_gather or all_to_all");
    cr_assert_eq(read_with(unchecked, OP_ALL_TO_ALL, 0).runs[0].op, OP_ALL_TO_ALL);
    const char *many = NEW ROW("2000000 float sum -1", "159.84", "0", "0"); /* 2 x 999 / 1000 */
    reading = read_with(many, OP_COUNT, 0);
    assert_contains(reading.notes.error, "--devices");
    cr_assert_eq(read_with(many, OP_COUNT, 1000).runs[0].ranks, 1000);
    reading = read_with(many, OP_COUNT, 16);
    assert_contains(reading.notes.error, "log:2:1: the row does not fit all_reduce on 16 ranks");
}

Test(nccl_log, hosts_and_groups_come_from_the_rank_list)
{
    NcclRun run = read_log(RANK(0, 0, "a") RANK(1, 0, "b") RANK(2, 0, "a") RANK(3, 0, "a")
                               NEW ALL_REDUCE_OF_4)
                      .runs[0];
    cr_assert(run.per_host == 3 && run.uneven);
    run = read_log(RANK(0, 0, "a") RANK(1, 1, "a") RANK(2, 0, "b") RANK(3, 1, "b")
                       NEW ROW("2000000 float sum -1", "80.00", "0", "0"))
              .runs[0];
    cr_assert(run.ranks == 2 && run.per_host == 1 && !run.uneven);
    cr_assert_eq(read_log(RANK(3, 0, "b") NEW ALL_REDUCE_OF_4).runs[0].per_host, 0);
}

Test(nccl_log, a_row_survives_tags_and_other_output_inside_it)
{
    const char *const logs[] = {
        "[1,0]<stdout>:" NEW
        "[1,0]<stdout>: 8000000 2000000 float sum -1[1,0]<stdout>: 100.0 80.00 "
        "120.00 0[1,0]<stdout>: 90.0 88.89 133.33 0\n",
        NEW "8000000 2000000 float sum -1a:7:7 [0] NCCL INFO Launch mode 1\nb:8:8 [1] NCCL INFO "
            "1.0 2.0 3.0\n"
            " 100.0 80.00 120.00 0 90.0 88.89 133.33 0\n",
    };
    for (size_t i = 0; i < sizeof logs / sizeof *logs; i++) {
        Reading reading = read_log(logs[i]);
        cr_assert(reading.rows[0] == 1 && reading.runs[0].ranks == 4 && !reading.cut_off);
        assert_near(reading.last_time_s[0], 100e-6, 1e-9);
    }
}

Test(nccl_log, runs_are_told_apart_in_turn_and_side_by_side)
{
#define GATHER ROW("500000 float none -1", "60.00", "0", "0")
    const char *const logs[] = {
        NEW ALL_REDUCE_OF_4 NEW GATHER,
        "0: # nThread 1 nGpus 4\n1: # nThread 1 nGpus 4\n1: " NEW "0: " NEW "1: " GATHER
        "0: " ALL_REDUCE_OF_4,
    };
    for (size_t i = 0; i < sizeof logs / sizeof *logs; i++) {
        Reading reading = read_log(logs[i]);
        cr_assert_eq(reading.count, 2);
        cr_assert(reading.runs[0].op == OP_ALL_REDUCE && reading.runs[1].op == OP_ALL_GATHER);
    }
}

Test(nccl_log, empty_cut_off_and_wrong_rows_are_noted)
{
    Reading reading = read_log(NEW "0 0 float sum -1 0.2 0.00 0.00 0 0.2 0.00 0.00 0\n" ROW(
        "2000000 float sum -1", "120.00", "0", "17") "16000000 4000000 float sum -1");
    cr_assert(reading.rows[0] == 1 && reading.cut_off && reading.wrong);
}

Test(nccl_log, rooted_and_single_rank_runs_are_of_no_use)
{
    cr_assert_not(read_log(NEW ROW("2000000 float none 0", "80.00", "0", "0")).usable[0]);
    cr_assert_not(
        read_log(RANK(0, 0, "a") NEW ROW("2000000 float sum -1", "0.00", "0", "0")).usable[0]);
    cr_assert_not(read_log("# Collective test starting: hypercube_perf\n" NEW GATHER).usable[0]);
}

Test(nccl_log, a_row_that_contradicts_itself_is_refused)
{
    const char *const times[] = {"0.0", "-100.0", "nan", "1e999", "500.0", "100,0"};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++) {
        char text[256];
        snprintf(text, sizeof text,
                 NEW "8000000 2000000 float sum -1 %s 80.00 120.00 0 100.0 80.00 120.00 0\n",
                 times[i]);
        Reading reading = read_with(text, OP_COUNT, 0);
        assert_contains(reading.notes.error, "log:2:1: cannot use");
    }
}
