#include "inputs/measurements/smi_topology.h"

#include "costmodel/integers.h"
#include "inputs/syntax/names.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_GPUS = 72,
    MOST_NVLINKS = 18, /* of any GPU so far */
    NEAR_PATHS = 2,
};

/* The first NEAR_PATHS stay below the CPU. SOC is the old name of SYS. */
static const char *const PCIE_PATHS[] = {"PIX", "PXB", "PHB", "NODE", "SYS", "SOC", "C2C", NULL};

typedef struct {
    int links[MAX_GPUS][MAX_GPUS];
    bool linked[MAX_GPUS][MAX_GPUS]; /* by NVLink, through any other GPUs */
    bool nic_is_near[MAX_WORDS];
} Matrix;

static bool is_gpu(const char *word, int index)
{
    char name[16];
    snprintf(name, sizeof name, "GPU%d", index);
    return strcmp(word, name) == 0;
}

/* GPU0 GPU1 ... [NIC0 ... | mlx5_0 ...] [CPU Affinity ...] */
static bool read_header(const LogLine *line, NodeTopology *topology)
{
    int first = find_word(line, "GPU0");
    int at = first;
    while (first >= 0 && is_gpu(word_at(line, at), at - first)) {
        at++;
    }
    int gpus = at - first;
    while (first >= 0 && at < line->count && !word_is(line, at, "CPU") &&
           !word_is(line, at, "NUMA")) {
        at++;
    }
    *topology = (NodeTopology){.origin = line->origin, .gpus = gpus, .nics = at - first - gpus};
    return gpus > 1 || (gpus == 1 && word_is(line, at + 1, "Affinity"));
}

static void read_cell(Reader *reader, const LogLine *line, const char *cell, int gpu, int column,
                      NodeTopology *topology, Matrix *matrix)
{
    int path = name_index(PCIE_PATHS, cell);
    bool nvlink = strncmp(cell, "NV", 2) == 0 && is_digits(cell + 2) && strlen(cell) <= 4;
    if (column == gpu ? strcmp(cell, "X") != 0 : path < 0 && !nvlink) {
        reader_fail(reader, line->origin, NULL, "GPU%d has '%.20s' in column %d of %d; expected %s",
                    gpu, cell, column + 1, topology->gpus + topology->nics,
                    column == gpu ? "X" : "NV#, PIX, PXB, PHB, NODE or SYS");
    }
    if (column >= topology->gpus) {
        matrix->nic_is_near[column - topology->gpus] |= path < NEAR_PATHS;
        return;
    }
    matrix->links[gpu][column] = nvlink ? (int)strtol(cell + 2, NULL, 10) : 0;
    matrix->linked[gpu][column] = matrix->links[gpu][column] > 0;
    topology->crosses_cpu |= path >= NEAR_PATHS;
    if (column < gpu && matrix->links[gpu][column] != matrix->links[column][gpu]) {
        reader_fail(reader, line->origin, NULL,
                    "GPU%d has %s to GPU%d, whose row differs; expected a symmetric matrix", gpu,
                    cell, column);
    }
}

static void read_rows(Reader *reader, const LogText *log, LogLine *line, NodeTopology *topology,
                      Matrix *matrix)
{
    for (int gpu = 0; gpu < topology->gpus; gpu++) {
        const char *name = reader_format(reader, "GPU%d", gpu);
        bool more = next_log_line(log, line);
        while (more && line->count == 0) {
            more = next_log_line(log, line);
        }
        int at = more ? find_word(line, name) : -1;
        if (at < 0) {
            reader_fail(reader, line->origin, NULL,
                        "the matrix has no row for %s; expected one for each of its %d GPUs", name,
                        topology->gpus);
        }
        for (int column = 0; column < topology->gpus + topology->nics; column++) {
            read_cell(reader, line, word_at(line, at + 1 + column), gpu, column, topology, matrix);
        }
    }
}

/* Warshall's closure. */
static void find_islands(Matrix *matrix, int gpus)
{
    for (int via = 0; via < gpus; via++) {
        for (int pair = 0; pair < gpus * gpus; pair++) {
            bool *from = matrix->linked[pair / gpus];
            from[pair % gpus] |= from[via] && matrix->linked[via][pair % gpus];
        }
    }
}

/* A switch shows all of a GPU's links to every peer, which adds up to more than any GPU has. */
static void classify(Matrix *matrix, NodeTopology *topology)
{
    find_islands(matrix, topology->gpus);
    int fewest = INT_MAX; /* links between two GPUs of an island */
    int most = 0;
    topology->links = INT_MAX;
    for (int a = 0; a < topology->gpus; a++) {
        int members = 1;
        int links = 0;
        for (int b = 0; b < topology->gpus; b++) {
            if (b != a && matrix->linked[a][b]) {
                members++;
                links += matrix->links[a][b];
                fewest = int_min(fewest, matrix->links[a][b]);
                most = int_max(most, matrix->links[a][b]);
            }
        }
        topology->uneven_islands |= a > 0 && members != topology->island;
        topology->island = members;
        topology->links = int_min(topology->links, links);
    }
    if (most == 0 || topology->uneven_islands) {
        topology->fabric = FABRIC_PCIE;
        topology->island = topology->gpus;
        topology->links = 0;
    } else if (topology->links > MOST_NVLINKS && fewest > 0) {
        topology->fabric = FABRIC_SWITCH;
        topology->links = fewest;
    } else {
        topology->fabric = fewest == most ? FABRIC_FULL_MESH : FABRIC_PARTIAL_MESH;
    }
}

bool read_smi_topology(Reader *reader, const LogText *log, LogLine *line, NodeTopology *topology)
{
    do {
        if (!next_log_line(log, line)) {
            return false;
        }
    } while (!read_header(line, topology));
    if (topology->gpus > MAX_GPUS) {
        reader_fail(reader, line->origin, NULL, "has %d GPUs; expected at most %d in one host",
                    topology->gpus, MAX_GPUS);
    }
    Matrix matrix = {0};
    read_rows(reader, log, line, topology, &matrix);
    classify(&matrix, topology);
    for (int nic = 0; nic < topology->nics; nic++) {
        topology->near_nics += matrix.nic_is_near[nic];
    }
    return true;
}
