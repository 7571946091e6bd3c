/* NAME=VALUE, alone or after export, local and their like. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

typedef struct Assignment Assignment;
struct Assignment {
    const char *word; /* NAME, NAME= or NAME+=, then anything; or a declaration's option */
    Words value;
    bool is_array;
    bool is_exact; /* false for an array whose items are not simply listed */
    Assignment *next;
};

typedef struct {
    const char *command;
    unsigned adds;
    unsigned removes;
    bool is_local;
    bool is_keyed; /* declare -A */
    bool only_prints;
} Declaration;

size_t assigned_name(const char *word)
{
    size_t length = name_length(word);
    return word[length + (word[length] == '+')] == '=' ? length : 0;
}

bool assigns_item(const char *word)
{
    size_t length = name_length(word);
    return length > 0 && word[length] == '[' && find_part(word, NAMES("]=", "]+="));
}

static Assignment *new_assignment(Shell *shell, const char *word, const char *value)
{
    Assignment *assignment = shell_take(shell, sizeof *assignment);
    *assignment = (Assignment){word, .is_exact = true};
    if (value) {
        shell_add_word(shell, &assignment->value, value);
    }
    return assignment;
}

static Assignment *expand_assignment(Shell *shell, const RawWord *word)
{
    Assignment *assignment =
        new_assignment(shell, word->text,
                       word->is_array ? NULL : expand_whole(shell, strchr(word->text, '=') + 1));
    assignment->is_array = word->is_array;
    for (const RawWord *item = word->items; item; item = item->next) {
        assignment->is_exact &= !(*item->text == '[' && strstr(item->text, "]=")) &&
                                !(*item->text == '{' && strchr(item->text, ','));
        expand_word(shell, item->text, &assignment->value);
    }
    return assignment;
}

/* Assigning to an array's name assigns to its first item. */
static Words scalar_value(Shell *shell, const char *name, const char *text, bool appends)
{
    const Variable *record = find_record(shell, name);
    const Variable *before = appends ? find_variable(shell, name) : NULL;
    const char *start = before && before->value.count > 0 ? before->value.items[0] : "";
    bool whole = record && record->traits & TRAIT_WHOLE;
    Text first = {0};
    text_put(shell, &first, start);
    text_put(shell, &first, whole && *start ? "+" : "");
    text_put(shell, &first, text);
    Words value = {0};
    shell_add_word(shell, &value,
                   whole ? evaluate_arithmetic(shell, text_of(&first)) : text_of(&first));
    for (int i = 1; record && i < record->value.count; i++) {
        shell_add_word(shell, &value, record->value.items[i]);
    }
    return value;
}

static void assign(Shell *shell, const char *name, const Assignment *assignment)
{
    bool appends = assignment->word[strlen(name)] == '+';
    if (!assignment->is_array) {
        const char *text = join_words(shell, &assignment->value, 0);
        assign_words(shell, name, scalar_value(shell, name, text, appends));
        return;
    }
    const Variable *before = appends ? find_variable(shell, name) : NULL;
    Words value = before ? before->value : (Words){0};
    for (int i = 0; i < assignment->value.count; i++) {
        shell_add_word(shell, &value, assignment->value.items[i]);
    }
    shell_spend(shell, 8 * (size_t)value.count);
    assign_words(shell, name, value);
    if (!assignment->is_exact) {
        lapse_variables(shell, name);
    }
}

static Variable *change_traits(Shell *shell, const char *name, unsigned adds, unsigned removes)
{
    const Variable *seen = find_variable(shell, name);
    const Variable *record = find_record(shell, name);
    Variable variable = seen ? *seen : (Variable){name, .unset = true};
    variable.traits = ((record ? record->traits : 0) | adds) & ~removes;
    variable.scope = 0;
    return push_variable(shell, variable);
}

void run_assignment(Shell *shell, const RawWord *word, int scope)
{
    if (!assigned_name(word->text)) {
        lapse_variables(shell, word->text);
        return;
    }
    const char *name = shell_copy(shell, word->text, name_length(word->text));
    const Assignment *assignment = expand_assignment(shell, word);
    if (scope) {
        change_traits(shell, name, TRAIT_EXPORTED, 0)->scope = scope;
    }
    assign(shell, name, assignment);
}

static void read_option(Declaration *declaration, const char *word)
{
    bool exports = strcmp(declaration->command, "export") == 0;
    unsigned traits =
        (strchr(word, 'x') ? TRAIT_EXPORTED : 0U) | (strchr(word, 'r') ? TRAIT_READ_ONLY : 0U) |
        (strchr(word, 'i') ? TRAIT_WHOLE : 0U) | (strpbrk(word, "lu") ? TRAIT_RECASED : 0U) |
        (strchr(word, 'n') && !exports ? TRAIT_REFERENCE : 0U);
    declaration->adds |= *word == '-' ? traits : 0;
    declaration->removes |= *word == '+'                   ? traits
                            : exports && strchr(word, 'n') ? TRAIT_EXPORTED
                                                           : 0;
    declaration->is_local &= !strchr(word, 'g');
    declaration->is_keyed |= strchr(word, 'A') != NULL;
    declaration->only_prints |= strpbrk(word, "fFp") != NULL;
}

static void declare_name(Shell *shell, const Declaration *declaration, const char *name,
                         const Assignment *assignment)
{
    if (declaration->is_local) {
        const Variable *outer = find_record(shell, name);
        push_variable(shell, (Variable){name, .unset = true, .scope = shell->scope,
                                        .traits = outer ? outer->traits & TRAIT_EXPORTED : 0});
    }
    if (declaration->adds & TRAIT_REFERENCE) {
        change_traits(shell, name, 0, TRAIT_REFERENCE);
        forget_variable(shell, name, "declare -n");
        change_traits(shell, name, TRAIT_REFERENCE, 0)->target =
            assignment->value.count > 0 ? assignment->value.items[0] : NULL;
        return;
    }
    /* A value that the line replaces is not read, so that --env can stand in for it. */
    bool assigns = assigned_name(assignment->word) > 0;
    unsigned first = declaration->adds & (TRAIT_WHOLE | TRAIT_RECASED);
    if (assigns && (first || declaration->removes)) {
        change_traits(shell, name, first, declaration->removes);
    }
    if (assigns) {
        assign(shell, name, assignment);
    }
    /* If it is doubtful that it is read-only, later assignments must count. */
    change_traits(shell, name, declaration->adds & ~(shell->doubt ? TRAIT_READ_ONLY : 0U),
                  declaration->removes);
    if (declaration->is_keyed) {
        lapse_variables(shell, name);
    }
}

static void declare_all(Shell *shell, const char *command, const Assignment *assignment)
{
    Declaration declaration = {command, .adds = *command == 'e'   ? TRAIT_EXPORTED
                                                : *command == 'r' ? TRAIT_READ_ONLY
                                                                  : 0};
    declaration.is_local = shell->scope > 0 && !declaration.adds;
    for (; assignment && !declaration.only_prints; assignment = assignment->next) {
        const char *word = assignment->word;
        size_t length = name_length(word);
        const char *target = shell_copy(shell, word, strcspn(word, "="));
        if (*word == '-' || *word == '+') {
            read_option(&declaration, word);
        } else if (length > 0 && (!word[length] || assigned_name(word))) {
            declare_name(shell, &declaration, shell_copy(shell, word, length), assignment);
        } else if (unsettled_mark(shell, target)) {
            lapse_variables(shell, NULL);
        } else if (strpbrk(target, "[{")) {
            lapse_variables(shell, word);
        }
    }
}

bool is_declaration(const char *command)
{
    return !strchr(command, '/') &&
           is_one_of(command, NAMES("export", "local", "declare", "readonly", "typeset"));
}

static Assignment **add_fields(Shell *shell, Assignment **tail, const Words *fields, int from)
{
    for (int i = from; i < fields->count; i++, tail = &(*tail)->next) {
        const char *field = fields->items[i];
        *tail = new_assignment(shell, field, assigned_name(field) ? strchr(field, '=') + 1 : NULL);
    }
    return tail;
}

/* All words are expanded before any is assigned, and those that look like assignments stay whole.
 */
void run_declaration(Shell *shell, const RawWord *word)
{
    Assignment *first = NULL;
    Assignment **tail = &first;
    for (const RawWord *own = word->next; own; own = own->next) {
        Words fields = {0};
        if (assigned_name(own->text)) {
            *tail = expand_assignment(shell, own);
            tail = &(*tail)->next;
        } else {
            expand_word(shell, own->text, &fields);
            tail = add_fields(shell, tail, &fields, 0);
        }
    }
    declare_all(shell, word->text, first);
}

Truth run_expanded_declaration(Shell *shell, const Words *words)
{
    Assignment *first = NULL;
    add_fields(shell, &first, words, 1);
    declare_all(shell, words->items[0], first);
    return TRUTH_TRUE;
}
