/* What the fuzz targets share. Each defines fuzz(), and is a program of its own. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "inputs/syntax/notes.h"

/* The one file that a reader can open. It holds the input's bytes. */
#define INPUT_PATH "input"

/* `text` is the input up to its first NUL. */
void fuzz(const char *text);

/* Zeroed; the same memory each time. */
Notes *fresh_notes(void);

/* Aborts, which libFuzzer reports as a finding. */
void require(bool condition, const char *what);

/* A refusal must be one printable line that names a place; a success must leave none. */
void check_outcome(bool read, const Notes *notes);

#endif
