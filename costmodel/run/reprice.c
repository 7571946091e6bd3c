#include "costmodel/run/reprice.h"

#include "costmodel/serving/estimate.h"

void reprice_plan(const Job *changed, const Plan *plan, Plan *repriced)
{
    if (changed->serving.disaggregated) {
        estimate_disaggregated_plan(changed, &plan->serving.prefill_pool,
                                    &plan->serving.decode_pool, repriced);
    } else {
        estimate_plan(changed, &plan->config, &plan->placement, repriced);
    }
}

double repriced_step_s(const Job *changed, const Plan *plan)
{
    Plan repriced;
    reprice_plan(changed, plan, &repriced);
    return repriced.step_s;
}
