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

const char *unknown_mark(Shell *shell, const char *reason)
{
    reason = strlen(reason) > 60 ? reader_format(shell->reader, "%.56s...", reason) : reason;
    int index = 0;
    /* An unset variable is the same everywhere; any other reason belongs to its line. */
    while (index < shell->reason_count &&
           (strcmp(shell->reasons[index], reason) != 0 ||
            (!names_unset(reason) && shell->reason_spots[index].at != shell->at))) {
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
    Spot spot = shell->reason_spots[mark_index(mark)];
    return spot.file ? spot_text(shell->reader, spot) : shell->file->origin.file;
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

bool is_unsettled(Shell *shell, const char *text)
{
    const char *mark = find_mark(text);
    while (mark && mark_is_unset(shell, mark)) {
        mark = find_mark(mark + strnlen(mark, MARK_BYTES));
    }
    return mark != NULL;
}

/* Slurm's variables describe the allocation, whatever a script does. */
static bool answers_to(const Variable *variable, const char *name)
{
    return strcmp(variable->name, name) == 0 ||
           (*variable->name == '*' && name_length(name) > 0 && strncmp(name, "SLURM_", 6) != 0);
}

const char *variable_text(const Variable *variables, const char *name)
{
    while (variables && !answers_to(variables, name)) {
        variables = variables->earlier;
    }
    return variables && variables->value.count > 0 ? variables->value.items[0] : NULL;
}

const Variable *find_record(Shell *shell, const Variable *from, const char *name)
{
    const Variable *variable = from;
    size_t cost = 1 + strlen(name) / 16;
    for (; variable && !answers_to(variable, name); variable = variable->earlier) {
        shell_spend(shell, cost);
    }
    return variable;
}

const Variable *find_variable(Shell *shell, const char *name)
{
    const Variable *variable = find_record(shell, shell->variables, name);
    const ShellCommand *parent = shell->parent;
    if (variable && variable->given && !words_hold(&shell->asked, name)) {
        shell_add_word(shell, &shell->asked, name);
    }
    if (parent && variable && !variable->exported && !variable->unset && name_length(name) > 0 &&
        *variable->name != '*' && strncmp(name, "SLURM_", 6) != 0 &&
        variable == find_record(shell, parent->variables, name) &&
        note_lapse_at(shell, (Spot){parent->file, parent->at})) {
        return assign_text(shell, name, unknown_mark(shell, NOT_FOLLOWED));
    }
    return variable && !variable->unset ? variable : NULL;
}

/* Puts the mark of doubt after each run of characters that is not white space. */
static void put_doubted(Shell *shell, Text *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " \t\n");
        text_add(shell, out, text, length);
        text_put(shell, out, length > 0 ? shell->doubt : "");
        text += length;
        length = strspn(text, " \t\n");
        text_add(shell, out, text, length);
        text += length;
    }
}

/* What two values start with alike is certain, so that options which are added in a doubtful branch
 * cast no doubt on those before them. */
static const char *either_text(Shell *shell, const char *before, const char *after)
{
    size_t same = 0;
    while (before[same] && before[same] == after[same]) {
        same++;
    }
    while (same > 0 && !(strchr(" \t\n", before[same]) && strchr(" \t\n", after[same]))) {
        same--;
    }
    Text either = {0};
    text_add(shell, &either, before, same);
    put_doubted(shell, &either, before + same);
    text_put(shell, &either, before[same] && after[same] ? " " : "");
    put_doubted(shell, &either, after + same);
    return text_of(&either);
}

static Words either_value(Shell *shell, const Words *before, const Words *after)
{
    Words either = {0};
    if (before->count == 1 && after->count == 1) {
        shell_add_word(shell, &either, either_text(shell, before->items[0], after->items[0]));
        return either;
    }
    int same = 0;
    for (; same < before->count && same < after->count &&
           strcmp(before->items[same], after->items[same]) == 0;
         same++) {
        shell_spend(shell, strlen(before->items[same]));
        shell_add_word(shell, &either, before->items[same]);
    }
    for (int side = 0; side < 2; side++) {
        const Words *rest = side == 0 ? before : after;
        for (int i = same; i < rest->count; i++) {
            shell_add_word(shell, &either, either_text(shell, "", rest->items[i]));
        }
    }
    return either;
}

/* The environment's value stands in for one that the script works out in a way that is unknown. */
static const char *given_instead(Shell *shell, const char *name, const Words *value)
{
    const Words *environment = &shell->source->environment;
    size_t length = strlen(name);
    for (int i = environment->count - 1; i >= 0 && value->count == 1; i--) {
        const char *pair = environment->items[i];
        if (strncmp(pair, name, length) == 0 && pair[length] == '=') {
            return shell->doubt || find_mark(value->items[0]) ? pair + length + 1 : NULL;
        }
    }
    return NULL;
}

Variable *assign_words(Shell *shell, const char *name, Words value)
{
    const Variable *before = find_record(shell, shell->variables, name);
    const char *given = given_instead(shell, name, &value);
    if (given) {
        value = (Words){0};
        shell_add_word(shell, &value, given);
    } else if (shell->doubt) {
        value = either_value(shell, before ? &before->value : &(Words){0}, &value);
    }
    value.room = 0; /* so that whoever adds to a copy leaves this one alone */
    Variable *variable = shell_take(shell, sizeof *variable);
    *variable = (Variable){.name = name, .value = value, .earlier = shell->variables};
    variable->exported = shell->exports_all || (before && before->exported);
    variable->attribute = (char)(before ? before->attribute : 0);
    shell->variables = variable;
    return variable;
}

Variable *assign_text(Shell *shell, const char *name, const char *text)
{
    Words value = {0};
    shell_add_word(shell, &value, text);
    return assign_words(shell, name, value);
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
