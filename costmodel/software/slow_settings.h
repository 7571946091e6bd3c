/* Settings that are known to slow a run down, and that no plan prices. */
#ifndef COSTMODEL_SOFTWARE_SLOW_SETTINGS_H
#define COSTMODEL_SOFTWARE_SLOW_SETTINGS_H

typedef enum {
    SLOW_NO_RDMA,
    SLOW_NO_GPU_DIRECT,
    SLOW_NO_PEER_ACCESS,
    SLOW_NO_SHARED_MEMORY,
    SLOW_BLOCKING_LAUNCHES,
    SLOW_NO_CACHING_ALLOCATOR,
    SLOW_COLLECTIVE_CHECKS,
    SLOW_DETERMINISM,
    SLOW_TIMERS,
    SLOW_PARAMETER_NORM,
    SLOW_NO_LOADER_WORKERS,
    SLOW_SETTING_COUNT
} SlowSetting;

/* As a job names them: an environment variable, or an option without its dashes. */
extern const char *const SLOW_SETTING_NAMES[];

/* What each does, as the end of a sentence that starts with its name. */
extern const char *const SLOW_SETTING_HARMS[SLOW_SETTING_COUNT];

#endif
