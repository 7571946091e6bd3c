/* What the exported scripts share. A user's text enters one only through these functions, which
 * keep it text. */
#ifndef PLANNER_EXPORT_SCRIPT_H
#define PLANNER_EXPORT_SCRIPT_H

#include "planner/export/exporter.h"

enum { MAX_HEADER_LINES = 8 + MAX_WARNINGS };

typedef struct {
    Phrase lines[MAX_HEADER_LINES];
    int count;
} Header;

/* The job, the layout, the prediction, the framework's version and the caveats. */
void describe_launch(const Launch *launch, Header *header);

/* A comment, wrapped. Anything but printable ASCII becomes a question mark. */
void write_comment(FILE *out, Phrase comment);

/* describe_launch(), as comments, and then how to run the script, unless `usage` is NULL. */
void write_header(FILE *out, const Launch *launch, const char *usage);

/* What `import` needs besides the options, by dotted keys of a job: a new reference, or NULL. Of
 * the layout it has the placement, and the keys in a list that ends with NULL. */
json_t *json_hints(const Launch *launch, const char *const *layout_keys);

/* The start of a shell script: the header, and then what `import` needs besides the
 * options. Returns false if it ran out of memory. */
bool begin_script(FILE *out, const Launch *launch, const char *usage);

/* One line of a shell array, which the caller quotes. */
void write_option_if(FILE *out, bool wanted, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define write_option(out, ...) write_option_if(out, true, __VA_ARGS__)

/* Runs `program` with the words in `arguments`: as one rank if srun started it so, and otherwise
 * under torchrun. */
void write_torch_launch(FILE *out, const Launch *launch, const char *program,
                        const char *arguments);

#endif
