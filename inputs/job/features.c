#include "inputs/job/features.h"

#include "costmodel/integers.h"
#include "inputs/job/overlay.h"
#include "inputs/job/sections.h"
#include "inputs/syntax/names.h"

#include <math.h>

Features read_features(Reader *reader, const Node *profile, const Job *job)
{
    Features features = {0};
    const Node *since = node_get(profile, "since");
    read_fields(reader, since, SINCE_FIELDS, NULL);
    for (const Node *year = since->first; year; year = year->next) {
        if (read_key(reader, since, SINCE_FIELDS, year->key, INFINITY) <= job->software.year) {
            int which = name_index(SWITCH_NAMES, year->key);
            int dispatcher = name_index(DISPATCHER_NAMES, year->key);
            bool runs_here = dispatcher < DISPATCH_DEEPEP || job->cluster.device_rdma;
            features.switches |= which >= 0 ? 1U << which : 0;
            features.dispatchers |= dispatcher >= 0 && runs_here ? 1U << dispatcher : 0;
        }
    }
    if (mask_has(features.switches, SWITCH_DP_OVERLAP)) {
        features.switches |= 1U << SWITCH_PARAM_OVERLAP;
    }
    features.dispatchers &= job->software.rules.dispatchers;
    return features;
}

static void read_generic(Reader *reader, void *job)
{
    Node *name = node_scalar(reader, "generic", (Origin){.file = "preset generic", .folder = ""});
    read_software(reader, resolve(reader, name, PRESET_SOFTWARE, "software"), job);
}

bool lift_framework_limits(Job *job)
{
    Job generic = *job;
    Notes notes = {0};
    bool read = reader_run(&notes, read_generic, &generic);
    job->software.rules = read ? generic.software.rules : job->software.rules;
    return read;
}
