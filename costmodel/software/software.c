#include "costmodel/software/software.h"

#include <stddef.h>

const char *const INTERLEAVING_NAMES[] = {"groups", "rounds", "circular", NULL};
const char *const FRACTION_NAMES[] = {"everything", "static", "free", NULL};
const char *const EXPERT_TP_NAMES[] = {"any", "none", "same", NULL};
const char *const SELECTIVE_NAMES[] = {"modules", "elementwise", "alternate", NULL};

double software_ageing(const Software *software, double yearly)
{
    return software->year < software->newest_year
               ? 1 + yearly * (software->newest_year - software->year)
               : 1;
}
