#include "planner/report/json_values.h"

#include <math.h>

void json_put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void json_append(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string) {
        return string;
    }
    char ascii[MAX_MESSAGE];
    snprintf(ascii, sizeof ascii, "%s", text);
    for (char *c = ascii; *c; c++) {
        if ((unsigned char)*c >= 0x80) {
            *c = '?';
        }
    }
    return json_string(ascii);
}

json_t *json_count(double count)
{
    return count < 1e18 ? json_integer(llround(count)) : json_real(count);
}

json_t *json_known(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

json_t *json_level(const Cluster *cluster, int level)
{
    return level < 0 ? json_null() : json_string(cluster->levels[level].name);
}

json_t *json_warnings(const Notes *notes)
{
    json_t *warnings = json_array();
    for (int i = 0; i < notes->warning_count; i++) {
        json_append(&warnings, json_text(notes->warnings[i]));
    }
    return warnings;
}

bool json_print(FILE *out, json_t *value)
{
    bool printed =
        value && json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(REPORT_DIGITS)) == 0 &&
        fputc('\n', out) != EOF;
    json_decref(value);
    return printed;
}
