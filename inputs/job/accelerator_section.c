#include "inputs/job/run_keys.h"
#include "inputs/job/sections.h"

#define CURVE(key, member, unit, least, most)                                                      \
    {                                                                                              \
        key, FIELD_QUANTITY, offsetof(KernelCurves, member), unit, least, most, false, NULL        \
    }

const Field KERNEL_FIELDS[] = {
    CURVE("floor", floor_s, UNIT_SECONDS, 0, 1e-2),
    CURVE("memory_efficiency", memory_efficiency, UNIT_SHARE, 0.01, 1),
    CURVE("matmul_efficiency", matmul_efficiency, UNIT_SHARE, 0.01, 1),
    CURVE("matmul_efficiency_8bit", matmul_efficiency_8bit, UNIT_SHARE, 0.01, 1),
    CURVE("matmul_efficiency_4bit", matmul_efficiency_4bit, UNIT_SHARE, 0.01, 1),
    CURVE("matmul_ramp", matmul_ramp_bytes, UNIT_BYTES, 0, 1e6),
    CURVE("wave_loss", wave_loss, UNIT_SHARE, 0, 1),
    CURVE("attention_forward", attention_forward, UNIT_SHARE, 0.01, 1),
    CURVE("attention_backward", attention_backward, UNIT_SHARE, 0.01, 1),
    CURVE("attention_ramp_keys", attention_ramp_keys, UNIT_NONE, 0, 1e6),
    CURVE("sustained_clock", sustained_clock, UNIT_SHARE, 0.01, 1),
    {0},
};

static const Field ACCELERATOR_FIELDS[] = {
    {"memory", FIELD_QUANTITY, offsetof(Accelerator, memory_bytes), UNIT_BYTES, 1e6, 1e18,
     .required = true},
    {"memory_bandwidth", FIELD_QUANTITY, offsetof(Accelerator, memory_bytes_per_s), UNIT_RATE, 1e6,
     1e21, .required = true},
    {.key = "peak", .required = true},
    {"runtime_memory", FIELD_QUANTITY, offsetof(Accelerator, runtime_bytes), UNIT_BYTES, 0,
     .most = 1e18},
    {"group_memory", FIELD_QUANTITY, offsetof(Accelerator, group_bytes), UNIT_BYTES, 0,
     .most = 1e18},
    {"cores", FIELD_WHOLE, offsetof(Accelerator, cores), .least = 1, .most = 1e6},
    {"devices_per_chip", FIELD_WHOLE, offsetof(Accelerator, devices_per_chip), .least = 1,
     .most = 16},
    {"tile", FIELD_WHOLE, offsetof(Accelerator, tile), .least = 1, .most = 4096},
    {"year", FIELD_WHOLE, offsetof(Accelerator, year), .least = 2010, .most = 2100},
    {"name", FIELD_TEXT, .offset = offsetof(Accelerator, name)},
    {"measured", FIELD_BOOLEAN, .offset = offsetof(Accelerator, measured)},
    {.key = "power"},
    {.key = "kernels"},
    {.key = "base"},
    {0},
};

/* The two 16-bit formats run at one speed, so either stands for both. */
static void read_peaks(Reader *reader, const Node *map, double peaks[PRECISION_COUNT])
{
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

void read_accelerator(Reader *reader, const Node *map, Accelerator *accelerator)
{
    accelerator->devices_per_chip = 1;
    read_fields(reader, map, ACCELERATOR_FIELDS, accelerator);
    read_peaks(reader, node_get(map, "peak"), accelerator->peak_flops_per_s);
    accelerator->power_w = read_power(reader, node_get(map, "power"));
    if (node_get(map, "kernels")) {
        read_fields(reader, node_get(map, "kernels"), KERNEL_FIELDS, &accelerator->kernels);
    }
}
