/* The outermost keys of a job. */
#include "inputs/job/key_rows.h"

const Field JOB_FIELDS[] = {
    {"model", FORM("model")},
    {"cluster", FORM("cluster")},
    {"devices", FORM("devices")},
    {"software", FORM("software")},
    {"training", FORM("training")},
    {"serving", FORM("serving")},
    {"layout", FORM("layout")},
    {KEY(Job, memory_margin), SHARE(0, 0.9), .about = "Memory that must stay free; 3% by default."},
    {"objective", ONE_OF(OBJECTIVE_NAMES)},
    {"name", TEXT},
    {"base", TEXT, .about = "Another job file to start from."},
    {0},
};
