/* Every sentence is true of the numbers beside it. Each is read back from the page, and set
 * against the JSON. */
#include "tests/solver/random_jobs.h"
#include "tests/support/scale.h"
#include "tests/support/sentences.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdio.h>

static const struct {
    const char *words;
    const char *key;
} PARTS[] = {
    {"compute", "compute_s"},
    {"recomputation", "recompute_s"},
    {"pipeline bubbles", "bubble_s"},
    {"optimizer updates", "optimizer_s"},
    {"tp traffic", "tp_s"},
    {"cp traffic", "cp_s"},
    {"ep traffic", "ep_s"},
    {"pp traffic", "pp_s"},
    {"dp traffic", "dp_s"},
    {"offload", "offload_s"},
    {"waiting for the host", "host_s"},
    {"stragglers", "straggler_s"},
};

static bool starts(const char *text, const char *words)
{
    return strncmp(text, words, strlen(words)) == 0;
}

static size_t part_named(const Answer *answer, const char *text)
{
    size_t part = 0;
    while (part < COUNT_OF(PARTS) && !starts(text, PARTS[part].words)) {
        part++;
    }
    check_true(answer, part < COUNT_OF(PARTS), text, "no such part");
    return part;
}

static double part_s(const json_t *plan, size_t part)
{
    return number_at(json_at(plan, "time"), PARTS[part].key);
}

/* Each avoidable loss that is named is the largest of those left, and none that is left prints as
 * 5%. */
static void check_losses(const Answer *answer, const char *page, const json_t *plan)
{
    double step_s = number_at(plan, "step_s");
    const char *line = after_anywhere(page, "Devices compute for ");
    check_printed(answer, line, part_s(plan, 0) / step_s);
    bool named[COUNT_OF(PARTS)] = {true};
    const char *stragglers = after(line, "stragglers, which no layout avoids, takes ");
    if (stragglers) {
        size_t part = part_named(answer, "stragglers");
        check_printed(answer, stragglers, part_s(plan, part) / step_s);
        named[part] = true;
    }
    const char *largest = after(line, "largest avoidable loss is ");
    check_true(answer, !largest || !starts(largest, "stragglers"), line, "no layout avoids them");
    for (const char *at = largest; at; at = after(at, "; then ")) {
        size_t part = part_named(answer, at);
        check_printed(answer, after(at, ", at "), part_s(plan, part) / step_s);
        named[part] = true;
        for (size_t other = 0; other < COUNT_OF(PARTS); other++) {
            check_true(answer, named[other] || part_s(plan, other) <= part_s(plan, part), line,
                       "another is larger");
        }
    }
    check_true(answer, after(line, "Nothing else takes 5%"), line, "no last sentence");
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        check_true(answer, named[part] || round(1000 * part_s(plan, part) / step_s) < 50, line,
                   PARTS[part].words);
    }
}

/* "X slower: it spends A more on a, B less on b": each amount is right, and they add up. */
static void check_difference(const Answer *answer, const char *text, const json_t *slower,
                             const json_t *faster)
{
    check_printed(answer, text,
                  number_at(faster, "tokens_per_s") / number_at(slower, "tokens_per_s") - 1);
    double scale = number_at(slower, "global_batch") / number_at(faster, "global_batch");
    double whole_s = number_at(slower, "step_s") - scale * number_at(faster, "step_s");
    double sum_s = 0;
    double error_s = 0.001 * whole_s;
    for (const char *at = after(text, "it spends "); at; at = after(at, ", ")) {
        at += starts(at, "and ") ? strlen("and ") : 0;
        Printed amount = read_printed(at);
        double sign = starts(amount.end, " more") ? 1 : -1;
        const char *what = after(at, " on ");
        if (!starts(what, "the rest")) {
            size_t part = part_named(answer, what);
            check_printed(answer, at, sign * (part_s(slower, part) - scale * part_s(faster, part)));
        }
        sum_s += sign * amount.value;
        error_s += amount.error;
    }
    check_true(answer, sum_s > 0 && fabs(sum_s - whole_s) <= error_s, text, "they do not add up");
}

static void check_axes(const Answer *answer, const char *page, const json_t *plan)
{
    static const char *const axes[] = {"tp", "cp", "ep", "pp", "dp"};
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        char words[32];
        snprintf(words, sizeof words, "- %s sends ", axes[i]);
        const char *line = after_anywhere(page, words);
        if (!line) {
            continue;
        }
        double bytes = 0;
        for (size_t t = 0; t < json_array_size(json_at(plan, "traffic")); t++) {
            const json_t *traffic = json_array_get(json_at(plan, "traffic"), t);
            bool counts = strcmp(text_at(traffic, "axis"), axes[i]) == 0 &&
                          starts(after(line, " over "), text_at(traffic, "level"));
            bytes += counts ? number_at(traffic, "bytes") : 0;
        }
        check_printed(answer, line, bytes);
        snprintf(words, sizeof words, "%s traffic", axes[i]);
        double exposed_s = part_s(plan, part_named(answer, words));
        if (after(line, "all of it is hidden")) {
            check_true(answer, exposed_s < 1e-6 * number_at(plan, "step_s"), line, "some shows");
        } else {
            check_printed(answer, after(line, after(line, "; only ") ? "; only " : "; "),
                          exposed_s);
        }
    }
}

static void check_rivals(const Answer *answer, const char *page, const json_t *first)
{
    const json_t *second = json_array_get(json_at(answer->json, "plans"), 1);
    const char *line = after(after_anywhere(page, "- Plan 2 ("), ") ");
    check_true(answer, !second == !line, line, "plan 2");
    if (line && starts(line, "is as fast")) {
        check_true(answer,
                   number_at(first, "tokens_per_s") < 1.0005 * number_at(second, "tokens_per_s"),
                   line, "it is slower");
    } else if (line && starts(line, "is ")) {
        check_difference(answer, after(line, "is "), second, first);
    } else if (line && starts(line, "costs ")) {
        const char *const hours = "run.per_billion_tokens.device_hours";
        check_printed(answer, after(line, "costs "),
                      number_at(second, hours) / number_at(first, hours) - 1);
    } else if (line) {
        const char *const kept = "run.goodput_tokens_per_s";
        check_printed(answer, after(line, "keeps "),
                      1 - number_at(second, kept) / number_at(first, kept));
    }
    if ((line = after(after_anywhere(page, "Plan 2 has a"), " "))) {
        double chance = number_at(answer->json, "chances_of_beating_first.1");
        check_printed(answer, line, fmin(0.99, fmax(0.01, chance)));
        check_true(answer, !!after(line, "too close") == (chance >= 0.3 && chance <= 0.7), line,
                   "close or not");
    }
    if ((line = after_anywhere(page, "'s limits cost "))) {
        const json_t *freed = json_at(answer->json, "framework_limits");
        check_printed(answer, line,
                      number_at(freed, "tokens_per_s") / number_at(first, "tokens_per_s") - 1);
        check_printed(answer, after(line, " takes "), number_at(freed, "step_s"));
    }
    const json_t *best = json_object_get(answer->json, "best");
    if (json_is_object(best) && (line = after_anywhere(page, "- It is "))) {
        check_difference(answer, line, first, best);
    } else if (json_is_object(best)) {
        check_true(answer,
                   number_at(best, "tokens_per_s") < 1.0005 * number_at(first, "tokens_per_s"),
                   after_anywhere(page, "No layout that"), "one is");
    }
}

/* "X slower" or "X longer", and else the other way. */
static void check_lag(const Answer *answer, const char *text, const json_t *plan,
                      const json_t *other)
{
    const char *word = read_printed(text).end;
    double sign = starts(word, " slower") || starts(word, " longer") ? 1 : -1;
    check_printed(answer, text,
                  sign * (number_at(plan, "step_s") / number_at(other, "step_s") - 1));
}

static void check_run(const Answer *answer, const char *page, const json_t *plan)
{
    const json_t *run = json_at(plan, "run");
    const char *line = after_anywhere(page, " tokens take ");
    if (!json_is_number(json_at(run, "time_s")) || strstr(page, "hardly advances")) {
        return;
    }
    check_printed(answer, line, number_at(run, "time_s"));
    check_printed(answer, after(line, " and "), number_at(run, "device_hours"));
    check_printed(answer, after(line, "which cost "), 2.5 * number_at(run, "device_hours"));
    check_true(answer, json_is_null(json_at(run, "mtbf_s")) == !!after(line, "out failures"), line,
               "failures");
    const char *deadline = after(line, "The deadline of ");
    if (deadline) {
        check_printed(answer, after(deadline, " leaves "),
                      1 - number_at(run, "time_s") / read_printed(deadline).value);
    }
    if (after(line, "goodput of ")) {
        check_printed(answer, after(line, "goodput of "), number_at(run, "goodput"));
    }
}

static void check_recommendation(const Answer *answer, const char *page, const json_t *first)
{
    const json_t *chosen = json_at(answer->json, "recommended");
    const char *line = after_anywhere(page, "\nRecommended");
    check_printed(answer, after(line, ", at "), number_at(chosen, "step_s"));
    check_printed(answer, after(line, " a step and "), number_at(chosen, "memory.peak_bytes"));
    check_printed(answer, after(line, " leaves "), number_at(chosen, "memory.limit_bytes"));
    check_true(answer, json_is_true(json_at(chosen, "fits")), line, "it does not fit");
    if (after(line, "predicted ")) {
        check_lag(answer, after(line, "predicted "), chosen, first);
    } else {
        check_true(answer, number_at(chosen, "rank") == 1, line, "it is not first");
    }
    const json_t *simplest = json_at(answer->json, "simplest");
    const char *offer = after(after_anywhere(page, "The simplest layout"), "would take ");
    if (offer) {
        check_printed(answer, offer, number_at(simplest, "step_s"));
        check_lag(answer, after(offer, ", or "), simplest, chosen);
        check_true(answer,
                   !after(line, "no simpler plan is close") ||
                       number_at(simplest, "step_s") > 1.05 * number_at(first, "step_s") ||
                       number_at(simplest, "chance_of_beating_first") < 0.3,
                   line, "the simplest is close");
    }
    check_run(answer, page, chosen);
}

static void check_overflow(const Answer *answer, const char *page, const json_t *plan)
{
    static const char *const items[][2] = {{"weights", "weights_bytes"},
                                           {"gradients", "gradients_bytes"},
                                           {"optimizer state", "optimizer_bytes"},
                                           {"saved activations", "activations_bytes"},
                                           {"gathered shards", "gathered_bytes"},
                                           {"logits", "logits_bytes"},
                                           {"working tensors", "working_bytes"},
                                           {"allocator slack", "slack_bytes"},
                                           {"runtime", "runtime_bytes"}};
    const char *line = after_anywhere(page, "The largest item is ");
    const json_t *memory = json_at(plan, "memory");
    size_t largest = 0;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        largest =
            number_at(memory, items[i][1]) > number_at(memory, items[largest][1]) ? i : largest;
    }
    check_true(answer, starts(line, items[largest][0]), line, items[largest][0]);
    check_printed(answer, after(line, ", at "), number_at(memory, items[largest][1]));
    line = after_anywhere(page, " needs ");
    check_printed(answer, line, number_at(memory, "peak_bytes"));
    check_printed(answer, after(line, "the limit is "), number_at(memory, "limit_bytes"));
}

static bool uses_word(const char *page, const char *word)
{
    for (const char *at = page; (at = strstr(at, word)); at++) {
        char next = at[strlen(word)];
        if ((at[-1] == ' ' || at[-1] == '(') && !isalpha((unsigned char)next) && next != '_') {
            return true;
        }
    }
    return false;
}

static void check_terms(const Answer *answer, const char *page)
{
    static const char *const jargon[] = {
        "tp",  "cp",   "pp",    "dp",          "ep",         "etp",  "edp",     "sp",
        "MFU", "TTFT", "TPOT",  "HBM",         "stragglers", "GLPK", "exposed", "KV",
        "NIC", "zero", "shard", "micro_batch", "hops",       "cut",  "goodput"};
    const char *body = strchr(page, '\n');
    for (size_t i = 0; i < COUNT_OF(jargon); i++) {
        char entry[32];
        snprintf(entry, sizeof entry, " %s: ", jargon[i]);
        check_true(answer, !uses_word(body, jargon[i]) || strstr(body, entry), jargon[i],
                   "unexplained");
    }
    check_true(answer, !strchr(body, '@') || strstr(body, "dp@leaf is dp traffic"), "@",
               "unexplained");
}

static void check_training(const Answer *answer, bool ranks)
{
    const json_t *first = json_array_get(json_at(answer->json, "plans"), 0);
    for (size_t form = 0; form < COUNT_OF(answer->pages); form++) {
        const char *page = answer->pages[form];
        check_terms(answer, page);
        if (strstr(page, "The largest item")) {
            check_overflow(answer, page, first ? first : json_at(answer->json, "nearest"));
        }
        if (!first) {
            continue;
        }
        check_losses(answer, page, first);
        check_axes(answer, page, first);
        check_rivals(answer, page, first);
        const char *range = after_anywhere(page, "real runs would take ");
        check_printed(answer, range, number_at(first, "step_range_s.0"));
        check_printed(answer, after(range, " to "), number_at(first, "step_range_s.1"));
        if (ranks) {
            check_recommendation(answer, page, first);
        } else if (form == 0) {
            check_run(answer, page, first);
        }
    }
}

/* Two in three ask about the whole run, under each objective in turn. */
static Question random_question(unsigned seed)
{
    static const char *const objectives[] = {"step", "step", "cost", "goodput"};
    Question question = {0};
    JobText job = (seed % 2 ? random_featured_job : random_job)((Mix)(seed % 3), 17000 + seed);
    snprintf(question.text, sizeof question.text, "%s}", job.text);
    if (seed / 3 % 3) {
        question_set(&question, "training.total_tokens", "50B");
        question_set(&question, "cluster.price_per_device_hour", "2.5");
        question_set(&question, "objective", "%s", objectives[seed / 2 % 4]);
    }
    if (seed / 3 % 3 == 2) {
        question_set(&question, "cluster.failures.device_mtbf", "2000 h");
        question_set(&question, "training.deadline", "%u d", 3 + seed % 20);
    }
    return question;
}

Test(true_sentences, of_the_plans_of_random_jobs_and_of_their_last_layouts)
{
    size_t planned = 0;
    for (unsigned seed = 0; seed < scaled_count(24); seed++) {
        Question question = random_question(seed);
        Answer ranking = ask(meshplan_plan, &question);
        size_t count = json_array_size(json_object_get(ranking.json, "plans"));
        if (ranking.json) {
            check_training(&ranking, true);
        }
        if (count > 0 && seed % 4 == 0) {
            question_pin(&question, json_array_get(json_at(ranking.json, "plans"), count - 1));
            Answer last = ask(meshplan_eval, &question);
            check_true(&last, last.status == MESHPLAN_DONE, "", "it is refused");
            check_training(&last, false);
            answer_free(&last);
        }
        planned += count > 0;
        answer_free(&ranking);
    }
    cr_assert_gt(planned, 0);
}

/* Stragglers pass 5% here, and plan 2 loses on several parts and gains most on one. */
Test(true_sentences, of_a_large_job_whose_second_plan_trades_one_loss_for_others)
{
    Question question = {.text = "{model: llama3-70b, cluster: dgx-h100, devices: 1024, "
                                 "training: {sequence: 8192, global_batch: 512}}"};
    Answer answer = ask(meshplan_plan, &question);
    check_training(&answer, true);
    assert_contains(answer.pages[0], "stragglers, which no layout avoids, takes ");
    assert_contains(answer.pages[0], " less on ");
    answer_free(&answer);
}

/* Plan 2 has twice the devices, and so is sure to be faster, which is not what was asked. */
Test(true_sentences, a_ranking_by_cost_gives_no_chance_of_speed_on_other_devices)
{
    Question question = {.text =
                             "{model: llama3-8b, cluster: dgx-h100, devices: {min: 8, max: 16}, "
                             "training: {sequence: 4096, global_batch: 64}, objective: cost, "
                             "layout: {tp: 1, cp: 1, pp: 1}}"};
    Answer answer = ask(meshplan_plan, &question);
    check_training(&answer, true);
    assert_contains(answer.pages[0], "Plan 2 (dp 16 on 16 devices) costs");
    cr_assert_null(strstr(answer.pages[0], "chance of beating"));
    answer_free(&answer);
}

static void check_phase(const Answer *answer, const char *text, const json_t *phase)
{
    double longest_s = 0;
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)phase, key, value)
    {
        longest_s = fmax(longest_s, strcmp(key, "time_s") == 0 ? 0 : json_number_value(value));
    }
    check_printed(answer, after(text, " ("), longest_s / number_at(phase, "time_s"));
}

static void check_serving(const Answer *answer, const json_t *plan)
{
    const char *page = answer->pages[0];
    const char *line = after_anywhere(page, "\nRecommended");
    check_printed(answer, after(line, " gives "), number_at(plan, "tokens_per_s_per_device"));
    const char *met = after(after(line, "That meets the limit"), " of ");
    check_true(answer, json_is_true(json_at(plan, "meets_limits")), line, "it misses them");
    if (met) {
        const char *latency = after(met, "on TPOT") ? "TPOT of " : "TTFT of ";
        Printed own = read_printed(after(line, latency));
        check_true(answer, own.value - own.error <= read_printed(met).value, line, "it does not");
    }
    line = after_anywhere(page, "Prefill is limited by ");
    check_phase(answer, line, json_at(plan, "phases.prefill"));
    check_phase(answer, after(line, "and decode by "), json_at(plan, "phases.decode"));
    check_printed(answer, after_anywhere(page, "cache has room for "),
                  number_at(plan, "max_requests_per_group"));
    const char *other = after(after_anywhere(page, "\nWith "), " gives ");
    const char *gain = after(other, ": ");
    if (gain) {
        Printed rate = read_printed(other);
        Printed share = read_printed(gain);
        double own = number_at(plan, "tokens_per_s_per_device");
        double said = own * (1 + (starts(share.end, " less") ? -1 : 1) * share.value);
        check_true(answer, fabs(said - rate.value) <= rate.error + own * share.error, other,
                   "not that much");
    }
}

Test(true_sentences, of_random_serving_jobs)
{
    size_t planned = 0;
    for (unsigned seed = 0; seed < scaled_count(12); seed++) {
        Question question = {0};
        snprintf(question.text, sizeof question.text, "%s}",
                 random_serving_job((Mix)(seed % 3), 17000 + seed).text);
        Answer answer = ask(meshplan_plan, &question);
        for (size_t form = 0; answer.json && form < COUNT_OF(answer.pages); form++) {
            check_terms(&answer, answer.pages[form]);
        }
        if (answer.status == MESHPLAN_DONE) {
            check_serving(&answer, json_at(answer.json, "plans.0"));
            planned++;
        }
        answer_free(&answer);
    }
    cr_assert_gt(planned, 0);
}
