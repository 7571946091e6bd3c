#include "costmodel/step/operators.h"

#include <math.h>

/* Tensor cores load rows of 16 bytes. A compiler pads to that; a library falls back on slow loads.
 */
static bool is_unaligned(const Job *job, double width)
{
    return !job->software.behaviour.compiled && fmod(width, 8) != 0;
}

/* Narrow arithmetic draws less power only where the chip has units for it. */
static double narrow_speed(const Job *job, Precision precision)
{
    const double *peak = job->cluster.accelerator.peak_flops_per_s;
    bool native = precision_is_quantised(precision) && peak[precision] > peak[PRECISION_BF16];
    return native ? job->software.tuning.quantised_speed : 1;
}

static double training_matmul_s(const Job *job, Matmul matmul, bool unaligned)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Tuning *tuning = &job->software.tuning;
    double speed = accelerator->kernels.sustained_clock * tuning->matmul_speed;
    speed *= narrow_speed(job, matmul.precision);
    speed *= unaligned ? tuning->unaligned_speed : 1;
    double at_peak_s = 2 * matmul.count * matmul.m * matmul.n * matmul.k /
                       accelerator->peak_flops_per_s[matmul.precision];
    /* Libraries have only gradually learnt to spread the last wave's work over all the cores. */
    double wave_loss =
        accelerator->kernels.wave_loss + software_ageing(&job->software, tuning->yearly_waves) - 1;
    return fmax(at_peak_s, matmul_with_waves_s(accelerator, matmul, fmin(1, wave_loss)) / speed);
}

static double add_bytes(Tally tally, Pass pass, double bytes, double kernels)
{
    double time_s = elementwise_s(&tally.job->cluster.accelerator, bytes, kernels);
    tally.cost->pass[pass].other_s += time_s;
    tally.cost->pass[pass].kernels += kernels;
    return time_s;
}

double add_elementwise(Tally tally, double forward_bytes, double backward_bytes, double kernels)
{
    const Software *software = &tally.job->software;
    double passes =
        software->tuning.memory_passes * software_ageing(software, software->tuning.yearly_fusion);
    add_bytes(tally, PASS_BACKWARD, passes * backward_bytes, kernels);
    return add_bytes(tally, PASS_FORWARD, passes * forward_bytes, kernels);
}

void add_routing_passes(Tally tally, double bytes, double kernels)
{
    const Software *software = &tally.job->software;
    double passes = software->tuning.routing_passes *
                    software_ageing(software, software->tuning.yearly_routing);
    add_bytes(tally, PASS_FORWARD, passes * bytes, kernels);
    add_bytes(tally, PASS_BACKWARD, passes * bytes, kernels);
}

/* A grouped matmul is launched for each expert, and so is the cast of its operand. */
static double add_matmul(Tally tally, Pass pass, Matmul matmul, const Projection *p)
{
    const Job *job = tally.job;
    PassCost *cost = &tally.cost->pass[pass];
    double time_s = training_matmul_s(
        job, matmul, is_unaligned(job, p->inputs) || is_unaligned(job, p->outputs));
    if (p->grouped) {
        cost->expert_kernels += p->count * (precision_is_quantised(p->precision) ? 2 : 1);
    }
    *(p->cut_by_tp ? &cost->matmul_s : &cost->other_s) += time_s;
    cost->kernels += 1;
    return time_s;
}

/* Adding a gradient to the sum reads and writes the sum: in the matmul, or in a pass of its own. */
static void add_weight_gradient(Tally tally, Projection p)
{
    double sum_bytes = 2 * precision_bytes(tally.job->training.gradients);
    bool fused = tally.job->software.behaviour.fused_accumulation;
    Matmul matmul = {p.inputs, p.outputs,   p.tokens,
                     p.count,  p.precision, fused ? sum_bytes : ACTIVATION_BYTES};
    tally.cost->weight_gradient_s += add_matmul(tally, PASS_BACKWARD, matmul, &p);
    if (!fused) {
        double weights = p.count * p.inputs * p.outputs;
        add_bytes(tally, PASS_BACKWARD, weights * (ACTIVATION_BYTES + sum_bytes), 1);
    }
}

/* A frozen matrix has no gradient of its own. If it is stored smaller than the matmul takes it,
 * each pass unpacks it. The adapters' matmuls are so thin that they cost only their bytes. */
static double add_frozen_work(Tally tally, Projection p)
{
    double stored_bytes = precision_bytes(tally.job->training.lora.base_precision);
    double used_bytes = precision_bytes(p.precision);
    double weights = p.count * p.inputs * p.outputs;
    double unpacked = stored_bytes < used_bytes ? weights * (stored_bytes + used_bytes) : 0;
    double adapter = p.count * p.tokens * (p.inputs + 2 * p.outputs) * ACTIVATION_BYTES;
    add_bytes(tally, PASS_BACKWARD, unpacked + 2 * adapter, 4);
    return add_bytes(tally, PASS_FORWARD, unpacked + adapter, 2);
}

double add_projection(Tally tally, Projection p)
{
    const Job *job = tally.job;
    Matmul forward = {p.tokens, p.outputs, p.inputs, p.count, p.precision, ACTIVATION_BYTES};
    Matmul backward = {p.tokens, p.inputs, p.outputs, p.count, p.precision, ACTIVATION_BYTES};
    double forward_s = add_matmul(tally, PASS_FORWARD, forward, &p);
    add_matmul(tally, PASS_BACKWARD, backward, &p);
    if (job->training.lora.rank) {
        forward_s += add_frozen_work(tally, p);
    } else {
        add_weight_gradient(tally, p);
    }
    if (precision_is_quantised(p.precision)) {
        /* The input, and later the output's gradient, is read and written by rows and columns. */
        double bytes = job->software.tuning.cast_passes * p.count * p.tokens *
                       (ACTIVATION_BYTES + 2 * precision_bytes(p.precision));
        forward_s += add_bytes(tally, PASS_FORWARD, bytes * p.inputs, 1);
        add_bytes(tally, PASS_BACKWARD, bytes * p.outputs, 1);
    }
    return forward_s;
}

/* Attention kernels take a few years to mature on each accelerator: what a young one loses decays.
 */
static double attention_speed(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const Tuning *tuning = &job->software.tuning;
    double years = fmax(0, job->software.year - accelerator->year);
    return accelerator->kernels.sustained_clock * tuning->attention_speed /
           (1 + tuning->young_attention * exp2(-years / tuning->attention_half_life_years));
}

double add_flash_attention(Tally tally, Attention attention, double calls)
{
    const Accelerator *accelerator = &tally.job->cluster.accelerator;
    double scale = calls / attention_speed(tally.job);
    double forward_s = scale * attention_forward_s(accelerator, attention);
    PassCost *pass = tally.cost->pass;
    pass[PASS_FORWARD].attention_s += forward_s;
    pass[PASS_BACKWARD].attention_s += scale * attention_backward_s(accelerator, attention);
    pass[PASS_FORWARD].kernels += calls;
    pass[PASS_BACKWARD].kernels += 3 * calls;
    return forward_s;
}

double add_plain_attention(Tally tally, Attention a)
{
    const Job *job = tally.job;
    Matmul scores = {a.queries, a.keys, a.key_dim, a.heads, PRECISION_BF16, ACTIVATION_BYTES};
    Matmul values = {a.queries, a.value_dim, a.keys, a.heads, PRECISION_BF16, ACTIVATION_BYTES};
    double matmuls_s = training_matmul_s(job, scores, is_unaligned(job, a.key_dim)) +
                       training_matmul_s(job, values, is_unaligned(job, a.value_dim));
    /* Softmax and dropout each read and write every score, and dropout writes a mask byte. Going
     * back, softmax also reads its own output. */
    double count = job->software.tuning.score_passes * a.heads * a.queries * a.keys;
    const Accelerator *accelerator = &job->cluster.accelerator;
    double forward_s =
        matmuls_s + elementwise_s(accelerator, count * (4 * ACTIVATION_BYTES + 1), 2);
    PassCost *pass = tally.cost->pass;
    pass[PASS_FORWARD].attention_s += forward_s;
    pass[PASS_BACKWARD].attention_s +=
        2 * matmuls_s + elementwise_s(accelerator, count * (5 * ACTIVATION_BYTES + 1), 2);
    pass[PASS_FORWARD].kernels += 4;
    pass[PASS_BACKWARD].kernels += 6;
    return forward_s;
}

double best_flops_per_s(const Job *job)
{
    const Accelerator *accelerator = &job->cluster.accelerator;
    const KernelCurves *curves = &accelerator->kernels;
    Precision precision = job->training.precision;
    double plain = accelerator->peak_flops_per_s[PRECISION_BF16] *
                   fmax(curves->matmul_efficiency,
                        fmax(curves->attention_forward, curves->attention_backward));
    double quantised = accelerator->peak_flops_per_s[precision] *
                       matmul_efficiency(curves, precision) * narrow_speed(job, precision);
    return curves->sustained_clock *
           (precision_is_quantised(precision) ? fmax(plain, quantised) : plain);
}
