/* The variables: a list of assignments, the latest first. */
#include "inputs/launch/shell/state.h"

#include <string.h>

/* Slurm's variables describe the allocation, whatever a script does to them. */
static bool is_veiled_by(const Variable *border, const char *name)
{
    return border->veils && name_length(name) > 0 &&
           (*border->veils == '*' ? strncmp(name, "SLURM_", strlen("SLURM_")) != 0
                                  : strcmp(border->veils, name) == 0);
}

const char *variable_text(const Variable *variables, const char *name)
{
    while (variables && strcmp(variables->name, name) != 0 && !is_veiled_by(variables, name)) {
        variables = variables->earlier;
    }
    return variables && variables->value.count > 0 ? variables->value.items[0] : NULL;
}

static const Variable *new_variable(Shell *shell, Variable variable)
{
    return memcpy(shell_take(shell, sizeof variable), &variable, sizeof variable);
}

/* A child gets the value of an exported variable, and none of its other traits. */
static const Variable *inherited(Shell *shell, const Variable *variable)
{
    Variable copy = *variable;
    copy.traits &= TRAIT_EXPORTED;
    return copy.traits ? new_variable(shell, copy) : NULL;
}

static const Variable *search(Shell *shell, const char *name, bool *veiled)
{
    const Variable *variable = *name ? shell->variables : NULL;
    size_t cost = 1 + strlen(name) / 16;
    bool in_child = false;
    for (; variable && strcmp(variable->name, name) != 0; variable = variable->earlier) {
        shell_spend(shell, cost);
        in_child |= variable->starts_child;
        *veiled |= is_veiled_by(variable, name);
    }
    return variable && in_child && name_length(name) > 0 ? inherited(shell, variable) : variable;
}

const Variable *find_record(Shell *shell, const char *name)
{
    return search(shell, name, &(bool){false});
}

static Words unknown_value(Shell *shell, const char *name)
{
    Words value = {0};
    shell_add_word(shell, &value,
                   unknown_mark(shell, reader_format(shell->reader, "${%.50s}", name)));
    value.room = 0;
    return value;
}

const Variable *find_variable(Shell *shell, const char *name)
{
    bool veiled = false;
    const Variable *variable = search(shell, name, &veiled);
    if (veiled && !(variable && variable->traits & TRAIT_READ_ONLY)) {
        return new_variable(shell, (Variable){name, .value = unknown_value(shell, name)});
    }
    if (variable && variable->given && !words_hold(&shell->asked, name)) {
        shell_add_word(shell, &shell->asked, name);
    }
    return variable && !variable->unset ? variable : NULL;
}

Variable *push_variable(Shell *shell, Variable variable)
{
    Variable *pushed = shell_take(shell, sizeof *pushed);
    *pushed = variable;
    pushed->value.room = 0; /* so that whoever adds to a copy leaves this one alone */
    pushed->earlier = shell->variables;
    shell->variables = pushed;
    return pushed;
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
    text_put(shell, &either, doubted_text(shell, before + same, shell->doubt));
    text_put(shell, &either, before[same] && after[same] ? " " : "");
    text_put(shell, &either, doubted_text(shell, after + same, shell->doubt));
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
    const Variable *record = find_record(shell, name);
    Variable variable = record ? *record : (Variable){.name = name};
    variable.scope = 0;
    if (variable.traits & TRAIT_READ_ONLY) {
        return push_variable(shell, variable);
    }
    if (variable.traits & TRAIT_REFERENCE) {
        lapse_variables(shell, variable.target);
    }
    value =
        variable.traits & (TRAIT_REFERENCE | TRAIT_RECASED) ? unknown_value(shell, name) : value;
    const char *given = given_instead(shell, name, &value);
    if (given) {
        value = (Words){0};
        shell_add_word(shell, &value, given);
    } else if (shell->doubt) {
        const Variable *before = find_variable(shell, name);
        value = either_value(shell, before ? &before->value : &(Words){0}, &value);
    }
    shell->has_separators |= strcmp(name, "IFS") == 0;
    return push_variable(
        shell, (Variable){name, value, .target = variable.target,
                          .traits = variable.traits | (shell->exports_all ? TRAIT_EXPORTED : 0U)});
}

Variable *assign_text(Shell *shell, const char *name, const char *text)
{
    Words value = {0};
    shell_add_word(shell, &value, text);
    return assign_words(shell, name, value);
}

/* The earliest declaration is restored last, so it wins. */
void leave_scope(Shell *shell, int scope, const Variable *before)
{
    for (const Variable *own = shell->variables; own && own != before; own = own->earlier) {
        shell_spend(shell, 1);
        if (own->scope == scope) {
            const Variable *after = shell->variables;
            shell->variables = own->earlier;
            bool veiled = false;
            const Variable *outer = search(shell, own->name, &veiled);
            Variable restored = outer ? *outer : (Variable){own->name, .unset = true};
            restored.scope = 0;
            shell->variables = after;
            push_variable(shell, restored);
            if (veiled) {
                veil_variables(shell, own->name);
            }
        }
    }
}
