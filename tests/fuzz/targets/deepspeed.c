/* DeepSpeed's JSON. */
#include "tests/fuzz/launch.h"

void fuzz(const char *text)
{
    fuzz_launch(LAUNCH_DEEPSPEED, text, "dgx-h100");
}
