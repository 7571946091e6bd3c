#include "inputs/job/key_rows.h"
#include "inputs/job/overlay.h"
#include "inputs/job/run_keys.h"

#include <stdio.h>

/* An accelerator that gives no kernel curves of its own gets this one's. */
#define FALLBACK_ACCELERATOR "h100-sxm"

const Field KERNEL_FIELDS[] = {
    {"floor", IN(KernelCurves, floor_s), SECONDS(0, 1e-2)},
    {KEY(KernelCurves, memory_efficiency), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency_8bit), SHARE(0.01, 1)},
    {KEY(KernelCurves, matmul_efficiency_4bit), SHARE(0.01, 1)},
    {"matmul_ramp", IN(KernelCurves, matmul_ramp_bytes), BYTES(0, 1e6)},
    {KEY(KernelCurves, wave_loss), SHARE(0, 1)},
    {KEY(KernelCurves, attention_forward), SHARE(0.01, 1)},
    {KEY(KernelCurves, attention_backward), SHARE(0.01, 1)},
    {KEY(KernelCurves, attention_ramp_keys), NUMBER(0, 1e6)},
    {KEY(KernelCurves, sustained_clock), SHARE(0.01, 1)},
    {0},
};

/* The two 16-bit formats run at one speed, so either stands for both. */
static void read_peaks(Reader *reader, const Node *map, void *member)
{
    double *peaks = member;
    check_keys(reader, map, PRECISION_NAMES);
    for (Precision precision = 0; precision < PRECISION_COUNT; precision++) {
        const Node *peak = node_get(map, PRECISION_NAMES[precision]);
        peaks[precision] = peak ? read_quantity(reader, peak, UNIT_FLOP_RATE, 1e6, 1e24) : 0;
    }
    if (peaks[PRECISION_FP16] == 0) {
        require_key(reader, map, "bf16", "the dense peak, such as 989 TFLOP/s");
        peaks[PRECISION_FP16] = peaks[PRECISION_BF16];
    } else if (peaks[PRECISION_BF16] == 0) {
        peaks[PRECISION_BF16] = peaks[PRECISION_FP16];
    }
}

const Field ACCELERATOR_FIELDS[] = {
    {"memory", IN(Accelerator, memory_bytes), BYTES(1e6, 1e18), REQUIRED},
    {"memory_bandwidth", IN(Accelerator, memory_bytes_per_s), QUANTITY(UNIT_RATE, 1e6, 1e21),
     REQUIRED},
    {"peak", IN(Accelerator, peak_flops_per_s), FORM("peak"), .read = read_peaks, REQUIRED},
    {"runtime_memory", IN(Accelerator, runtime_bytes), BYTES(0, 1e18)},
    {"group_memory", IN(Accelerator, group_bytes), BYTES(0, 1e18)},
    {KEY(Accelerator, cores), WHOLE(1, 1e6)},
    {KEY(Accelerator, devices_per_chip), WHOLE(1, 16)},
    {KEY(Accelerator, tile), WHOLE(1, 4096)},
    {KEY(Accelerator, year), WHOLE(2010, 2100)},
    {KEY(Accelerator, name), TEXT},
    {KEY(Accelerator, measured), BOOLEAN},
    {"power", IN(Accelerator, power_w), FORM("power"), .read = read_power},
    {KEY(Accelerator, kernels), MAPPING(KERNEL_FIELDS), .about = "How near they come to the peak."},
    {"base", FORM("accelerator")},
    {0},
};

static bool has_all_curves(const Node *accelerator)
{
    bool all = node_get(accelerator, "cores") && node_get(accelerator, "tile") &&
               node_get(accelerator, "year");
    for (const Field *field = KERNEL_FIELDS; field->key; field++) {
        all &= node_get(node_get(accelerator, "kernels"), field->key) != NULL;
    }
    return all;
}

void read_accelerator(Reader *reader, Node *node, Accelerator *accelerator)
{
    const Node *map = resolve(reader, node, PRESET_ACCELERATOR, "cluster.accelerator");
    accelerator->devices_per_chip = 1;
    if (!has_all_curves(map)) {
        read_accelerator(reader, node_scalar(reader, FALLBACK_ACCELERATOR, map->origin),
                         accelerator);
        snprintf(accelerator->name, MAX_NAME, "accelerator");
        accelerator->measured = false;
        accelerator->power_w = 0;
        reader_warn(reader, map->origin, map->path,
                    "what it does not say of its kernels is taken from %s", FALLBACK_ACCELERATOR);
    }
    read_fields(reader, map, ACCELERATOR_FIELDS, accelerator);
}
