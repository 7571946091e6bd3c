#include "inputs/hosts/topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 18, MAX_BRACKETS = 6 /* pairs in one name */ };

#define TOO_LONG "%.40s... is too long a name; expected at most %d bytes"
#define sink_fail(sink, ...) reader_fail((sink)->reader, (sink)->origin, (sink)->key, __VA_ARGS__)

void check_name(const NameSink *sink, const char *name)
{
    size_t length = 0;
    for (; name[length]; length++) {
        if ((unsigned char)name[length] < ' ' || name[length] == 0x7f) {
            sink_fail(sink, "%.60s holds a control character; expected a name on one line", name);
        }
    }
    if (length > MAX_HOST_NAME) {
        sink_fail(sink, TOO_LONG, name, MAX_HOST_NAME);
    }
}

void take_name(const NameSink *sink, const char *name)
{
    check_name(sink, name);
    numbers_add(sink->reader, sink->numbers, name_set_add(sink->reader, sink->set, name));
    if (sink->set->count > MAX_LISTED_NAMES || ++*sink->expanded > MAX_EXPANDED_NAMES) {
        sink_fail(sink, "gives too many names; expected at most %d, or %d with their repeats",
                  MAX_LISTED_NAMES, MAX_EXPANDED_NAMES);
    }
}

/* One item of a list, as far as it has been spelt out. */
typedef struct {
    const NameSink *sink;
    const char *start;
    const char *end;
    char name[MAX_HOST_NAME + MAX_DIGITS + 2];
} Item;

static _Noreturn void refuse_item(const Item *item, const char *what)
{
    int length = item->end - item->start < 80 ? (int)(item->end - item->start) : 80;
    sink_fail(item->sink, "%.*s %s; expected a host list such as gpu[01-16,20]", length,
              item->start, what);
}

static long long read_number(const Item *item, const char **at)
{
    *at += strspn(*at, " ");
    size_t digits = strspn(*at, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS) {
        refuse_item(item, digits ? "has too long a number" : "lacks a number in its brackets");
    }
    long long number = strtoll(*at, NULL, 10);
    *at += digits;
    *at += strspn(*at, " ");
    return number;
}

/* Spells out the item from `at` on, after `length` bytes of the name. A range's numbers are as wide
 * as its first. */
static void expand(Item *item, const char *at, int length)
{
    for (; at < item->end && *at != '[' && length <= MAX_HOST_NAME; at++) {
        if (*at == ']') {
            refuse_item(item, "closes a bracket that is not open");
        }
        item->name[length++] = *at;
    }
    item->name[length] = '\0';
    if (length > MAX_HOST_NAME) {
        sink_fail(item->sink, TOO_LONG, item->name, MAX_HOST_NAME);
    }
    if (at == item->end) {
        take_name(item->sink, item->name);
        return;
    }
    const char *close = memchr(at, ']', (size_t)(item->end - at));
    if (!close) {
        refuse_item(item, "does not close its bracket");
    }
    while (at++ < close) {
        int width = (int)strspn(at + strspn(at, " "), "0123456789");
        long long low = read_number(item, &at);
        long long high = low;
        if (*at == '-') {
            at++;
            high = read_number(item, &at);
        }
        if (high < low || (*at != ',' && at != close)) {
            refuse_item(item, high < low ? "has a range that runs backwards"
                                         : "has more than numbers in its brackets");
        }
        for (long long number = low; number <= high; number++) {
            int digits = snprintf(item->name + length, MAX_DIGITS + 1, "%0*lld", width, number);
            expand(item, close + 1, length + digits);
        }
    }
}

void take_host_list(const NameSink *sink, const char *list)
{
    for (const char *at = list; *(at += strspn(at, "," WHITE_SPACE));) {
        Item item = {.sink = sink, .start = at};
        int brackets = 0;
        for (bool open = false; *at && (open || !strchr("," WHITE_SPACE, *at)); at++) {
            open = *at == '[' || (open && *at != ']');
            brackets += *at == '[';
        }
        item.end = at;
        /* Later brackets are read again for each name, so their text must be short. */
        const char *second = brackets > 1 ? strchr(strchr(item.start, '[') + 1, '[') : at;
        if (at - second > MAX_HOST_NAME || brackets > MAX_BRACKETS) {
            refuse_item(&item, "has too much after its first brackets");
        }
        expand(&item, item.start, 0);
    }
}
