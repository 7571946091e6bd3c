/* The profile of a job that names none: the cluster's usual one, if that can launch the job. */
#include "costmodel/software/launch_checks.h"
#include "planner/analysis/answer/answer.h"
#include "planner/analysis/launchable.h"
#include "solver/search.h"

#include <stdlib.h>

/* Lists end with NULL. The last of each is the usual profile without its launch rules. */
static const char *const *other_profiles(const Job *job, const Notes *notes)
{
    static const char *const on_torus[] = {"jax", NULL};
    static const char *const for_lora[] = {"accelerate", "accelerate-deepspeed", "torchtitan",
                                           "deepspeed",  "megatron-fork",        NULL};
    /* A saved report names any profile but the usual one, so one that names none was made without
     * these fallbacks. */
    bool tunes = job->training.lora.rank && !notes->from_report;
    return job->cluster.torus.dimensions ? on_torus : tunes ? for_lora : for_lora + 4;
}

static bool can_launch(JobSource source, const char *profile, const Notes *outer, Job *job)
{
    Notes *notes = calloc(1, sizeof *notes);
    if (!notes) {
        return false;
    }
    notes->loader = outer->loader;
    notes->streams = outer->streams;
    source.software = profile;
    source.whole_json = NULL;
    bool can = read_job(&source, job, notes) && !bar_job(job);
    free(notes);
    job->launchable = true;
    return can && !search_rejects_pins(job);
}

bool read_job_for_profile(JobSource *source, Job *job, Notes *notes)
{
    if (!read_job(source, job, notes)) {
        return false;
    }
    if (job_serves(job) || !notes->usual_software || !bar_job(job)) {
        return true;
    }
    Phrase lack = show_job_lack(job);
    const char *const *profile = other_profiles(job, notes);
    for (bool first = true; profile[1] && !can_launch(*source, *profile, notes, job);
         profile++, first = false) {
        if (first) { /* the one that the user would expect */
            lack = bar_job(job) ? show_job_lack(job)
                                : phrase("%s has no layout with these pins", *profile);
        }
    }
    source->software = *profile;
    if (!profile[1]) {
        notes_warn(notes,
                   "%s, so the job has the profile %s, which assumes code of your own; only "
                   "--to jax and --to slurm export it",
                   lack.text, *profile);
    }
    return read_job_again(source, job, notes);
}
