/* Runs the checks that freeze.py recorded from each released program. A check is a line of JSON:
 *
 *     run      a shell command, run in a copy of the release's folder
 *     exit     the exit codes that it may give
 *     states   JSON that its output must contain; the output may have more keys
 *     keys     {"PATH TYPE": "KEY KEY..."}: keys that the objects at PATH have, of that type
 *     prints   texts that its output must contain
 *     columns  names that its CSV header must have, in this order
 */
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_states(const json_t *found, json_t *stated, const char *where)
{
    char inner[4096];
    const char *key = NULL;
    size_t index = 0;
    json_t *part = NULL;
    cr_assert(found, "%s is missing", where);
    if (json_is_object(stated)) {
        cr_assert(json_is_object(found), "%s is no object", where);
        json_object_foreach(stated, key, part)
        {
            snprintf(inner, sizeof inner, "%s.%s", where, key);
            assert_states(json_object_get(found, key), part, inner);
        }
    } else if (json_is_array(stated)) {
        cr_assert(json_is_array(found) && json_array_size(found) == json_array_size(stated),
                  "%s is no list of %zu", where, json_array_size(stated));
        json_array_foreach(stated, index, part)
        {
            snprintf(inner, sizeof inner, "%s.%zu", where, index);
            assert_states(json_array_get(found, index), part, inner);
        }
    } else if (json_is_number(stated) && json_is_number(found)) {
        double was = json_number_value(stated);
        double is = json_number_value(found);
        cr_assert(fabs(is - was) <= 1e-12 * fabs(was), "%s is %.15g, not %.15g", where, is, was);
    } else {
        cr_assert(json_equal(found, stated), "%s is %s, not %s", where,
                  json_dumps(found, JSON_ENCODE_ANY), json_dumps(stated, JSON_ENCODE_ANY));
    }
}

/* A key that the release only ever gave as null has the type `any`. */
static bool has_type(const json_t *value, const char *type)
{
    static const char *const NAMES[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null"};
    return value && (strcmp(type, "any") == 0 || strcmp(type, NAMES[json_typeof(value)]) == 0 ||
                     (strcmp(type, "number") == 0 && json_is_integer(value)));
}

/* Whether a value of this type lies at a path such as ".plans.*.step_s"; `*` is any item. */
static bool has_path(const json_t *value, const char *path, const char *type)
{
    if (!*path) {
        return has_type(value, type);
    }
    size_t length = strcspn(++path, ".");
    if (*path != '*') {
        return has_path(json_object_getn(value, path, length), path + length, type);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (has_path(json_array_get(value, i), path + length, type)) {
            return true;
        }
    }
    return false;
}

static void assert_keys(const json_t *report, json_t *keys, const char *command)
{
    const char *place = NULL;
    json_t *names = NULL;
    json_object_foreach(keys, place, names)
    {
        const char *type = strchr(place, ' ') + 1;
        for (const char *name = json_string_value(names); *name; name += strspn(name, " ")) {
            char path[256];
            int length = (int)strcspn(name, " ");
            snprintf(path, sizeof path, "%.*s.%.*s", (int)(type - 1 - place), place, length, name);
            cr_assert(has_path(report, path, type), "%s\nhas no %s at %s", command, type, path);
            name += length;
        }
    }
}

static void assert_columns(const char *csv, const json_t *columns, const char *command)
{
    char header[4096];
    snprintf(header, sizeof header, ",%.*s,", (int)strcspn(csv, "\r\n"), csv);
    const char *rest = header;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        char column[128];
        snprintf(column, sizeof column, ",%s,", json_string_value(json_array_get(columns, i)));
        rest = strstr(rest, column);
        cr_assert(rest, "%s\nlacks %s in its place among %s", command, column, header);
        rest++;
    }
}

static void run_check(const json_t *check)
{
    const char *command = text_at(check, "run");
    Outcome outcome = run("cd release || exit 99\n%s", command);
    const json_t *codes = json_at(check, "exit");
    bool allowed = false;
    for (size_t i = 0; i < json_array_size(codes); i++) {
        allowed |= json_integer_value(json_array_get(codes, i)) == outcome.status;
    }
    cr_assert(allowed, "%s\ngives exit %d:\n%s", command, outcome.status, outcome.err);

    if (json_object_get(check, "states")) {
        char where[2048];
        snprintf(where, sizeof where, "%s\nreport", command);
        assert_states(json_of(outcome), json_at(check, "states"), where);
    }
    if (json_object_get(check, "keys")) {
        assert_keys(json_of(outcome), json_at(check, "keys"), command);
    }
    const json_t *texts = json_object_get(check, "prints");
    for (size_t i = 0; i < json_array_size(texts); i++) {
        const char *text = json_string_value(json_array_get(texts, i));
        cr_assert(strstr(outcome.out, text), "%s\ndoes not print \"%s\"", command, text);
    }
    assert_columns(outcome.out, json_object_get(check, "columns"), command);
}

/* corrected.json has, for a command, what it must state where the release's answer was wrong. */
static void correct(json_t *check)
{
    json_t *corrected = json_load_file(MESHPLAN_ROOT "/tests/released/corrected.json", 0, NULL);
    cr_assert(corrected, "corrected.json is not JSON");
    json_object_update_recursive(check, json_object_get(corrected, text_at(check, "run")));
    json_decref(corrected);
}

/* Runs checks/GROUP.jsonl of every release. */
static void run_checks(const char *group)
{
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/tests/released/*/checks/%s.jsonl", MESHPLAN_ROOT, group);
    glob_t found;
    cr_assert_eq(glob(pattern, 0, NULL, &found), 0, "there is no %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        output_of(run("rm -rf release && cp -R \"$(dirname '%s')/..\" release", path), 0);
        const char *line = output_of(run("cat '%s'", path), 0);
        do {
            size_t length = strcspn(line, "\n");
            json_t *check = json_loadb(line, length, 0, NULL);
            cr_assert(check && line[length], "%s has a line that is not JSON", path);
            correct(check);
            run_check(check);
            json_decref(check);
            line += length + 1;
        } while (*line);
    }
    globfree(&found);
}

Test(released, saved_reports_still_open_in_eval_export_and_place)
{
    run_checks("reports");
}

Test(released, calibrated_clusters_still_open)
{
    run_checks("calibrated");
}

Test(released, imported_jobs_and_exported_scripts_still_open)
{
    run_checks("imported");
}

Test(released, what_show_printed_still_opens)
{
    run_checks("shown");
}

Test(released, example_jobs_still_plan)
{
    run_checks("examples");
}

Test(released, commands_flags_and_exit_codes_remain)
{
    run_checks("commands");
}

Test(released, json_keys_and_csv_columns_remain)
{
    run_checks("keys");
}
