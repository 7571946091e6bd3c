/* Where a report goes, and in what form. */
#ifndef PLANNER_REPORT_FORMAT_H
#define PLANNER_REPORT_FORMAT_H

#include "inputs/syntax/reader.h"

#include <stdio.h>

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_SVG,
    FORMAT_YAML,
    FORMAT_HOSTFILE,
} Format;
extern const char *const FORMAT_NAMES[];

typedef struct {
    FILE *file;
    Format format;
    bool colour;
    Reader *reader; /* for memory that lasts until the report is written */
} Output;

#endif
