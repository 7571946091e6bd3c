#include "planner/analysis/launchable.h"

#include "costmodel/integers.h"
#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"
#include "planner/report/layout_words.h"
#include "planner/report/plan/features.h"

#include <jansson.h>
#include <string.h>

enum { MOST_DROPPED = SWITCH_COUNT + 10 };

typedef struct {
    const JobSource *source;
    Job *job;
    Reader *reader;
    const Node *given;
    JobSource kept; /* the source, with a setting that takes each dropped key back */
    Setting *settings;
    bool drops; /* what the framework lacks; otherwise only defaults change */
    bool read;
} Sieve;

const Node *given_keys(Reader *reader, const JobSource *source)
{
    Node *root = node_new(reader, NODE_MAP, (Origin){.file = "command line", .folder = ""});
    if (source->file) {
        const Node *tree = source->file->tree;
        root = source->file->is_report ? job_of_report(reader, tree, source->report_rank)
                                       : node_copy(reader, tree, 0);
        root->kind = NODE_MAP;
        root = resolve(reader, root, PRESET_JOB, "");
    }
    for (int i = 0; i < source->setting_count; i++) {
        if (find_part(source->settings[i].key, NAMES("software", "training", "layout"))) {
            apply_setting(reader, root, &source->settings[i]);
        }
    }
    if (node_get(root, "software")) {
        Node *own = node_copy(reader, node_get(root, "software"), 0);
        node_set(root, "software", resolve(reader, own, PRESET_SOFTWARE, "software"));
    }
    return root;
}

/* Gives the key `value` instead, and says that the framework has `lack`. */
static void drop(Sieve *sieve, const char *section, const char *key, const char *value, Phrase lack)
{
    Reader *reader = sieve->reader;
    const char *path = reader_format(reader, "%s.%s", section, key);
    const Node *node = node_get(node_get(sieve->given, section), key);
    sieve->settings[sieve->kept.setting_count++] =
        (Setting){path, value, sieve->job->software.name};
    reader_warn(reader, node ? node->origin : (Origin){.file = ""}, path,
                "%s has %s, so plans do without; `eval` prices it all the same",
                sieve->job->software.name, lack.text);
}

/* What the profile would take by default, in a year by which it has everything. */
static int newest_flash_version(const Sieve *sieve)
{
    JobSource source = sieve->kept;
    sieve->settings[source.setting_count++] = (Setting){"software.flash_version", "null", ""};
    sieve->settings[source.setting_count++] = (Setting){"software.year", "2100", ""};
    source.whole_json = NULL;
    Job *newest = reader_take(sieve->reader, sizeof *newest);
    Notes *notes = inner_notes(sieve->reader);
    notes->streams = sieve->reader->notes->streams;
    return read_job(&source, newest, notes) ? newest->software.flash_version : NEWEST_FLASH_VERSION;
}

static void sift_software(Sieve *sieve)
{
    const Job *job = sieve->job;
    const Software *software = &job->software;
    const Rules *rules = &software->rules;
    if (node_get(node_get(sieve->given, "software"), "flash_version") &&
        software->flash_version > newest_flash_version(sieve)) {
        drop(sieve, "software", "flash_version", "null",
             phrase("no flash attention %d", software->flash_version));
    }
    /* What a profile has by its year counts too, but a later scaling of fp8 may have ended this. */
    unsigned has = rules->features | (job->features.switches & ~BIT(SWITCH_FP8_PARAM_GATHER));
    for (Switch which = SWITCH_COMPILE; which < SWITCH_COUNT; which++) {
        if (job_has_switch(job, which) && !mask_has(has, (int)which)) {
            drop(sieve, "software", SWITCH_NAMES[which],
                 mask_has(job->features.switches, (int)which) ? "false" : "null",
                 phrase("no %s", SWITCH_NAMES[which]));
        }
    }
    int usual = -1; /* the finest that is no finer than was asked, or else the coarsest */
    for (int scaling = FP8_TENSORWISE; scaling <= FP8_BLOCKWISE; scaling++) {
        bool suits = usual < 0 || scaling <= (int)software->fp8_scaling;
        usual = suits && mask_has(rules->fp8_scalings, scaling) ? scaling : usual;
    }
    if (job->training.precision == PRECISION_FP8 && usual >= 0 &&
        !mask_has(rules->fp8_scalings, (int)software->fp8_scaling)) {
        drop(sieve, "software", "fp8_scaling", FP8_SCALING_NAMES[usual],
             phrase("no %s scaling", FP8_SCALING_NAMES[software->fp8_scaling]));
    }
}

static void sift_training(Sieve *sieve)
{
    const Training *training = &sieve->job->training;
    unsigned states = sieve->job->software.rules.optimizer_states;
    bool narrow = training->optimizer_precision != PRECISION_FP32;
    int first = training->master_weights ? OPTIMIZER_STATE_FP32 : OPTIMIZER_STATE_IN_PLACE_FP32;
    if (!training->master_weights && !mask_has(states, first) && !mask_has(states, first + 1)) {
        drop(sieve, "training", "master_weights", "null",
             phrase("no update of 16-bit weights in place"));
    } else if (!mask_has(states, first + narrow)) {
        drop(sieve, "training", "optimizer_precision", "null",
             phrase("no %s moments %s master weights", narrow ? "bf16" : "fp32",
                    training->master_weights ? "beside" : "without"));
    }
}

static void sift_layout(Sieve *sieve)
{
    const Pins *pins = &sieve->job->pins;
    const Rules *rules = &sieve->job->software.rules;
    unsigned kept = pins->recompute_modules & rules->recompute_modules;
    if (kept != pins->recompute_modules) {
        drop(sieve, "layout", "recompute_modules",
             kept ? reader_format(sieve->reader, "[%s]", show_modules(kept, ", ").text) : "null",
             phrase("no option to recompute %s",
                    show_modules(pins->recompute_modules & ~kept, " or ").text));
    }
    if (pins->offload_share > 0 && pins->offload_share < 1 && !rules->partial_offload) {
        drop(sieve, "layout", "offload_share", "null",
             phrase("no offload of a share of the activations"));
    }
    const Choice *recompute = &pins->choices[KEY_RECOMPUTE];
    if (recompute->count == 1 && recompute->values[0] == RECOMPUTE_SELECTIVE &&
        !rules->selective_recompute) {
        drop(sieve, "layout", "recompute", "null", phrase("no recomputation but of whole layers"));
    }
    if (pins->rounds > 1 && !rules->pipeline_rounds) {
        drop(sieve, "layout", "rounds", "null", phrase("no pipeline that runs in several rounds"));
    }
}

/* A job that pins only schedules that cannot be compiled is not compiled. */
static void sift_compile(Sieve *sieve)
{
    const Job *job = sieve->job;
    const Software *software = &job->software;
    bool compiles = !software->compile;
    for (int schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        compiles |= job_allows(job, KEY_SCHEDULE, schedule) &&
                    mask_has(software->launch.schedules_with_compile, schedule);
    }
    const Choice *pp = &job->pins.choices[KEY_PP];
    if (compiles || (pp->count == 1 && pp->values[0] == 1)) {
        return;
    }
    if (!mask_has(software->named_switches, SWITCH_COMPILE)) {
        sieve->settings[sieve->kept.setting_count++] =
            (Setting){"software.compile", "false", software->name};
        if (sieve->reader->notes->from_report) {
            notes_warn(sieve->reader->notes,
                       "%s cannot compile a model under this schedule, so the plan is priced again "
                       "without compile",
                       software->name);
        }
    } else if (sieve->drops) {
        drop(sieve, "software", "compile", "false", phrase("no compile under this schedule"));
    }
}

bool read_job_again(const JobSource *source, Job *job, Notes *notes)
{
    if (source->whole_json) {
        json_decref(*source->whole_json);
        *source->whole_json = NULL;
    }
    memset(notes->layout_places, 0, sizeof notes->layout_places);
    return read_job(source, job, notes);
}

static void sift(Reader *reader, void *argument)
{
    Sieve *sieve = argument;
    const JobSource *source = sieve->source;
    sieve->reader = reader;
    sieve->given = given_keys(reader, source);
    sieve->settings =
        reader_take(reader, (size_t)(source->setting_count + MOST_DROPPED) * sizeof(Setting));
    for (int i = 0; i < source->setting_count; i++) {
        sieve->settings[i] = source->settings[i];
    }
    sieve->kept.settings = sieve->settings;
    sift_compile(sieve);
    if (sieve->drops) {
        sift_software(sieve);
        sift_training(sieve);
        sift_layout(sieve);
    }
    if (sieve->kept.setting_count > source->setting_count) {
        sieve->read = read_job_again(&sieve->kept, sieve->job, reader->notes);
    }
}

static bool read_and_sift(JobSource source, Job *job, Notes *notes, bool drops)
{
    if (!read_job_for_profile(&source, job, notes)) {
        return false;
    }
    Sieve sieve = {&source, job, .kept = source, .drops = drops, .read = true};
    bool settled = job_serves(job) || !(drops || job_pins(job, KEY_SCHEDULE));
    return settled || (reader_run(notes, sift, &sieve) && sieve.read);
}

bool read_pinned_job(const JobSource *source, Job *job, Notes *notes)
{
    return read_and_sift(*source, job, notes, false);
}

bool read_launchable_job(const JobSource *source, Job *job, Notes *notes)
{
    bool read = read_and_sift(*source, job, notes, true);
    job->launchable = !job_serves(job);
    return read;
}
