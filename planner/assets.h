/* Files that the build embeds, each as a string named after it. */
#ifndef PLANNER_ASSETS_H
#define PLANNER_ASSETS_H

/* report/html */
extern const char PAGE_CSS[], PICTURE_CSS[], PAGE_JS[];

/* export/torchtitan */
extern const char RECIPE_PY[], LLAMA3_PY[], QWEN3_PY[], DEEPSEEK_V3_PY[], GPT_OSS_PY[],
    QWEN3_5_PY[];

/* export/accelerate */
extern const char PARK_WEIGHTS_PY[];

#endif
