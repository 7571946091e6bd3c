#include "inputs/syntax/names.h"

#include "costmodel/integers.h"

#include <stdio.h>
#include <string.h>

enum { MAX_COMPARED = 64 };

bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

const char *find_part(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts)) {
        parts++;
    }
    return *parts;
}

static int folded(char c)
{
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; /* whatever the locale */
}

int name_index(const char *const *names, const char *word)
{
    for (int i = 0; names[i]; i++) {
        size_t at = 0;
        while (word[at] && folded(word[at]) == folded(names[i][at])) {
            at++;
        }
        if (!word[at] && !names[i][at]) {
            return i;
        }
    }
    return -1;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strnlen(a, MAX_COMPARED);
    int columns = (int)strnlen(b, MAX_COMPARED);
    int cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = int_min(int_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = int_min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[rows][columns];
}

/* Whether the word is one of the name's parts, as h100 is of dgx-h100. */
static bool is_part(const char *name, const char *word)
{
    const char *at = strstr(name, word);
    return at && (at == name || folded(at[-1]) == '_') &&
           (!at[strlen(word)] || folded(at[strlen(word)]) == '_');
}

const char *nearest_name(const char *const *names, const char *word)
{
    const char *nearest = NULL;
    int length = (int)strnlen(word, MAX_COMPARED);
    int least = length / 3 + 2; /* more edits than this make another word */
    for (int i = 0; names[i]; i++) {
        int distance = edit_distance(names[i], word);
        bool contained = int_min(length, (int)strlen(names[i])) >= 3 &&
                         (strstr(names[i], word) || strstr(word, names[i]));
        distance = contained ? int_min(distance, is_part(names[i], word) ? 1 : 2) : distance;
        if (distance < least && distance < length) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

const char *join_names(const char *const *names, unsigned mask, char *text, size_t room)
{
    int left = 0;
    for (int i = 0; names[i]; i++) {
        left += mask == ~0U || mask_has(mask, i);
    }
    size_t length = 0;
    text[0] = '\0';
    for (int i = 0; names[i] && length < room; i++) {
        if (mask == ~0U || mask_has(mask, i)) {
            left--;
            length += (size_t)snprintf(text + length, room - length, "%s%s", names[i],
                                       left > 1    ? ", "
                                       : left == 1 ? " or "
                                                   : "");
        }
    }
    return text;
}

const char *suggest_name(const char *const *names, const char *word, char *text, size_t room)
{
    const char *nearest = nearest_name(names, word);
    if (nearest) {
        snprintf(text, room, "did you mean %s?", nearest);
    } else {
        size_t length = (size_t)snprintf(text, room, "expected ");
        join_names(names, ~0U, text + length, room - length);
    }
    return text;
}
