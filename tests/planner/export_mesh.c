/* Rebuilds the meshes of MaxText and JAX from the exported text alone: MaxText's by the rule that
 * JAX documents for create_device_mesh, written here by prime factors as it is there. */
#include "tests/solver/random_jobs.h"
#include "tests/support/launches.h"
#include "tests/support/scale.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_AXES = 16, MOST_STEPS = 64, SIDES = 3 };

/* A mesh as steps: each belongs to an axis, and takes so many positions of a tier, so far apart. */
typedef struct {
    char axis[32];
    int tier, count, stride;
} Step;

typedef struct {
    Step steps[MOST_STEPS];
    int count;
} Steps;

static void add_step(Steps *mesh, const char *axis, int tier, int count, int stride)
{
    if (count > 1) {
        Step *step = &mesh->steps[mesh->count++];
        *step = (Step){"", tier, count, stride};
        snprintf(step->axis, sizeof step->axis, " %.28s ", axis);
    }
}

static void check_group(const Steps *mesh, const Tiers *tiers, const json_t *layout,
                        const char *group, const char *axes, const char *job)
{
    Spot spots[MOST_DEVICES] = {0};
    int labels[MOST_DEVICES] = {0};
    int devices = 1;
    for (int tier = 0; tier < tiers->count; tier++) {
        devices *= tiers->extent[tier];
    }
    for (int device = 0; device < devices; device++) {
        int rest = device;
        for (const Step *step = mesh->steps; step < mesh->steps + mesh->count; step++) {
            spots[device].on[step->tier] += rest % step->count * step->stride;
            labels[device] =
                labels[device] * step->count + (strstr(axes, step->axis) ? 0 : rest % step->count);
            rest /= step->count;
        }
        for (int other = 0; other < device; other++) {
            if (memcmp(&spots[other], &spots[device], sizeof *spots) == 0) {
                cr_assert_fail("a device is in the mesh twice, for %s", job);
            }
        }
    }
    assert_groups(tiers, spots, labels, devices, layout, group, job);
}

typedef struct {
    char name[32];
    int ici, dcn;
    int on[SIDES];
} Axis;

/* Sets of whole sides, as masks: the most sides first, then the lowest. */
static bool take_whole_sides(Axis *axis, int left[SIDES])
{
    static const int sets[] = {7, 3, 5, 6, 1, 2, 4};
    for (size_t s = 0; s < COUNT_OF(sets) && axis->ici > 1; s++) {
        int product = 1;
        for (int d = 0; d < SIDES; d++) {
            product *= axis->on[d] = sets[s] >> d & 1 ? left[d] : 1;
        }
        if (product == axis->ici) {
            return true;
        }
    }
    axis->on[0] = axis->on[1] = axis->on[2] = 1;
    return axis->ici == 1;
}

/* Tries each way to deal the size's primes to the sides. The criteria are digits of one number. */
static void deal_primes(Axis *axis, const int sides[SIDES], const int left[SIDES], int taken[SIDES],
                        int size, double *best)
{
    if (size == 1) {
        double whole = 1, count = 0, shared = 1;
        for (int d = 0; d < SIDES; d++) {
            whole *= taken[d] == sides[d] ? taken[d] : 1;
            count += taken[d] == sides[d] && sides[d] > 1;
            shared *= left[d] < sides[d] ? taken[d] : 1;
        }
        double score = (((whole * 4 + count) * 1024 + shared) * 1024 + taken[0]) * 1024 + taken[1];
        if (score > *best) {
            *best = score;
            memcpy(axis->on, taken, sizeof axis->on);
        }
        return;
    }
    int prime = 2;
    while (size % prime != 0) {
        prime++;
    }
    for (int d = 0; d < SIDES; d++) {
        taken[d] *= prime;
        if (left[d] % taken[d] == 0) {
            deal_primes(axis, sides, left, taken, size / prime, best);
        }
        taken[d] /= prime;
    }
}

/* `axes` is innermost first. Returns false where JAX would raise. */
static bool lay_on_torus(Axis *axes, int count, const int sides[SIDES], bool splitting, Steps *mesh)
{
    int left[SIDES] = {sides[0], sides[1], sides[2]};
    mesh->count = 0;
    for (Axis *axis = axes; axis < axes + count; axis++) {
        if (splitting) {
            deal_primes(axis, sides, left, (int[]){1, 1, 1}, axis->ici, &(double){0});
        } else if (!take_whole_sides(axis, left)) {
            return false;
        }
        for (int d = 0; d < SIDES; d++) {
            add_step(mesh, axis->name, d, axis->on[d], sides[d] / left[d]);
            left[d] /= axis->on[d];
        }
    }
    return true;
}

/* A row of devices or slices, reshaped. */
static void reshape(const Axis *axes, int count, bool inside, const Tiers *tiers, int tier,
                    Steps *mesh)
{
    int used = 1;
    for (const Axis *axis = axes; axis < axes + count; axis++) {
        for (int size = inside ? axis->ici : axis->dcn; size > 1;) {
            cr_assert_lt(tier, tiers->count);
            int room = tiers->extent[tier] / used;
            int taken = size < room ? size : room;
            cr_assert(size % taken == 0 && room % taken == 0);
            add_step(mesh, axis->name, tier, taken, used);
            size /= taken;
            used = taken == room ? 1 : used * taken;
            tier += taken == room;
        }
    }
}

static int read_axes(const char *words, Axis axes[MOST_AXES])
{
    json_t *names = json_loads(value_of(words, "mesh_axes"), JSON_DISABLE_EOF_CHECK, NULL);
    int count = (int)json_array_size(names);
    int stage = 0;
    int data = 0;
    for (int i = 0; i < count; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)(count - 1 - i)));
        char key[64];
        snprintf(axes[i].name, sizeof axes[i].name, "%s", name);
        stage = strcmp(name, "stage") == 0 ? i : stage;
        data = strcmp(name, "data") == 0 ? i : data;
        snprintf(key, sizeof key, "ici_%s_parallelism",
                 strcmp(name, "stage") == 0 ? "pipeline" : name);
        axes[i].ici = number_of(words, key, 1);
        snprintf(key, sizeof key, "dcn_%s_parallelism",
                 strcmp(name, "stage") == 0 ? "pipeline" : name);
        axes[i].dcn = number_of(words, key, 1);
    }
    cr_assert(axes[stage].ici * axes[stage].dcn == 1 || stage > data, "MaxText would swap them");
    json_decref(names);
    return count;
}

static Steps maxtext_mesh(const char *words, const Tiers *tiers, int dimensions)
{
    Axis axes[MOST_AXES] = {0};
    int count = read_axes(words, axes);
    const int sides[SIDES] = {tiers->extent[0], tiers->extent[1],
                              dimensions == 3 ? tiers->extent[2] : 1};
    Steps mesh = {0};
    if (dimensions == 0 || (dimensions == 2 && sides[0] * sides[1] <= 8)) {
        reshape(axes, count, true, tiers, 0, &mesh);
    } else if (!lay_on_torus(axes, count, sides, false, &mesh)) {
        cr_assert(has_word(words, "allow_split_physical_axes=true"));
        lay_on_torus(axes, count, sides, true, &mesh);
    }
    reshape(axes, count, false, tiers, dimensions ? dimensions : 1, &mesh);
    return mesh;
}

static void check_maxtext(Outcome outcome, json_t *plan, int dimensions, const char *job)
{
    json_t *layout = json_at(plan, "layout");
    const char *words = strstr(outcome.out, "\n-m\n");
    double devices = number_at(plan, "devices");
    cr_assert_eq((int)(strtod(value_of(words, "per_device_batch_size"), NULL) * devices) *
                     number_of(words, "gradient_accumulation_steps", 1),
                 number_at(plan, "global_batch"));
    for (const char *at = strstr(words, ".train\n") + 7;
         strncmp(at, "CONNECTIONS", 11) != 0 && access(SHARED_FOLDER, F_OK) == 0;
         at = strchr(at, '\n') + 1) {
        assert_known("maxtext", at, strcspn(at, "="));
    }
    if (!json_object_get(layout, "placement")) {
        cr_assert_eq(number_of(words, "num_slices", 0), 1);
        return;
    }
    Tiers tiers = tiers_of(plan, json_at(layout, "placement"), dimensions);
    Steps mesh = maxtext_mesh(words, &tiers, dimensions);
    const char *const groups[][2] = {{"tp", " tensor tensor_sequence "},
                                     {"etp", " tensor tensor_sequence "},
                                     {"cp", " context "},
                                     {"pp", " stage "},
                                     {"dp", " data fsdp expert "},
                                     {"ep", " expert "},
                                     {"edp", " data fsdp context "},
                                     {"shard", has_word(words, "shard_optimizer_over_data=true")
                                                   ? " data context "
                                                   : " fsdp context expert "}};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        check_group(&mesh, &tiers, layout, groups[i][0], groups[i][1], job);
    }
}

/* One table of the Python file. Its grid has the outer levels first, from the outermost. */
static Steps jax_mesh(const char *table, const Tiers *tiers, int dimensions)
{
    Steps mesh = {0};
    char axis[32] = "";
    int outer = tiers->count - (dimensions ? dimensions : 1);
    for (const char *c = table; *c != '}'; c++) {
        if (c[0] == ' ' && c[1] == '"') {
            snprintf(axis, sizeof axis, "%.*s", (int)strcspn(c + 2, "\""), c + 2);
        } else if (*c == '(') {
            char *end;
            int place = (int)strtol(c + 1, &end, 10);
            int count = (int)strtol(end + 1, &end, 10);
            add_step(&mesh, axis, place < outer ? tiers->count - 1 - place : place - outer, count,
                     (int)strtol(end + 1, NULL, 10));
        }
    }
    return mesh;
}

static void check_jax(Outcome outcome, json_t *plan, int dimensions, const char *job)
{
    static const char *const groups[][3] = {{"\nAXES", "tp", " tensor "},
                                            {"\nAXES", "cp", " context "},
                                            {"\nAXES", "pp", " stage "},
                                            {"\nAXES", "dp", " data fsdp expert "},
                                            {"\nSTATE_AXES", "shard", " fsdp context expert "},
                                            {"\nEXPERT_AXES", "ep", " expert "},
                                            {"\nEXPERT_AXES", "etp", " tensor "},
                                            {"\nEXPERT_AXES", "edp", " data fsdp context "}};
    json_t *layout = json_at(plan, "layout");
    if (!json_object_get(layout, "placement")) {
        assert_contains(outcome.out, "The devices in a row");
        return;
    }
    Tiers tiers = tiers_of(plan, json_at(layout, "placement"), dimensions);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const char *table = strstr(outcome.out, groups[i][0]);
        Steps mesh = jax_mesh(table ? table : strstr(outcome.out, "\nAXES"), &tiers, dimensions);
        bool whole_state = strcmp(groups[i][1], "shard") == 0 && !strstr(outcome.out, "\"fsdp\"");
        check_group(&mesh, &tiers, layout, groups[i][1],
                    whole_state ? " data context " : groups[i][2], job);
    }
}

/* Two in three of the jobs move to real slices. */
static void check_jobs(const char *target, const char *software, const char *show, unsigned count,
                       void (*check)(Outcome, json_t *, int, const char *))
{
    static const char *const slices[] = {"v5e-8",  "v5e-32",  "v6e-64", "v5p-16",
                                         "v5p-64", "v5p-128", "v4-256"};
    count = scaled_count(count);
    unsigned exported = 0;
    write_stand_ins();
    for (unsigned seed = 0; seed < count; seed++) {
        JobText job = random_job(seed % 2 ? MIX_EXPERTS : MIX_DENSE, seed);
        const char *slice = slices[seed % COUNT_OF(slices)];
        char flags[256] = "";
        int dimensions = seed % 3 == 0 ? 0 : slice[2] == 'e' ? 2 : 3;
        if (dimensions) {
            int chips = (int)strtol(strchr(slice, '-') + 1, NULL, 10) / (dimensions - 1);
            snprintf(
                flags, sizeof flags,
                "--cluster %s --devices %d --global-batch 384 --sequence 2048 --precision bf16",
                slice, chips * (chips <= 32 && seed % 4 < 2 ? 2 : 1));
        }
        Outcome outcome =
            run("echo '%s}' >job; set -- job --software %s %s\n"
                "meshplan plan \"$@\" --top 1 --format json -o plan.json || exit 9\n"
                "meshplan export \"$@\" --to %s --rank 1 -o script && cat script && %s script",
                job.text, software, flags, target, show);
        if (outcome.status == 9) {
            continue;
        }
        output_of(outcome, 0);
        json_t *report = json_load_file("plan.json", 0, NULL);
        check(outcome, json_at(report, "plans.0"), dimensions, job.text);
        json_decref(report);
        exported++;
    }
    cr_log_info("%s: %u of %u jobs exported", target, exported, count);
    cr_assert_geq(exported, count / 3);
}

Test(export_mesh, maxtext)
{
    check_jobs("maxtext", "maxtext", LAUNCH, 80, check_maxtext);
}

Test(export_mesh, jax)
{
    check_jobs("jax", "generic", "true", 30, check_jax);
}
