#include "costmodel/software/software.h"

#include "costmodel/integers.h"

#include <stddef.h>

const char *const INTERLEAVING_NAMES[] = {"groups", "rounds", "circular", NULL};
const char *const FRACTION_NAMES[] = {"everything", "static", "free", NULL};
const char *const EXPERT_TP_NAMES[] = {"any", "none", "same", NULL};
const char *const SELECTIVE_NAMES[] = {"modules", "elementwise", "alternate", NULL};

/* Every policy recomputes the scores of plain attention. Megatron's then leaves the norms alone. */
unsigned selective_modules(const Software *software)
{
    enum {
        ELEMENTWISE = BIT(MODULE_LAYERNORM) | BIT(MODULE_ATTN_CAST) | BIT(MODULE_MLP_ACT) |
                      BIT(MODULE_MOE_ACT)
    };
    static const unsigned policies[] = {
        [SELECTIVE_MODULES] = BIT(MODULE_MLA_UP_PROJ) | BIT(MODULE_MOE_ACT),
        [SELECTIVE_ELEMENTWISE] = ELEMENTWISE | BIT(MODULE_CORE_ATTN) | BIT(MODULE_ATTN_OUTPUT),
        [SELECTIVE_ALTERNATE] = ELEMENTWISE | BIT(MODULE_ATTN_PROJ) | BIT(MODULE_MLP_GATE),
    };
    return policies[software->behaviour.selective] |
           BIT(software->flash_attention ? MODULE_LAYERNORM : MODULE_CORE_ATTN);
}

double software_ageing(const Software *software, double yearly)
{
    return software->year < software->newest_year
               ? 1 + yearly * (software->newest_year - software->year)
               : 1;
}
