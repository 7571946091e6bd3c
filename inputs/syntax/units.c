#include "inputs/syntax/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_TOKEN = 48 };

static const char *const EXPECTED[] = {
    [UNIT_NONE] = "expected a number",
    [UNIT_SHARE] = "expected a share, such as 0.05 or 5%",
    [UNIT_RATIO] = "expected a ratio, such as 4 or \"4:1\"",
    [UNIT_COUNT] = "expected a count, such as 8192 or 8K",
    [UNIT_TOTAL] = "expected a count, such as 15e12 or 15T",
    [UNIT_BYTES] = "expected a size with its unit, such as 80 GB or 80 GiB",
    [UNIT_MESSAGE] = "expected a size in bytes, such as 1048576, 8M, 10 GB or 1 GiB",
    [UNIT_RATE] = "expected a bandwidth with its unit, such as 50 GB/s or 400 Gb/s",
    [UNIT_SECONDS] = "expected a time with its unit, such as 5 us, 20 ms or 2 s",
    [UNIT_METRES] = "expected a distance with its unit, such as 300 m or 2 km",
    [UNIT_FLOP_RATE] = "expected a rate with its unit, such as 989 TFLOP/s",
};

/* Spaces include the no-break space that comes with text copied from a page. */
static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t' || strncmp(text, "\xC2\xA0", 2) == 0) {
        text += *text == ' ' || *text == '\t' ? 1 : 2;
    }
    return text;
}

/* Decimal only, since strtod would also take nan, inf and hexadecimal. Returns the end, or NULL. */
static const char *scan_number(const char *text, double *value)
{
    char digits[MAX_TOKEN] = "";
    size_t count = 0;
    const char *at = text;
    for (; count + 1 < sizeof digits; at++) {
        bool exponent = (*at == 'e' || *at == 'E') && count > 0 &&
                        (isdigit((unsigned char)at[1]) ||
                         ((at[1] == '-' || at[1] == '+') && isdigit((unsigned char)at[2])));
        bool sign =
            (*at == '-' || *at == '+') && (count == 0 || tolower((unsigned char)at[-1]) == 'e');
        if (isdigit((unsigned char)*at) || *at == '.' || exponent || sign) {
            digits[count++] = *at;
        } else if (*at != '_' || count == 0 || !isdigit((unsigned char)at[1])) {
            break;
        }
    }
    char *end;
    *value = strtod(digits, &end);
    return count > 0 && !*end && isfinite(*value) ? at : NULL;
}

typedef struct {
    const char *name;
    double scale;
} Scale;

/* 0 if the word is not there. */
static double look_up(const Scale *scales, const char *word)
{
    while (scales->name && strcasecmp(scales->name, word) != 0) {
        scales++;
    }
    return scales->scale;
}

/* Takes k, M, G, T or P off the word, with i for powers of 1024. */
static double take_prefix(const char **word, double base)
{
    static const char prefixes[] = "kmgtp";
    const char *prefix = **word ? strchr(prefixes, tolower((unsigned char)**word)) : NULL;
    if (!prefix) {
        return 1;
    }
    bool binary = tolower((unsigned char)(*word)[1]) == 'i';
    *word += 1 + binary;
    return pow(binary ? 1024 : base, (double)(prefix - prefixes + 1));
}

/* Nobody gives a size in bits, so gb is GB; but Gb is refused, as it can only be a mistake. */
static double size_scale(const char *word, bool bare_allowed)
{
    const char *rest = word;
    double scale = take_prefix(&rest, 1000);
    if (!*rest) {
        return bare_allowed ? take_prefix(&word, 1024) : 0;
    }
    bool bits = *rest == 'b' && isupper((unsigned char)*word);
    static const Scale bytes[] = {{"b", 1}, {"byte", 1}, {"bytes", 1}, {NULL, 0}};
    return bits ? 0 : scale * look_up(bytes, rest);
}

/* Returns -1 where the letter case does not say whether bits or bytes are meant. */
static double rate_scale(const char *word)
{
    static const Scale spelled[] = {{"bit/s", 0.125}, {"bits/s", 0.125}, {"bit/sec", 0.125},
                                    {"byte/s", 1},    {"bytes/s", 1},    {NULL, 0}};
    static const Scale per_second[] = {{"/s", 1}, {"/sec", 1}, {"ps", 1}, {NULL, 0}};
    const char *rest = word;
    double scale = take_prefix(&rest, 1000);
    if (tolower((unsigned char)*rest) != 'b' || look_up(per_second, rest + 1) == 0) {
        return scale * look_up(spelled, rest);
    }
    if (strcmp(rest, "BPS") == 0 ||
        (rest[0] == 'b' && rest[1] == '/' && rest != word && strchr("mgtp", *word))) {
        return -1;
    }
    return *rest == 'B' ? scale : scale / 8;
}

static double unit_scale(const char *word, Unit unit, double number)
{
    static const Scale shares[] = {{"", 1}, {"%", 0.01}, {NULL, 0}};
    static const Scale counts[] = {{"", 1},        {"k", 1 << 10},  {"ki", 1 << 10},
                                   {"m", 1 << 20}, {"mi", 1 << 20}, {NULL, 0}};
    static const Scale totals[] = {{"", 1},    {"k", 1e3},  {"m", 1e6}, {"b", 1e9},
                                   {"g", 1e9}, {"t", 1e12}, {NULL, 0}};
    static const Scale seconds[] = {{"ns", 1e-9},        {"us", 1e-6}, {"\xC2\xB5s", 1e-6},
                                    {"\xCE\xBCs", 1e-6}, {"ms", 1e-3}, {"s", 1},
                                    {"sec", 1},          {"min", 60},  {"h", 3600},
                                    {"d", 86400},        {NULL, 0}};
    static const Scale metres[] = {{"m", 1}, {"km", 1e3}, {NULL, 0}};
    static const Scale flops[] = {{"flop/s", 1}, {"flops", 1}, {"op/s", 1}, {"ops", 1}, {NULL, 0}};
    static const Scale *const listed[] = {
        [UNIT_SHARE] = shares,    [UNIT_COUNT] = counts,  [UNIT_TOTAL] = totals,
        [UNIT_SECONDS] = seconds, [UNIT_METRES] = metres, [UNIT_FLOP_RATE] = flops};
    if (number == 0 && !*word) {
        return 1;
    }
    if (unit == UNIT_BYTES || unit == UNIT_MESSAGE) {
        return size_scale(word, unit == UNIT_MESSAGE);
    }
    if (unit == UNIT_RATE) {
        return rate_scale(word);
    }
    double prefix = unit == UNIT_FLOP_RATE ? take_prefix(&word, 1000) : 1;
    return listed[unit] ? prefix * look_up(listed[unit], word) : !*word;
}

const char *parse_leading_quantity(const char *text, Unit unit, double *value, const char **rest)
{
    const char *start = skip_spaces(text);
    const char *at = scan_number(start, value);
    if (!at) {
        return EXPECTED[unit];
    }
    if (*at == ',' && isdigit((unsigned char)at[1])) {
        return "a comma in a number is ambiguous; write 1024 or 1_024, and 0.5 for a half";
    }
    if (unit == UNIT_RATIO && *skip_spaces(at) == ':') {
        double other;
        at = scan_number(skip_spaces(skip_spaces(at) + 1), &other);
        if (!at || other <= 0 || *value <= 0) {
            return EXPECTED[unit];
        }
        *value = fmax(*value / other, other / *value);
    }
    at = skip_spaces(at);
    char word[MAX_TOKEN] = "";
    size_t length = 0;
    while (length + 1 < sizeof word && at[length] && skip_spaces(at + length) == at + length &&
           strncasecmp(at + length, "token", 5) != 0) {
        word[length] = at[length];
        length++;
    }
    double scale = unit_scale(word, unit, *value);
    if (scale < 0) {
        return "the letter case does not say whether bits or bytes are meant; write Gb/s or GB/s";
    }
    *value *= scale;
    *rest = skip_spaces(at + length);
    return scale > 0 && isfinite(*value) ? NULL : EXPECTED[unit];
}

const char *parse_quantity(const char *text, Unit unit, double *value)
{
    const char *rest = "";
    const char *problem = parse_leading_quantity(text, unit, value, &rest);
    bool counts_tokens =
        (unit == UNIT_COUNT || unit == UNIT_TOTAL) && strcasecmp(rest, "tokens") == 0;
    return problem || !*rest || counts_tokens ? problem : EXPECTED[unit];
}

size_t number_length(const char *text)
{
    double unused;
    const char *end = scan_number(skip_spaces(text), &unused);
    return end ? (size_t)(end - text) : 0;
}
