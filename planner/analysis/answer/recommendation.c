#include "inputs/syntax/names.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/learn/lessons.h"
#include "planner/export/exporter.h"
#include "solver/learning/cheaper.h"

#include <string.h>

const Exporter *own_exporter(const Job *job)
{
    for (int i = 0; i < EXPORTER_COUNT; i++) {
        if (!EXPORTERS[i]->serves &&
            starts_with(job->software.launch.framework, EXPORTERS[i]->name)) {
            return EXPORTERS[i];
        }
    }
    return job->cluster.torus.dimensions ? &JAX_EXPORTER : NULL;
}

/* As one word of a shell, on one line. */
static const char *quoted(Reader *reader, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,/%+=:@-";
    if (*text && !text[strspn(text, plain)]) {
        return text;
    }
    char *word = reader_take(reader, 4 * strlen(text) + 3);
    char *end = stpcpy(word, "'");
    for (; *text; text++) {
        bool control = (unsigned char)*text < ' ' || *text == 0x7f;
        end = stpcpy(end, *text == '\'' ? "'\\''" : control ? " " : (char[]){*text, '\0'});
    }
    *end = '\'';
    return word;
}

/* The call's own job, as the command line gives it. */
static Words export_command(Call *call, const Exporter *exporter)
{
    Reader *reader = call->reader;
    const JobSource *source = &call->job;
    const char *runs = call_option(call, "--runs");
    Words pieces = {0};
    words_add(reader, &pieces, "meshplan export");
    if (source->file) {
        words_add(reader, &pieces,
                  reader_format(reader, "%s",
                                quoted(reader, source->path && strcmp(source->path, "-") != 0
                                                   ? source->path
                                                   : "JOB")));
    }
    for (int i = 0; i < source->setting_count; i++) {
        const Setting *setting = &source->settings[i];
        bool own_flag = starts_with(setting->flag, "--") && strcmp(setting->flag, "--set") != 0;
        const char *value = own_flag ? setting->value
                                     : reader_format(reader, "%s=%s", setting->key, setting->value);
        words_add(reader, &pieces,
                  reader_format(reader, "%s %s", own_flag ? quoted(reader, setting->flag) : "--set",
                                quoted(reader, value)));
    }
    if (runs) {
        words_add(reader, &pieces, reader_format(reader, "--runs %s", quoted(reader, runs)));
    }
    words_add(reader, &pieces, reader_format(reader, "--to %s --rank recommended", exporter->name));
    return pieces;
}

/* The one that writes the job's plans as they are. A fork's would be planned again, or refused,
 * under the framework's own rules. Only some engines have one. */
static const Exporter *faithful_exporter(const Job *job)
{
    if (job_serves(job)) {
        for (int i = 0; i < EXPORTER_COUNT; i++) {
            if (strcmp(job->software.name, EXPORTERS[i]->name) == 0) {
                return EXPORTERS[i];
            }
        }
        return NULL;
    }
    const Exporter *own = own_exporter(job);
    bool faithful = own && (own->builds_mesh || own->choose_profile ||
                            strcmp(own->name, job->software.launch.framework) == 0);
    return faithful ? own : &SLURM_EXPORTER;
}

void answer_recommend(Call *call, Report *report)
{
    const Job *job = report->job;
    const SearchResult *result = report->result;
    Recommended *recommended = reader_take(call->reader, sizeof *recommended);
    Recommendation *found = &recommended->found;
    if (job_serves(job)) {
        found->chosen.plan = found->simplest.plan = result->plans[0];
        recommended->rank = 1;
    } else {
        recommend(job, &report->options, call_learning(call), result, found);
    }
    const Exporter *exporter = faithful_exporter(job);
    if (exporter) {
        recommended->export_to = exporter->name;
        recommended->command = export_command(call, exporter);
    }
    Plan *chosen = &found->chosen.plan;
    for (int i = 0; i < result->plan_count && !recommended->rank; i++) {
        const Plan *listed = &result->plans[i];
        if (same_config(&listed->config, &chosen->config) &&
            listed->in_rank_order == chosen->in_rank_order &&
            listed->step_s > chosen->step_s * (1 - 1e-9)) {
            *chosen = *listed;
            recommended->rank = i + 1;
        }
    }
    give_learned_ranges(call, job, chosen, 1);
    give_learned_ranges(call, job, &found->simplest.plan, 1);
    recommended->chosen_details =
        detail_plans(call, job, chosen, 1, !recommended->rank && call_wants(call, EXTRA_PICTURES));
    recommended->simplest_details = detail_plans(call, job, &found->simplest.plan, 1, 0);
    report->recommended = recommended;
}

const Plan *recommended_plan(Call *call, const Job *job, const SearchResult *result)
{
    Report report = {.job = job, .options = call->search, .result = result};
    answer_recommend(call, &report);
    if (report.recommended->found.cut_short) {
        notes_warn(call->notes, "the search stopped early, so `plan` may recommend another layout");
    }
    return &report.recommended->found.chosen.plan;
}

int read_rank(Call *call)
{
    const char *asked = call_option(call, "--rank");
    return asked && name_index(NAMES("recommended"), asked) == 0
               ? RANK_RECOMMENDED
               : call_count(call, "--rank", MAX_TOP, 0, ", or recommended");
}
