/* Hugging Face's config.json. */
#include "inputs/job/job_file.h"
#include "tests/fuzz/harness.h"

#include <math.h>

void fuzz(const char *text)
{
    (void)text;
    Model model;
    JobSource source = {.settings = &(Setting){"model", INPUT_PATH, "--model"}, .setting_count = 1};
    Notes *notes = fresh_notes();
    bool read = read_model_alone(&source, &model, notes);
    check_outcome(read, notes);
    require(!read || (isfinite(model_parameters(&model)) && model_parameters(&model) > 0),
            "a model has a number of parameters");
}
