/* The grammar of sh and bash. Words keep their quotes, and are expanded when they are used. */
#ifndef INPUTS_LAUNCH_SHELL_SYNTAX_H
#define INPUTS_LAUNCH_SHELL_SYNTAX_H

#include "inputs/launch/shell/shell.h"

typedef struct RawWord RawWord;
struct RawWord {
    const char *text;
    bool is_array; /* the text is NAME= or NAME+=, and `items` stood in brackets after it */
    RawWord *items;
    RawWord *next;
};

typedef enum {
    STATEMENT_SIMPLE,     /* words */
    STATEMENT_GROUP,      /* { body } */
    STATEMENT_SUBSHELL,   /* ( body ) */
    STATEMENT_IF,         /* if test; then body; else otherwise; fi */
    STATEMENT_WHILE,      /* while test; do body; done */
    STATEMENT_UNTIL,      /* likewise */
    STATEMENT_FOR,        /* for name in words; do body; done */
    STATEMENT_CASE,       /* case name in body esac, where the body is a list of arms */
    STATEMENT_ARM,        /* words) body ;; */
    STATEMENT_FUNCTION,   /* name() body */
    STATEMENT_TEST,       /* [[ words ]] */
    STATEMENT_ARITHMETIC, /* (( name )) */
    STATEMENT_COUNTING,   /* for (( name )); do body; done */
} StatementKind;

/* What stands between a statement and the next. */
typedef enum { JOINT_THEN, JOINT_AND, JOINT_OR, JOINT_PIPE } Joint;

typedef struct Statement Statement;
struct Statement {
    StatementKind kind;
    const char *at;
    const char *name;
    RawWord *words;
    Statement *test;
    Statement *body;
    Statement *otherwise;
    const char *input; /* a here-document, or with `input_is_word` the word after <<< */
    bool input_is_word;
    bool input_is_literal;
    const char *output; /* the word after > or >> */
    bool appends;
    bool negated;
    bool ampersand; /* follows it: &, or after an arm ;& or ;;& */
    Joint joint;
    Statement *next;
};

Statement *parse_shell(Shell *shell, const char *text);

/* `c` is at a backslash, a quote or a dollar. Returns what follows all that it opens. */
const char *skip_quoted(Shell *shell, const char *c, bool in_quotes);

/* The same for a round bracket. */
const char *skip_brackets(Shell *shell, const char *c);

/* The length of the variable's name that starts the text; 0 if none does. */
size_t name_length(const char *text);

#endif
