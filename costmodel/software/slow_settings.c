#include "costmodel/software/slow_settings.h"

#include <stddef.h>

const char *const SLOW_SETTING_NAMES[] = {
    "NCCL_IB_DISABLE",         "NCCL_NET_GDR_LEVEL",   "NCCL_P2P_DISABLE",
    "NCCL_SHM_DISABLE",        "CUDA_LAUNCH_BLOCKING", "PYTORCH_NO_CUDA_MEMORY_CACHING",
    "TORCH_DISTRIBUTED_DEBUG", "deterministic-mode",   "timing-log-level",
    "log-params-norm",         "num-workers",          NULL};

const char *const SLOW_SETTING_HARMS[SLOW_SETTING_COUNT] = {
    "sends traffic between hosts over TCP, not RDMA",
    "copies traffic between hosts through their memory",
    "keeps traffic off the links between a host's GPUs",
    "sends what those links do not carry through the NIC",
    "makes the host wait for every kernel",
    "asks the driver for every tensor",
    "checks every collective on the host",
    "rules out the fastest kernels",
    "waits for the device around every timed pass",
    "reads every weight once more in each step",
    "loads data in the process that launches kernels",
};
