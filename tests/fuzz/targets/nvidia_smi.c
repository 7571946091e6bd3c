/* The matrix of `nvidia-smi topo -m`. */
#include "inputs/measurements/smi_topology.h"
#include "tests/fuzz/harness.h"

static void read_matrices(Reader *reader, void *unused)
{
    (void)unused;
    LogText log = read_log_text(reader, INPUT_PATH);
    LogLine line = {0};
    for (NodeTopology node; read_smi_topology(reader, &log, &line, &node);) {
        require(node.island > 0 && node.island <= node.gpus, "an island is part of the node");
    }
}

void fuzz(const char *text)
{
    (void)text;
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_matrices, NULL), notes);
}
