/* accelerate's YAML, and scripts with the Trainer's arguments. */
#include "tests/fuzz/launch.h"

void fuzz(const char *text)
{
    fuzz_launch(LAUNCH_ACCELERATE, text, "dgx-h100");
}
