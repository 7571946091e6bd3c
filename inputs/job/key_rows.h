/* Shorthand for the rows of a job's tables. A row gives the key, where its value goes, and what the
 * value may be:
 *
 *     {KEY(Model, layers), WHOLE(1, MAX_LAYERS), REQUIRED},
 *     {"max_ttft", IN(Serving, max_ttft_s), SECONDS(1e-9, 1e9), .about = "The longest wait."},
 *     {"distance", QUANTITY(UNIT_METRES, 0, 1e8)},
 *
 * The last has no member, so the section's own code reads it, with read_key().
 * tests/inputs/job_schema.c writes docs/schemas/job.schema.json from these tables. */
#ifndef INPUTS_JOB_KEY_ROWS_H
#define INPUTS_JOB_KEY_ROWS_H

#include "inputs/job/sections.h"

#define IN(type, member) .stored = true, .offset = offsetof(type, member)
#define IN_WHOLE_STRUCT .stored = true /* for a value that fills several members */
#define KEY(type, member) #member, IN(type, member)

#define WHOLE(from, to) .kind = FIELD_WHOLE, .least = (from), .most = (to)
#define COUNT(to) WHOLE(1, to), .unit = UNIT_COUNT
#define QUANTITY(of, from, to) .kind = FIELD_QUANTITY, .unit = (of), .least = (from), .most = (to)
#define NUMBER(from, to) QUANTITY(UNIT_NONE, from, to)
#define SHARE(from, to) QUANTITY(UNIT_SHARE, from, to)
#define SECONDS(from, to) QUANTITY(UNIT_SECONDS, from, to)
#define BYTES(from, to) QUANTITY(UNIT_BYTES, from, to)
#define BOOLEAN .kind = FIELD_BOOLEAN
#define TEXT .kind = FIELD_TEXT
#define ONE_OF(table) .kind = FIELD_NAME, .names = (table)
#define SOME_OF(table) .kind = FIELD_NAMES, .names = (table)
#define MAPPING(table) .kind = FIELD_MAPPING, .fields = (table)
#define FORM(name) .kind = FIELD_OTHER, .form = (name)
#define REQUIRED .expected = "a value"

#endif
