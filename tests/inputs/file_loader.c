#include "tests/support/reading.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <string.h>

/* `user` lists paths and their contents, in turn. A folder has none. */
static int load_from_list(void *user, const char *path, const char **bytes, size_t *length)
{
    for (const char *const *file = user; *file; file += 2) {
        if (strcmp(*file, path) == 0) {
            *bytes = file[1];
            *length = file[1] ? strlen(file[1]) : 0;
            return file[1] ? 0 : EISDIR;
        }
    }
    return strcmp(path, "secret.yaml") == 0                           ? EACCES
           : strncmp(path, MESHPLAN_ROOT, strlen(MESHPLAN_ROOT)) == 0 ? LOAD_FROM_FILE_SYSTEM
                                                                      : ENOENT;
}

static const char TINY_CONFIG[] =
    "{\"model_type\": \"llama\", \"hidden_size\": 512, \"num_hidden_layers\": 3, "
    "\"num_attention_heads\": 8, \"vocab_size\": 1000}";

static const char *files[] = {
    "-",
    "base: jobs/base.yaml\ndevices: 32\n",
    "jobs/base.yaml",
    "{model: tiny, cluster: dgx-h100, training: {sequence: 128, global_batch: 64}}",
    "jobs/tiny",
    NULL,
    "jobs/tiny/config.json",
    TINY_CONFIG,
    NULL,
};

Test(file_loader, serves_standard_input_a_base_and_a_models_folder)
{
    Job job;
    Notes notes = {.loader = {load_from_list, files}};
    cr_assert(read_job(&(JobSource){.path = "-"}, &job, &notes), "%s", notes.error);
    cr_assert_eq(job.model.layers, 3);
    cr_assert_str_eq(job.model.name, "tiny");
}

static const char *model_error(const char *path)
{
    static Notes notes;
    Model model;
    notes = (Notes){.loader = {load_from_list, files}};
    JobSource source = {.settings = &(Setting){"model", path, "--model"}, .setting_count = 1};
    read_model_alone(&source, &model, &notes);
    return notes.error;
}

Test(file_loader, decides_which_files_exist_and_why_one_cannot_be_read)
{
    cr_assert(strstr(model_error("secret.yaml"), "cannot read secret.yaml: Permission denied"));
    cr_assert(strstr(model_error("."), "neither a preset nor a file"));
    cr_assert_str_empty(model_error(MESHPLAN_ROOT "/inputs/presets/models/llama3-8b.yaml"));
}
