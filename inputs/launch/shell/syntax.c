#include "inputs/launch/shell/state.h"

#include <ctype.h>
#include <string.h>

enum { MAX_DOCUMENTS = 8 }; /* here-documents that start on one line */

typedef struct {
    Shell *shell;
    const char *c;
    struct {
        Statement *statement;
        const char *end;
    } documents[MAX_DOCUMENTS];
    int document_count;
} Parser;

static Statement *parse_list(Parser *parser);
static Statement *parse_statement(Parser *parser);

static _Noreturn void fail_expecting(Parser *parser, const char *expected)
{
    size_t length = strcspn(parser->c, " \t\n");
    shell_move(parser->shell, parser->c);
    shell_fail(parser->shell,
               *parser->c ? reader_format(parser->shell->reader,
                                          "the shell cannot use '%.*s' here; expected %s",
                                          (int)(length < 40 ? length : 40), parser->c, expected)
                          : reader_format(parser->shell->reader,
                                          "the script ends too soon; expected %s", expected));
}

/* Spaces, continued lines and a comment. */
static void skip_blanks(Parser *parser)
{
    for (;;) {
        parser->c += strspn(parser->c, " \t");
        if (parser->c[0] != '\\' || parser->c[1] != '\n') {
            break;
        }
        parser->c += 2;
    }
    parser->c += *parser->c == '#' ? strcspn(parser->c, "\n") : 0;
}

static void read_documents(Parser *parser)
{
    for (int i = 0; i < parser->document_count; i++) {
        const char *start = parser->c;
        const char *stop = NULL;
        const char *end = parser->documents[i].end;
        while (!stop) {
            const char *line = parser->c;
            const char *word = line + strspn(line, " \t");
            size_t length = strcspn(word, " \t\n");
            parser->c += strcspn(line, "\n");
            parser->c += *parser->c == '\n';
            stop = !*line || (strncmp(word, end, length) == 0 && !end[length]) ? line : NULL;
        }
        parser->documents[i].statement->input =
            shell_copy(parser->shell, start, (size_t)(stop - start));
    }
    parser->document_count = 0;
}

static void skip_lines(Parser *parser)
{
    for (skip_blanks(parser); *parser->c == '\n'; skip_blanks(parser)) {
        parser->c++;
        read_documents(parser);
    }
}

static bool ends_word(char c)
{
    return strchr(" \t\n;&|()<>", c) != NULL;
}

static bool at_keyword(const Parser *parser, const char *keyword)
{
    size_t length = strlen(keyword);
    return strncmp(parser->c, keyword, length) == 0 && ends_word(parser->c[length]);
}

static bool take_keyword(Parser *parser, const char *keyword)
{
    bool found = at_keyword(parser, keyword);
    parser->c += found ? strlen(keyword) : 0;
    return found;
}

static bool take_sign(Parser *parser, const char *sign)
{
    bool found = strncmp(parser->c, sign, strlen(sign)) == 0;
    parser->c += found ? strlen(sign) : 0;
    return found;
}

static void expect_keyword(Parser *parser, const char *keyword)
{
    skip_lines(parser);
    if (!take_keyword(parser, keyword)) {
        fail_expecting(parser, keyword);
    }
}

/* Empty if there is none. Brackets inside a word are kept, since people leave the quotes off
 * ([0]*3+[1]*58) and Et*3|(tt|)*29 where they paste an option. */
static const char *take_word(Parser *parser, bool with_brackets)
{
    const char *start = parser->c;
    const char *c = start;
    while (!ends_word(*c) || (with_brackets && *c == '(')) {
        c = *c == '('               ? skip_brackets(parser->shell, c)
            : strchr("\\'\"`$", *c) ? skip_quoted(parser->shell, c, false)
                                    : c + 1;
    }
    parser->c = c;
    return shell_copy(parser->shell, start, (size_t)(c - start));
}

static RawWord *add_word(Parser *parser, RawWord ***tail, const char *text)
{
    RawWord *word = shell_take(parser->shell, sizeof *word);
    word->text = text;
    **tail = word;
    *tail = &word->next;
    return word;
}

static Statement *new_statement(Parser *parser, StatementKind kind)
{
    Statement *statement = shell_take(parser->shell, sizeof *statement);
    statement->kind = kind;
    statement->at = parser->c;
    return statement;
}

static void start_document(Parser *parser, Statement *statement, const char *word)
{
    if (parser->document_count == MAX_DOCUMENTS || !*word) {
        fail_expecting(parser, "one here-document, and the word that ends it");
    }
    Text end = {0};
    for (const char *c = word; *c; c++) {
        text_add(parser->shell, &end, c, strchr("\\'\"", *c) ? 0 : 1);
    }
    statement->input = "";
    statement->input_is_literal = end.length < strlen(word);
    parser->documents[parser->document_count].statement = statement;
    parser->documents[parser->document_count++].end = text_of(&end);
}

/* One without a target is dropped: that is how a placeholder such as <path to data> ends. */
static bool parse_redirection(Parser *parser, Statement *statement)
{
    const char *sign = parser->c + (*parser->c == '&' ? 1 : strspn(parser->c, "0123456789"));
    if (*sign != '<' && *sign != '>') {
        return false;
    }
    bool standard = *parser->c == '1' || !isdigit((unsigned char)*parser->c);
    size_t length = strspn(sign, *sign == '<' ? "<" : ">");
    parser->c = sign + length;
    parser->c += *parser->c == '&' || (length == 2 && *parser->c == '-');
    skip_blanks(parser);
    const char *word = take_word(parser, true);
    if (*sign == '<' && length == 2) {
        start_document(parser, statement, word);
    } else if (*sign == '<' && length == 3) {
        statement->input = word;
        statement->input_is_word = true;
    } else if (*sign == '>' && standard) {
        statement->output = word;
        statement->appends = length == 2;
    }
    return true;
}

/* NAME=( word... ) */
static bool parse_array(Parser *parser, RawWord ***tail)
{
    size_t length = name_length(parser->c);
    length += length > 0 && parser->c[length] == '+';
    if (length == 0 || strncmp(parser->c + length, "=(", 2) != 0) {
        return false;
    }
    RawWord *array = add_word(parser, tail, shell_copy(parser->shell, parser->c, length + 1));
    array->is_array = true;
    RawWord **items = &array->items;
    parser->c += length + 2;
    for (skip_lines(parser); !take_sign(parser, ")"); skip_lines(parser)) {
        if (!*add_word(parser, &items, take_word(parser, true))->text) {
            fail_expecting(parser, "an item of the array, or )");
        }
    }
    return true;
}

/* word... with redirections anywhere */
static void parse_simple(Parser *parser, Statement *statement)
{
    RawWord **tail = &statement->words;
    for (;; skip_blanks(parser)) {
        if (parse_redirection(parser, statement) || parse_array(parser, &tail)) {
            continue;
        }
        if (ends_word(*parser->c) && *parser->c != '(') {
            break;
        }
        add_word(parser, &tail, take_word(parser, true));
    }
    if (parser->c == statement->at) {
        fail_expecting(parser, "a command");
    }
}

/* if list then list [elif list then list]... [else list] fi */
static void parse_if(Parser *parser, Statement *statement)
{
    for (;; statement = statement->otherwise) {
        statement->kind = STATEMENT_IF;
        statement->test = parse_list(parser);
        expect_keyword(parser, "then");
        statement->body = parse_list(parser);
        if (!take_keyword(parser, "elif")) {
            break;
        }
        statement->otherwise = new_statement(parser, STATEMENT_IF);
    }
    statement->otherwise = take_keyword(parser, "else") ? parse_list(parser) : NULL;
    expect_keyword(parser, "fi");
}

/* do list done */
static void parse_loop_body(Parser *parser, Statement *statement)
{
    skip_blanks(parser);
    take_sign(parser, ";");
    expect_keyword(parser, "do");
    statement->body = parse_list(parser);
    expect_keyword(parser, "done");
}

/* (( expression )) */
static bool parse_double_brackets(Parser *parser, Statement *statement)
{
    if (strncmp(parser->c, "((", 2) != 0 || *skip_brackets(parser->shell, parser->c + 1) != ')') {
        return false;
    }
    const char *end = skip_brackets(parser->shell, parser->c + 1) - 1;
    statement->name = shell_copy(parser->shell, parser->c + 2, (size_t)(end - parser->c - 2));
    parser->c = end + 2;
    return true;
}

/* for NAME [in word...] body, or for (( start; test; step )) body */
static void parse_for(Parser *parser, Statement *statement)
{
    skip_blanks(parser);
    statement->kind = STATEMENT_COUNTING;
    if (!parse_double_brackets(parser, statement)) {
        statement->kind = STATEMENT_FOR;
        statement->name = take_word(parser, false);
        RawWord **tail = &statement->words;
        skip_lines(parser);
        if (take_keyword(parser, "in")) {
            for (skip_blanks(parser); !ends_word(*parser->c); skip_blanks(parser)) {
                add_word(parser, &tail, take_word(parser, true));
            }
        } else {
            add_word(parser, &tail, "\"$@\"");
        }
    }
    parse_loop_body(parser, statement);
}

/* case word in [[(] pattern [| pattern]... ) list ;;]... esac */
static void parse_case(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_CASE;
    skip_blanks(parser);
    statement->name = take_word(parser, false);
    expect_keyword(parser, "in");
    Statement **arms = &statement->body;
    for (skip_lines(parser); !take_keyword(parser, "esac"); skip_lines(parser)) {
        Statement *arm = *arms = new_statement(parser, STATEMENT_ARM);
        arms = &arm->next;
        RawWord **tail = &arm->words;
        take_sign(parser, "(");
        do {
            skip_blanks(parser);
            add_word(parser, &tail, take_word(parser, true));
            skip_blanks(parser);
        } while (take_sign(parser, "|"));
        if (!take_sign(parser, ")")) {
            fail_expecting(parser, "a pattern and ), or esac");
        }
        arm->body = parse_list(parser);
        arm->ampersand = parser->c[strspn(parser->c, ";")] == '&';
        parser->c += strspn(parser->c, ";&");
    }
}

/* [[ word... ]], in which the shell's signs are words */
static void parse_test(Parser *parser, Statement *statement)
{
    statement->kind = STATEMENT_TEST;
    RawWord **tail = &statement->words;
    for (skip_lines(parser); !take_keyword(parser, "]]"); skip_lines(parser)) {
        if (!*parser->c) {
            fail_expecting(parser, "]]");
        }
        size_t length = !ends_word(*parser->c)     ? 0
                        : strchr("&|", *parser->c) ? strspn(parser->c, "&|")
                                                   : 1;
        add_word(parser, &tail,
                 length ? shell_copy(parser->shell, parser->c, length) : take_word(parser, true));
        parser->c += length;
    }
}

/* NAME () statement, or function NAME [()] statement */
static bool parse_function(Parser *parser, Statement *statement)
{
    bool announced = take_keyword(parser, "function");
    skip_blanks(parser);
    size_t length = strcspn(parser->c, " \t\n;&|()<>=$\"'`");
    const char *after = parser->c + length + strspn(parser->c + length, " \t");
    const char *closing = *after == '(' ? after + 1 + strspn(after + 1, " \t") : "";
    if (!announced && (length == 0 || *closing != ')')) {
        return false;
    }
    statement->kind = STATEMENT_FUNCTION;
    statement->name = shell_copy(parser->shell, parser->c, length);
    parser->c = *closing == ')' ? closing + 1 : after;
    skip_lines(parser);
    statement->body = parse_statement(parser);
    return true;
}

static bool parse_compound(Parser *parser, Statement *statement)
{
    if (take_keyword(parser, "if")) {
        parse_if(parser, statement);
    } else if (take_keyword(parser, "while") || take_keyword(parser, "until")) {
        statement->kind = parser->c[-1] == 'e' ? STATEMENT_WHILE : STATEMENT_UNTIL;
        statement->test = parse_list(parser);
        parse_loop_body(parser, statement);
    } else if (take_keyword(parser, "for")) {
        parse_for(parser, statement);
    } else if (take_keyword(parser, "case")) {
        parse_case(parser, statement);
    } else if (take_keyword(parser, "[[")) {
        parse_test(parser, statement);
    } else if (take_keyword(parser, "{")) {
        statement->kind = STATEMENT_GROUP;
        statement->body = parse_list(parser);
        expect_keyword(parser, "}");
    } else if (parse_double_brackets(parser, statement)) {
        statement->kind = STATEMENT_ARITHMETIC;
    } else if (take_sign(parser, "(")) {
        statement->kind = STATEMENT_SUBSHELL;
        statement->body = parse_list(parser);
        if (!take_sign(parser, ")")) {
            fail_expecting(parser, ")");
        }
    } else {
        return parse_function(parser, statement);
    }
    return true;
}

/* [!] (compound [redirection...] | simple) */
static Statement *parse_statement(Parser *parser)
{
    shell_move(parser->shell, parser->c);
    shell_enter(parser->shell);
    bool negated = take_keyword(parser, "!");
    skip_blanks(parser);
    Statement *statement = new_statement(parser, STATEMENT_SIMPLE);
    statement->negated = negated;
    if (parse_compound(parser, statement)) {
        do {
            skip_blanks(parser);
        } while (parse_redirection(parser, statement));
    } else {
        parse_simple(parser, statement);
    }
    shell_leave(parser->shell);
    return statement;
}

static bool at_end_of_list(const Parser *parser)
{
    static const char *const closers[] = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};
    bool ends = strchr(");", *parser->c) != NULL;
    for (size_t i = 0; i < sizeof closers / sizeof *closers; i++) {
        ends |= at_keyword(parser, closers[i]);
    }
    return ends;
}

/* statement [(&& || | ; & newline) statement]... */
static Statement *parse_list(Parser *parser)
{
    Statement *first = NULL;
    Statement **tail = &first;
    for (skip_lines(parser); !at_end_of_list(parser); skip_lines(parser)) {
        Statement *statement = *tail = parse_statement(parser);
        tail = &statement->next;
        statement->joint = take_sign(parser, "&&")                             ? JOINT_AND
                           : take_sign(parser, "||")                           ? JOINT_OR
                           : take_sign(parser, "|&") || take_sign(parser, "|") ? JOINT_PIPE
                                                                               : JOINT_THEN;
        bool ends_arm = parser->c[0] == ';' && (parser->c[1] == ';' || parser->c[1] == '&');
        statement->ampersand = *parser->c == '&';
        parser->c += !ends_arm && (*parser->c == ';' || *parser->c == '&');
    }
    return first;
}

Statement *parse_shell(Shell *shell, const char *text)
{
    shell_spend(shell, strlen(text));
    Parser parser = {.shell = shell, .c = text};
    Statement *first = parse_list(&parser);
    if (*parser.c) {
        fail_expecting(&parser, "a command");
    }
    return first;
}
