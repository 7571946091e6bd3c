#include "inputs/measurements/prior.h"

#include "inputs/job/key_rows.h"
#include "inputs/presets/catalogue.h"

#define DISTANCE NUMBER(0.001, 100)
#define SPREAD NUMBER(0.001, 3)

static const Field DISTANCE_FIELDS[] = {
    {KEY(Distances, accelerator), DISTANCE},
    {KEY(Distances, model), DISTANCE},
    {KEY(Distances, width), DISTANCE},
    {KEY(Distances, precision), DISTANCE},
    {KEY(Distances, features), DISTANCE},
    {KEY(Distances, scale), DISTANCE},
    {KEY(Distances, degree), DISTANCE},
    {KEY(Distances, micro_batch), DISTANCE},
    {KEY(Distances, option), DISTANCE},
    {KEY(Distances, dispatcher), DISTANCE},
    {0},
};

static const Field PRIOR_FIELDS[] = {
    {KEY(Prior, kind_share), NUMBER(0, 3)},
    {KEY(Prior, carried_share), SHARE(0, 1)},
    {KEY(Prior, fault_odds), NUMBER(1e-9, 1)},
    {KEY(Prior, range_width), NUMBER(0.1, 10)},
    {KEY(Prior, step_spread), SPREAD},
    {KEY(Prior, layout_spread), SPREAD},
    {KEY(Prior, repeat_spread), SPREAD},
    {KEY(Prior, fault_spread), SPREAD},
    {KEY(Prior, peak_spread), SPREAD},
    {KEY(Prior, layout_peak_spread), SPREAD},
    {KEY(Prior, reserved_spread), SPREAD},
    {KEY(Prior, distances), MAPPING(DISTANCE_FIELDS)},
    {0},
};

Prior read_prior(Reader *reader, const Node *changes)
{
    Prior prior = {0};
    read_fields(reader, read_catalogue(reader, "prior", "prior"), PRIOR_FIELDS, &prior);
    if (changes) {
        read_fields(reader, changes, PRIOR_FIELDS, &prior);
    }
    return prior;
}
