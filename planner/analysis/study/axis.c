/* The values that one key of a sweep takes. */
#include "planner/analysis/study/sweep.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char TOO_MANY[] = "expected at most 1024 points in a sweep";

/* Returns false if the text is not in this unit. */
static bool read_in_unit(const char *text, Unit unit, Quantity *quantity)
{
    const char *rest = "";
    double number;
    if (parse_leading_quantity(text, unit, &number, &rest)) {
        return false;
    }
    const char *after = text + number_length(text);
    while (rest > after && rest[-1] == ' ') {
        rest--;
    }
    if (rest - after >= MAX_VALUE_WORDS || strlen(rest) >= MAX_VALUE_WORDS) {
        return false;
    }
    *quantity = (Quantity){.number = number, .kind = unit, .scale = 1};
    snprintf(quantity->words, sizeof quantity->words, "%s", rest);
    if (unit != UNIT_RATIO) {
        char one[MAX_VALUE_WORDS + 1];
        snprintf(quantity->unit, sizeof quantity->unit, "%.*s", (int)(rest - after), after);
        snprintf(one, sizeof one, "1%s", quantity->unit);
        parse_leading_quantity(one, unit, &quantity->scale, &rest);
    }
    quantity->plain = !*quantity->words && (unit == UNIT_COUNT || unit == UNIT_TOTAL);
    return true;
}

Quantity read_as_quantity(const StudyKey *key, const char *text)
{
    /* The key decides what K and m stand for. */
    const char *leaf = key_leaf(key);
    Unit count = strcmp(leaf, "total_tokens") == 0 ? UNIT_TOTAL : UNIT_COUNT;
    const Unit units[] = {strcmp(leaf, "distance") == 0 ? UNIT_METRES : count,
                          UNIT_SHARE,
                          UNIT_RATIO,
                          UNIT_RATE,
                          UNIT_BYTES,
                          UNIT_SECONDS,
                          UNIT_FLOP_RATE};
    Quantity quantity = {.number = NAN};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (read_in_unit(text, units[i], &quantity)) {
            break;
        }
    }
    return quantity;
}

QuantityText quantity_like(const Quantity *like, double number, int digits)
{
    char rounded[32];
    snprintf(rounded, sizeof rounded, "%.*g", digits, number / (like->plain ? 1 : like->scale));
    QuantityText made;
    snprintf(made.text, sizeof made.text, "%.*g%s%s", FULL_DIGITS, strtod(rounded, NULL),
             like->plain ? "" : like->unit, like->words);
    return made;
}

static void add_value(Call *call, Axis *axis, const char *text)
{
    if (axis->count == MAX_POINTS) {
        refuse_value(call, "--over", axis->text, TOO_MANY);
    }
    for (int i = 0; i < axis->count; i++) {
        if (strcmp(axis->values[i].text, text) == 0) {
            return; /* ranges may share an end */
        }
    }
    const char *copy = reader_format(call->reader, "%s", text);
    axis->values[axis->count++] = (AxisValue){copy, read_as_quantity(&axis->key, text)};
}

/* A bare number takes the unit of the range's upper end, unless that is only a count's K or M. */
static Quantity read_beside(const StudyKey *key, const char *text, const Quantity *upper)
{
    Quantity quantity = read_as_quantity(key, text);
    if (quantity.plain && !upper->plain) {
        char whole[4 * MAX_VALUE_WORDS];
        snprintf(whole, sizeof whole, "%.60s%s%s", text, *quantity.unit ? "" : upper->unit,
                 upper->words);
        return read_as_quantity(key, whole);
    }
    memcpy(quantity.words, upper->words, *quantity.words ? 0 : sizeof quantity.words);
    return quantity;
}

/* Cuts "+64" or "x4" off a range's upper end, and returns its sign, or NULL. */
static char *find_step(char *upper)
{
    for (char *c = upper + 1; *upper && *c; c++) {
        bool exponent = *c == '+' && tolower((unsigned char)c[-1]) == 'e' && c - upper >= 2 &&
                        isdigit((unsigned char)c[-2]);
        char next = c[1 + strspn(c + 1, " ")];
        if (strchr("+x*", *c) && !exponent && (isdigit((unsigned char)next) || next == '.')) {
            return c;
        }
    }
    return NULL;
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r\n", text[length - 1])) {
        text[--length] = '\0';
    }
    return text;
}

static void add_range(Call *call, Axis *axis, char *lower_text, char *upper_text)
{
    char *sign = find_step(upper_text);
    bool adds = sign && *sign == '+';
    if (sign) {
        *sign = '\0';
    }
    const StudyKey *key = &axis->key;
    Quantity upper = read_as_quantity(key, trimmed(upper_text));
    Quantity lower = read_beside(key, trimmed(lower_text), &upper);
    double step = !sign  ? 2
                  : adds ? read_beside(key, trimmed(sign + 1), &upper).number
                         : read_as_quantity(key, trimmed(sign + 1)).number;
    if (isnan(lower.number) || isnan(upper.number) || isnan(step) ||
        strcmp(lower.words, upper.words) != 0 ||
        (lower.kind != upper.kind && upper.kind != UNIT_RATIO)) {
        refuse_value(
            call, "--over", axis->text,
            "expected a range such as 64..8192, 64..512+64, 1..4096x4 or 100..800Gb/s, with "
            "the unit at its upper end or at both");
    }
    if (lower.number > upper.number) {
        refuse_value(call, "--over", axis->text,
                     "the range runs downwards; expected its lower end first");
    }
    if (adds ? step <= 0 : step <= 1 || lower.number <= 0) {
        refuse_value(
            call, "--over", axis->text,
            "the range never reaches its end; expected it to start above 0 and grow by a factor "
            "above 1, or to add a step above 0, as in 0..0.5+0.1");
    }
    double steps =
        adds ? (upper.number - lower.number) / step : log(upper.number / lower.number) / log(step);
    if (!(steps < MAX_POINTS)) {
        refuse_value(call, "--over", axis->text, TOO_MANY);
    }
    for (int i = 0; i <= steps + 1e-9; i++) {
        double number = adds ? lower.number + i * step : lower.number * pow(step, i);
        /* 512K tokens doubles to 1M tokens. */
        bool in_upper_unit = number >= upper.scale;
        add_value(call, axis,
                  quantity_like(in_upper_unit ? &upper : &lower, number, FULL_DIGITS).text);
    }
}

static void add_item(Call *call, Axis *axis, char *item)
{
    size_t length = strlen(item);
    char *dots = strstr(item, "..");
    if (length == 0) {
        refuse_value(call, "--over", axis->text,
                     "a value is empty; expected values with one comma between them");
    }
    if (length >= 2 && strchr("\"'", item[0]) && item[length - 1] == item[0]) {
        item[length - 1] = '\0';
        add_value(call, axis, item + 1);
    } else if (dots && !strchr("{[", item[0]) && !strstr(item, "../")) {
        *dots = '\0';
        add_range(call, axis, item, dots + 2);
    } else {
        add_value(call, axis, item);
    }
}

/* Commas inside brackets, or in a value that is quoted whole, belong to the value. */
static size_t item_length(const char *text)
{
    const char *c = text + strspn(text, " ");
    if (*c && strchr("\"'", *c) && strchr(c + 1, *c)) {
        c = strchr(c + 1, *c);
    }
    for (int depth = 0; *c && (*c != ',' || depth > 0); c++) {
        depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
    }
    return (size_t)(c - text);
}

void parse_axis(Call *call, const char *text, Axis *axis)
{
    *axis = (Axis){.text = text};
    const char *values = parse_study_key(text, &axis->key);
    if (!values || !*values) {
        refuse_value(call, "--over", text,
                     "expected KEY=VALUES, such as global_batch=256,512 or devices=64..8192");
    }
    char *list = reader_format(call->reader, "%s", values);
    for (bool more = true; more;) {
        size_t length = item_length(list);
        more = list[length] != '\0';
        list[length] = '\0';
        add_item(call, axis, trimmed(list));
        list += length + more;
    }
    axis->ordered = true;
    for (int i = 0; i < axis->count; i++) {
        const Quantity *quantity = &axis->values[i].quantity;
        axis->ordered &= !isnan(quantity->number) &&
                         strcmp(quantity->words + strspn(quantity->words, " "),
                                axis->values[0].quantity.words +
                                    strspn(axis->values[0].quantity.words, " ")) == 0;
    }
}

void axis_order(const Axis *axis, int order[MAX_POINTS])
{
    for (int i = 0; i < axis->count; i++) {
        int at = i;
        for (; at > 0 && axis->ordered &&
               axis->values[order[at - 1]].quantity.number > axis->values[i].quantity.number;
             at--) {
            order[at] = order[at - 1];
        }
        order[at] = i;
    }
}
