/* How many of an allocation's devices a job can put to good use. */
#ifndef SOLVER_ADVICE_USABLE_DEVICES_H
#define SOLVER_ADVICE_USABLE_DEVICES_H

#include "solver/search.h"

/* Like search_plans(), but finds the one plan with the most tokens per second on at most
 * job->devices.max devices, in the domains that those fill. It tries that count and the round ones
 * below it: among tens of thousands, searching every count would take minutes. */
bool search_usable_devices(const Job *job, const SearchOptions *options, SearchResult *result);

#endif
