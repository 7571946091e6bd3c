/* Follows the statements. Where a condition is unknown, both ways are taken, in doubt. */
#include "inputs/launch/shell/state.h"
#include "inputs/syntax/names.h"

#include <string.h>

static Truth run_statement(Shell *shell, const Statement *statement);

static bool is_known(Truth truth)
{
    return truth == TRUTH_TRUE || truth == TRUTH_FALSE;
}

static const char *new_doubt(Shell *shell)
{
    if (shell->doubt) {
        return shell->doubt;
    }
    shell_spend(shell, (size_t)(shell->at - shell->file->text) / 4);
    return unknown_mark(shell, reader_format(shell->reader, "the condition on line %d",
                                             origin_in_text(shell->file, shell->at).line));
}

static void run_in_doubt(Shell *shell, const Statement *body, const char *doubt)
{
    const char *outer = shell->doubt;
    shell->doubt = doubt;
    run_statements(shell, body);
    shell->doubt = outer;
}

static Truth run_if(Shell *shell, const Statement *statement)
{
    Truth truth = run_statements(shell, statement->test);
    /* A chain of elif is followed in a loop, so that its length is no depth. */
    while (truth == TRUTH_FALSE && statement->otherwise && !statement->otherwise->next &&
           statement->otherwise->kind == STATEMENT_IF) {
        statement = statement->otherwise;
        truth = run_statements(shell, statement->test);
    }
    if (is_known(truth)) {
        return run_statements(shell, truth == TRUTH_TRUE ? statement->body : statement->otherwise);
    }
    const char *doubt = new_doubt(shell);
    run_in_doubt(shell, statement->body, doubt);
    run_in_doubt(shell, statement->otherwise, doubt);
    return TRUTH_UNKNOWN;
}

static void run_case(Shell *shell, const Statement *statement)
{
    const char *subject = settled_text(shell, expand_whole(shell, statement->name));
    const char *doubt = subject ? NULL : new_doubt(shell);
    for (const Statement *arm = statement->body; arm; arm = arm->next) {
        if (!subject) {
            run_in_doubt(shell, arm->body, doubt);
            continue;
        }
        for (const RawWord *pattern = arm->words; pattern; pattern = pattern->next) {
            const char *text = expand_whole(shell, pattern->text);
            bool matches = matches_pattern(shell, text, subject);
            if ((matches ? arm->ampersand : strchr(text, '(') || is_unsettled(shell, text)) &&
                note_lapse(shell)) {
                subject = NULL;
                run_in_doubt(shell, arm->body, doubt = new_doubt(shell));
                break;
            }
            if (matches) {
                run_statements(shell, arm->body);
                return;
            }
        }
    }
}

static Truth run_arithmetic(Shell *shell, const char *text)
{
    const char *value = evaluate_arithmetic(shell, expand_whole(shell, text));
    return find_mark(value) ? TRUTH_UNKNOWN : strcmp(value, "0") == 0 ? TRUTH_FALSE : TRUTH_TRUE;
}

/* The three parts of for (( start; test; step )). */
static const char *counting_part(Shell *shell, const char *text, int part)
{
    for (int i = 0; i < part && strchr(text, ';'); i++) {
        text = strchr(text, ';') + 1;
    }
    return shell_copy(shell, text, strcspn(text, ";"));
}

/* Prepares a round, and says whether there is one. */
static Truth start_round(Shell *shell, const Statement *loop, const Words *items, int round)
{
    if (loop->kind == STATEMENT_FOR) {
        if (round >= items->count) {
            return TRUTH_FALSE;
        }
        assign_text(shell, loop->name, items->items[round]);
        return find_mark(items->items[round]) && items->count == 1 ? TRUTH_UNKNOWN : TRUTH_TRUE;
    }
    if (loop->kind == STATEMENT_COUNTING) {
        run_arithmetic(shell, counting_part(shell, loop->name, round == 0 ? 0 : 2));
        return run_arithmetic(shell, counting_part(shell, loop->name, 1));
    }
    Truth truth = run_statements(shell, loop->test);
    bool goes_on = (truth == TRUTH_TRUE) == (loop->kind == STATEMENT_WHILE);
    return !is_known(truth) ? TRUTH_UNKNOWN : goes_on ? TRUTH_TRUE : TRUTH_FALSE;
}

/* Rounds that may or may not happen are stood in for by one, in doubt. */
static void run_loop(Shell *shell, const Statement *loop)
{
    Words items = {0};
    for (const RawWord *word = loop->words; word; word = word->next) {
        expand_word(shell, word->text, &items);
    }
    const char *outer = shell->doubt_after_jump;
    shell->doubt_after_jump = NULL;
    for (int round = 0; shell->jump == JUMP_NONE; round++) {
        Truth truth = start_round(shell, loop, &items, round);
        if (truth == TRUTH_FALSE) {
            break;
        }
        if (truth == TRUTH_UNKNOWN || round == MAX_SHELL_ROUNDS || shell->doubt_after_jump) {
            run_in_doubt(shell, loop->body, new_doubt(shell));
            break;
        }
        run_statements(shell, loop->body);
        shell->jump = shell->jump == JUMP_CONTINUE ? JUMP_NONE : shell->jump;
    }
    shell->jump = shell->jump == JUMP_RETURN ? JUMP_RETURN : JUMP_NONE;
    shell->doubt_after_jump = shell->doubted_loops > 0 ? new_doubt(shell) : outer;
    shell->doubted_loops -= shell->doubted_loops > 0;
}

static Truth run_subshell(Shell *shell, const Statement *body)
{
    const Variable *variables = shell->variables;
    Words arguments = shell->arguments;
    const Function *functions = shell->functions;
    bool exited = shell->exited;
    Truth truth = run_statements(shell, body);
    shell->variables = variables;
    shell->arguments = arguments;
    shell->functions = functions;
    shell->exited = exited;
    shell->jump = JUMP_NONE;
    return truth;
}

static Truth run_double_test(Shell *shell, const Statement *statement)
{
    Words words = {0};
    for (const RawWord *word = statement->words; word; word = word->next) {
        shell_add_word(shell, &words, expand_whole(shell, word->text));
    }
    return evaluate_test(shell, &words, true);
}

static Truth run_by_kind(Shell *shell, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_SIMPLE:
        return run_simple(shell, statement);
    case STATEMENT_GROUP:
        return run_statements(shell, statement->body);
    case STATEMENT_SUBSHELL:
        return run_subshell(shell, statement->body);
    case STATEMENT_IF:
        return run_if(shell, statement);
    case STATEMENT_TEST:
        return run_double_test(shell, statement);
    case STATEMENT_ARITHMETIC:
        return run_arithmetic(shell, statement->name);
    case STATEMENT_CASE:
        run_case(shell, statement);
        return TRUTH_PRESUMED;
    case STATEMENT_FUNCTION: {
        Function *function = shell_take(shell, sizeof *function);
        *function = (Function){statement, shell->in_expansion ? NULL : shell->file, shell->doubt,
                               shell->functions};
        shell->functions = function;
        return TRUTH_TRUE;
    }
    default:
        run_loop(shell, statement);
        return TRUTH_PRESUMED;
    }
}

static Truth run_statement(Shell *shell, const Statement *statement)
{
    shell_move(shell, statement->at);
    shell_spend(shell, 16);
    shell_enter(shell);
    if (statement->output && (statement->kind != STATEMENT_SIMPLE || !statement->words)) {
        note_file_change(shell, expand_whole(shell, statement->output), false);
    }
    Truth truth = run_by_kind(shell, statement);
    shell_leave(shell);
    if (statement->negated) {
        truth = !is_known(truth) ? TRUTH_UNKNOWN : truth == TRUTH_TRUE ? TRUTH_FALSE : TRUTH_TRUE;
    }
    return truth;
}

/* Each statement of a pipeline reads what the one before it wrote. */
static Truth run_pipeline(Shell *shell, const Statement *statement)
{
    const char *input = shell->input;
    Text *output = shell->output;
    const Variable *before = shell->variables;
    const Statement *first = statement;
    for (; statement->joint == JOINT_PIPE && statement->next; statement = statement->next) {
        Text piped = {0};
        shell->output = &piped;
        run_statement(shell, statement);
        shell->input = text_of(&piped);
    }
    shell->output = output;
    Truth truth = run_statement(shell, statement);
    shell->input = input;
    if (statement != first || statement->ampersand) { /* bash runs these in subshells */
        shell_move(shell, first->at);
        lapse_changes(shell, shell->variables, before);
    }
    return truth;
}

/* In `program && NAME=VALUE`, and with ||, the value rests on the presumption that it works. */
static bool suspects_program(Shell *shell, const Statement *next)
{
    const RawWord *word = (next->kind == STATEMENT_GROUP && next->body ? next->body : next)->words;
    return word && (is_declaration(word->text) || (assigned_name(word->text) && !word->next)) &&
           !is_one_of(shell->last_command->words.items[0],
                      NAMES("cd", "pushd", "mkdir", "conda", "module")) &&
           note_lapse(shell);
}

Truth run_statements(Shell *shell, const Statement *first)
{
    const char *outer = shell->doubt;
    Truth truth = TRUTH_TRUE;
    Joint joint = JOINT_THEN;
    const ShellCommand *earlier = shell->last_command;
    for (const Statement *statement = first; statement && shell->jump == JUMP_NONE;
         statement = statement->next) {
        shell->doubt = outer ? outer : shell->doubt_after_jump;
        bool presumed = truth == TRUTH_PRESUMED && shell->last_command != earlier;
        earlier = shell->last_command;
        if (joint != JOINT_THEN &&
            (truth == TRUTH_UNKNOWN || (presumed && suspects_program(shell, statement)))) {
            shell->doubt = new_doubt(shell);
            Truth second = run_pipeline(shell, statement);
            truth = second == (joint == JOINT_AND ? TRUTH_FALSE : TRUTH_TRUE) ? second : truth;
        } else if (joint == JOINT_THEN || (truth == TRUTH_FALSE) == (joint == JOINT_OR)) {
            truth = run_pipeline(shell, statement);
        }
        while (statement->joint == JOINT_PIPE && statement->next) {
            statement = statement->next;
        }
        joint = statement->joint;
    }
    shell->doubt = outer;
    return truth;
}

Truth run_script(Shell *shell, const char *text)
{
    bool was_in_expansion = shell->in_expansion;
    shell->in_expansion = true;
    Truth truth = run_statements(shell, parse_shell(shell, text));
    shell->in_expansion = was_in_expansion;
    return truth;
}

const char *capture_output(Shell *shell, const char *text)
{
    Text *output = shell->output;
    Text captured = {0};
    shell->output = &captured;
    run_subshell(shell, parse_shell(shell, text));
    shell->output = output;
    while (captured.length > 0 && captured.text[captured.length - 1] == '\n') {
        captured.text[--captured.length] = '\0';
    }
    return text_of(&captured);
}

/* Gives each name that the call made local its value from before; `declare` is a lapse. */
void drop_locals(Shell *shell, const Variable *before)
{
    for (const Variable *own = shell->variables; own && own != before; own = own->earlier) {
        shell_spend(shell, 1);
        if (own->call == shell->calls && own->local) {
            const Variable *outer = find_record(shell, own->earlier, own->name);
            Variable *restored = shell_take(shell, sizeof *restored);
            *restored = outer ? *outer : (Variable){.unset = true};
            restored->name = own->name;
            restored->call = 0;
            restored->earlier = shell->variables;
            shell->variables = restored;
        } else if (own->call == shell->calls) {
            lapse_variables(shell, own->name);
        }
    }
}

Truth run_called(Shell *shell, const Statement *body, const TextFile *file, const Words *words)
{
    const TextFile *caller = shell->file;
    const char *at = shell->at;
    const char *doubt_after_jump = shell->doubt_after_jump;
    bool was_in_expansion = shell->in_expansion;
    Words arguments = shell->arguments;
    if (words->count > 1) {
        shell->arguments = (Words){words->items + 1, words->count - 1, 0};
    }
    shell->in_expansion = !file;
    shell->file = file ? file : caller;
    shell_move(shell, shell->file->text);
    Truth truth = run_statements(shell, body);
    shell->arguments = words->count > 1 ? arguments : shell->arguments;
    shell->jump = JUMP_NONE;
    shell->doubt_after_jump = doubt_after_jump;
    shell->in_expansion = was_in_expansion;
    shell->file = caller;
    shell->at = at;
    return truth;
}

const ShellTrace *trace_shell(Reader *reader, const ShellSource *source)
{
    Shell *shell = reader_take(reader, sizeof *shell);
    shell->reader = reader;
    shell->source = source;
    shell->trace.shell = shell;
    shell->file = source->file;
    shell->at = source->file->text;
    shell->file = add_script_file(shell, source->file);
    shell->at = shell->file->text;
    shell->arguments = source->arguments;
    shell->steps += source->spent_steps;
    enter_allocation(shell, shell->file->text, &(Words){0});
    for (int i = 0; i < source->environment.count; i++) {
        const char *pair = source->environment.items[i];
        size_t length = strcspn(pair, "=");
        Variable *variable = assign_text(shell, shell_copy(shell, pair, length),
                                         pair + length + (pair[length] == '='));
        variable->given = variable->exported = true;
    }
    run_statements(shell, parse_shell(shell, shell->file->text));
    shell->trace.variables = shell->variables;
    shell->trace.steps = shell->steps;
    /* Callers may still build text, which must not fail for what the script used up. */
    shell->steps = shell->bytes = 0;
    return &shell->trace;
}
