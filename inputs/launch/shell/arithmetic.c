/* $(( )): whole numbers and variables under C's operators. Where bash would take an unset variable
 * for 0, or wrap round, the result is unknown. */
#include "inputs/launch/shell/state.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Shell *shell;
    const char *text;
    const char *c;
    const char *mark; /* of the first thing that is unknown */
} Sum;

/* Longer signs come before those that they start with. */
static const struct {
    const char *sign;
    int precedence;
} OPERATORS[] = {{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<<", 5}, {">>", 5},
                 {"<=", 4}, {">=", 4}, {"<", 4},  {">", 4},  {"+", 6},  {"-", 6},
                 {"**", 8}, {"*", 7},  {"/", 7},  {"%", 7},  {NULL, 0}};

static long long parse_assignment(Sum *sum);

static long long give_up(Sum *sum, const char *mark)
{
    Shell *shell = sum->shell;
    if (!sum->mark) {
        sum->mark =
            mark ? shell_copy(shell, mark, strnlen(mark, MARK_BYTES))
                 : unknown_mark(shell, reader_format(shell->reader,
                                                     *sum->text == '(' ? "$(%.54s)" : "$((%.54s))",
                                                     sum->text));
    }
    return 1;
}

static bool take(Sum *sum, const char *sign)
{
    sum->c += strspn(sum->c, " \t\n");
    bool found = strncmp(sum->c, sign, strlen(sign)) == 0;
    sum->c += found ? strlen(sign) : 0;
    return found;
}

static long long power(Sum *sum, long long base, long long exponent)
{
    long long result = 1;
    for (long long i = 0; i != exponent; i++) {
        if (i == 64 || __builtin_mul_overflow(result, base, &result)) {
            return give_up(sum, NULL);
        }
    }
    return result;
}

static long long apply(Sum *sum, const char *sign, long long a, long long b)
{
    long long result = 0;
    bool doubled = sign[1] == sign[0];
    switch (sign[0]) {
    case '+':
        return __builtin_add_overflow(a, b, &result) ? give_up(sum, NULL) : result;
    case '-':
        return __builtin_sub_overflow(a, b, &result) ? give_up(sum, NULL) : result;
    case '*':
        return doubled                                 ? power(sum, a, b)
               : __builtin_mul_overflow(a, b, &result) ? give_up(sum, NULL)
                                                       : result;
    case '/':
    case '%':
        return b == 0 || a == LLONG_MIN ? give_up(sum, NULL) : sign[0] == '/' ? a / b : a % b;
    case '<':
        return doubled ? apply(sum, "*", a, power(sum, 2, b)) : sign[1] ? a <= b : a < b;
    case '>':
        return doubled ? a / power(sum, 2, b) : sign[1] ? a >= b : a > b;
    case '=':
        return a == b;
    case '!':
        return a != b;
    case '&':
        return a && b;
    default:
        return a || b;
    }
}

/* A variable may hold a sum of its own. */
static long long value_of(Sum *sum, const char *name)
{
    const Variable *variable = find_variable(sum->shell, name);
    const char *value = variable && variable->value.count > 0
                            ? evaluate_arithmetic(sum->shell, variable->value.items[0])
                            : unset_mark(sum->shell, name);
    return find_mark(value) ? give_up(sum, value) : strtoll(value, NULL, 10);
}

static long long store(Sum *sum, const char *name, long long value)
{
    assign_text(sum->shell, name, sum->mark ? sum->mark : number_text(sum->shell, value));
    return value;
}

static const char *take_name(Sum *sum)
{
    sum->c += strspn(sum->c, " \t\n");
    size_t length = name_length(sum->c);
    sum->c += length;
    return length > 0 ? shell_copy(sum->shell, sum->c - length, length) : "";
}

/* NAME, NAME++ or NAME--, or a number */
static long long parse_value(Sum *sum)
{
    const char *name = take_name(sum);
    if (*name) {
        long long value = value_of(sum, name);
        if (take(sum, "++") || take(sum, "--")) {
            store(sum, name, apply(sum, sum->c[-1] == '+' ? "+" : "-", value, 1));
        }
        return value;
    }
    if (!isdigit((unsigned char)*sum->c)) {
        return give_up(sum, NULL);
    }
    int base = strncmp(sum->c, "10#", 3) == 0 ? 10 : 0;
    const char *digits = sum->c + (base ? 3 : 0);
    char *end = NULL;
    errno = 0;
    long long value = strtoll(digits, &end, base);
    sum->c = end;
    return errno ? give_up(sum, NULL) : value;
}

/* ( sum ), a sign before an operand, or a value */
static long long parse_operand(Sum *sum)
{
    long long value = 0;
    shell_enter(sum->shell);
    if (take(sum, "(")) {
        value = parse_assignment(sum);
        value = take(sum, ")") ? value : give_up(sum, NULL);
    } else if (take(sum, "++") || take(sum, "--")) {
        const char *sign = sum->c[-1] == '+' ? "+" : "-";
        const char *name = take_name(sum);
        value =
            *name ? store(sum, name, apply(sum, sign, value_of(sum, name), 1)) : give_up(sum, NULL);
    } else if (take(sum, "-") || take(sum, "+") || take(sum, "!")) {
        const char *sign = sum->c[-1] == '-' ? "-" : sum->c[-1] == '+' ? "+" : "==";
        value = apply(sum, sign, 0, parse_operand(sum));
    } else {
        value = parse_value(sum);
    }
    shell_leave(sum->shell);
    return value;
}

static long long parse_binary(Sum *sum, int least_precedence)
{
    shell_enter(sum->shell);
    long long value = parse_operand(sum);
    for (;;) {
        const char *before = sum->c;
        int i = 0;
        while (OPERATORS[i].sign && !take(sum, OPERATORS[i].sign)) {
            i++;
        }
        int precedence = OPERATORS[i].precedence;
        if (!OPERATORS[i].sign || precedence < least_precedence) {
            sum->c = before;
            break;
        }
        bool from_right = strcmp(OPERATORS[i].sign, "**") == 0;
        value = apply(sum, OPERATORS[i].sign, value, parse_binary(sum, precedence + !from_right));
    }
    shell_leave(sum->shell);
    return value;
}

/* NAME = sum, NAME += sum and the like, or test ? sum : sum */
static long long parse_assignment(Sum *sum)
{
    shell_enter(sum->shell);
    const char *before = sum->c;
    const char *name = take_name(sum);
    sum->c += strspn(sum->c, " \t\n");
    char sign[2] = {(char)(*sum->c && strchr("+-*/%", *sum->c) ? *sum->c : '\0')};
    const char *equals = sum->c + strlen(sign);
    long long value = 0;
    if (*name && equals[0] == '=' && equals[1] != '=') {
        sum->c = equals + 1;
        value = parse_assignment(sum);
        value = store(sum, name, *sign ? apply(sum, sign, value_of(sum, name), value) : value);
    } else {
        sum->c = before;
        value = parse_binary(sum, 1);
        if (take(sum, "?")) {
            long long chosen = parse_assignment(sum);
            long long other = take(sum, ":") ? parse_assignment(sum) : give_up(sum, NULL);
            value = value ? chosen : other;
        }
    }
    shell_leave(sum->shell);
    return value;
}

/* Each name that stands before =, <<=, ++, an index or the like. */
static void lapse_assigned(Shell *shell, const char *c)
{
    for (size_t length; *c; c += length > 0 ? length : 1) {
        length = name_length(c);
        const char *sign = c + length + (length > 0 ? strspn(c + length, " ") : 0);
        const char *equals = sign + strspn(sign, sign[0] && sign[0] == sign[1] ? "<>" : "+-*/%&|^");
        bool steps = strncmp(sign, "++", 2) == 0 || strncmp(sign, "--", 2) == 0;
        if (length > 0 && (steps || *sign == '[' || (*equals == '=' && equals[1] != '='))) {
            lapse_variables(shell, shell_copy(shell, c, length));
        }
    }
}

const char *evaluate_arithmetic(Shell *shell, const char *text)
{
    shell_spend(shell, 8 * strlen(text));
    Sum sum = {shell, text, text, NULL};
    if (find_mark(text)) {
        give_up(&sum, find_mark(text));
    }
    long long value = parse_assignment(&sum);
    while (take(&sum, ",")) {
        value = parse_assignment(&sum);
    }
    if (*sum.c) {
        give_up(&sum, NULL);
    }
    /* Both sides of &&, || and ?: were worked out, where bash takes only one. */
    lapse_assigned(shell, *sum.c ? text : text + strcspn(text, "&|?"));
    return sum.mark ? sum.mark : number_text(shell, value);
}
