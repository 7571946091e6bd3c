/* The output of nccl-tests, and what each table is taken to have measured. */
#include "inputs/measurements/nccl_run.h"
#include "tests/fuzz/harness.h"

static void read_tables(Reader *reader, void *hints)
{
    LogText log = read_log_text(reader, INPUT_PATH);
    for (const NcclTable *table = read_nccl_tables(reader, &log); table; table = table->next) {
        NcclRun run;
        if (!identify_nccl_run(reader, table, *(NcclHints *)hints, &run)) {
            require(run.op < OP_COUNT && run.ranks > 0, "a run has a collective and ranks");
        }
    }
}

void fuzz(const char *text)
{
    (void)text;
    NcclHints hints[] = {{OP_COUNT, 0}, {OP_ALL_REDUCE, 16}};
    for (size_t i = 0; i < sizeof hints / sizeof *hints; i++) {
        Notes *notes = fresh_notes();
        check_outcome(reader_run(notes, read_tables, &hints[i]), notes);
    }
}
