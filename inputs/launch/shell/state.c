#include "inputs/launch/shell/state.h"

#include <stdio.h>
#include <string.h>

/* A mark holds the index of its reason, four bits to a byte. Scripts are cleared of such bytes. */
static const char MARK_DIGITS[] =
    "\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f";

enum { MOST_DEFAULTED = 256 };

void shell_fail(Shell *shell, const char *message)
{
    reader_fail(shell->reader, origin_in_text(shell->file, shell->at), NULL, "%s", message);
}

/* Text that came out of an expansion keeps the place of the statement that made it. */
void shell_move(Shell *shell, const char *at)
{
    shell->at = shell->in_expansion ? shell->at : at;
}

void shell_spend(Shell *shell, size_t steps)
{
    shell->steps += steps;
    if (shell->steps > MAX_SHELL_STEPS) {
        shell_fail(shell, "the script takes too long to follow; expected fewer loops and calls, or "
                          "the run's log in its place");
    }
}

void shell_enter(Shell *shell)
{
    shell_spend(shell, 1);
    if (++shell->depth > MAX_SHELL_DEPTH) {
        shell_fail(shell, "quotes, blocks, calls or files are nested too deeply; expected at most "
                          "64 levels");
    }
}

void shell_leave(Shell *shell)
{
    shell->depth--;
}

static void count_bytes(Shell *shell, size_t bytes)
{
    shell->bytes += bytes + 32; /* with the allocator's share */
    if (shell->bytes > MAX_SHELL_BYTES) {
        shell_fail(shell, "the script expands to too much text; expected at most 64 MiB");
    }
}

void *shell_take(Shell *shell, size_t bytes)
{
    count_bytes(shell, bytes);
    return reader_take(shell->reader, bytes);
}

char *shell_copy(Shell *shell, const char *text, size_t length)
{
    return memcpy(shell_take(shell, length + 1), text, length);
}

void shell_add_word(Shell *shell, Words *words, const char *word)
{
    count_bytes(shell, 0);
    words_add(shell->reader, words, word);
}

void text_add(Shell *shell, Text *text, const char *more, size_t length)
{
    shell_spend(shell, length + 1);
    if (!text->text || text->length + length >= text->room) {
        text->room = 2 * (text->length + length) + 16;
        text->text = memcpy(shell_take(shell, text->room), text_of(text), text->length);
    }
    memcpy(text->text + text->length, more, length);
    text->length += length;
    text->text[text->length] = '\0';
}

void text_put(Shell *shell, Text *text, const char *more)
{
    text_add(shell, text, more, strlen(more));
}

const char *text_of(const Text *text)
{
    return text->text ? text->text : "";
}

const char *join_words(Shell *shell, const Words *words, int from)
{
    Text joined = {0};
    for (int i = from; i < words->count; i++) {
        text_put(shell, &joined, i > from ? " " : "");
        text_put(shell, &joined, words->items[i]);
    }
    return text_of(&joined);
}

const char *number_text(Shell *shell, long long number)
{
    char digits[24];
    return shell_copy(shell, digits, (size_t)snprintf(digits, sizeof digits, "%lld", number));
}

const char *find_mark(const char *text)
{
    return strpbrk(text, MARK_DIGITS);
}

/* Other reasons start with "$(", "${" or a word. */
static bool names_unset(const char *reason)
{
    return reason[0] == '$' && reason[1] != '(' && reason[1] != '{';
}

/* An unset variable is the same everywhere; any other reason belongs to its line. */
static bool is_same_reason(const Shell *shell, int index, const char *reason)
{
    return (names_unset(reason) || shell->reason_spots[index].at == shell->at) &&
           strcmp(shell->reasons[index], reason) == 0;
}

const char *unknown_mark(Shell *shell, const char *reason)
{
    reason = strlen(reason) > 60 ? reader_format(shell->reader, "%.56s...", reason) : reason;
    int index = 0;
    while (index < shell->reason_count && !is_same_reason(shell, index, reason)) {
        index++;
    }
    shell_spend(shell, (size_t)index + 64);
    if (index == MAX_REASONS) {
        shell_fail(shell, "too much in the script is unknown; expected at most 4096 such values");
    }
    if (index == shell->reason_count) {
        shell->reason_spots[index] = (Spot){shell->file, shell->at};
        shell->reasons[shell->reason_count++] = without_marks(shell->reader, reason);
    }
    const char mark[MARK_BYTES] = {MARK_DIGITS[index >> 8], MARK_DIGITS[index >> 4 & 15],
                                   MARK_DIGITS[index & 15]};
    return shell_copy(shell, mark, MARK_BYTES);
}

const char *unset_mark(Shell *shell, const char *name)
{
    return unknown_mark(shell, reader_format(shell->reader, "$%.50s", name));
}

static int mark_index(const char *mark)
{
    int index = 0;
    for (int i = 0; i < MARK_BYTES && mark[i]; i++) {
        index = index << 4 | (mark[i] & 15);
    }
    return index;
}

const char *mark_reason(const Shell *shell, const char *mark)
{
    int index = mark_index(mark);
    return index < shell->reason_count ? shell->reasons[index] : "an unknown value";
}

bool mark_is_unset(const Shell *shell, const char *mark)
{
    return names_unset(mark_reason(shell, mark));
}

const char *spot_text(Reader *reader, Spot spot)
{
    Origin origin = origin_in_text(spot.file, spot.at);
    return reader_format(reader, "%s:%d", origin.file, origin.line);
}

const char *mark_place(const Shell *shell, const char *mark)
{
    int index = mark_index(mark);
    return index < shell->reason_count ? spot_text(shell->reader, shell->reason_spots[index])
                                       : shell->file->origin.file;
}

char *without_marks(Reader *reader, const char *text)
{
    char *plain = reader_take(reader, strlen(text) + 1);
    for (char *out = plain; *text; text++) {
        *out = *text;
        out += (*text & 0xF0) != 0x10;
        *out = '\0';
    }
    return plain;
}

const char *with_reasons(Shell *shell, const char *text)
{
    Text shown = {0};
    for (const char *mark; (mark = find_mark(text)); text = mark + strnlen(mark, MARK_BYTES)) {
        text_add(shell, &shown, text, (size_t)(mark - text));
        text_put(shell, &shown, *mark_reason(shell, mark) == '$' ? mark_reason(shell, mark) : "");
    }
    text_put(shell, &shown, text);
    return text_of(&shown);
}

void note_defaulted(Shell *shell, const char *name)
{
    Words *defaulted = &shell->trace.defaulted;
    shell_spend(shell, (size_t)defaulted->count);
    if (defaulted->count < MOST_DEFAULTED && !words_hold(defaulted, name)) {
        shell_add_word(shell, defaulted, name);
    }
}

const char *settled_text(Shell *shell, const char *text)
{
    Text settled = {0};
    for (const char *mark; (mark = find_mark(text)); text = mark + strnlen(mark, MARK_BYTES)) {
        if (!mark_is_unset(shell, mark)) {
            return NULL;
        }
        note_defaulted(shell, mark_reason(shell, mark) + 1);
        text_add(shell, &settled, text, (size_t)(mark - text));
    }
    text_put(shell, &settled, text);
    return text_of(&settled);
}

const char *unsettled_mark(Shell *shell, const char *text)
{
    const char *mark = find_mark(text);
    while (mark && mark_is_unset(shell, mark)) {
        mark = find_mark(mark + strnlen(mark, MARK_BYTES));
    }
    return mark ? shell_copy(shell, mark, strnlen(mark, MARK_BYTES)) : NULL;
}

const char *doubted_text(Shell *shell, const char *text, const char *mark)
{
    Text out = {0};
    while (*text) {
        size_t length = strcspn(text, " \t\n");
        text_add(shell, &out, text, length);
        text_put(shell, &out, length > 0 ? mark : "");
        text += length;
        length = strspn(text, " \t\n");
        text_add(shell, &out, text, length);
        text += length;
    }
    return text_of(&out);
}

const char *base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

bool is_one_of(const char *word, const char *const *names)
{
    const char *base = base_name(word);
    while (*names && strcmp(*names, base) != 0) {
        names++;
    }
    return *names != NULL;
}

const char *find_named_file(Reader *reader, const char *folder, const char *path)
{
    enum { LONGEST_PATH = 1024 };
    if (strlen(path) > LONGEST_PATH) {
        return NULL;
    }
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        const char *relative = end + strspn(end, "/");
        char beside[4 * LONGEST_PATH];
        snprintf(beside, sizeof beside, "%s%s", folder, relative);
        if (!*relative) {
            break;
        }
        if (find_mark(end)) {
            continue;
        }
        if (end == path && *path == '/' && file_kind(reader, path) == FILE_REGULAR) {
            return path;
        }
        if (file_kind(reader, beside) == FILE_REGULAR) {
            return reader_format(reader, "%s", beside);
        }
        if (end == path && strcmp(path, "-") != 0 && file_kind(reader, path) == FILE_REGULAR) {
            return path;
        }
    }
    return NULL;
}
