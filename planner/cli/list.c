#include "inputs/job/saved_report.h"
#include "inputs/syntax/names.h"
#include "planner/cli/commands.h"
#include "planner/cli/output.h"
#include "planner/report/csv.h"
#include "planner/report/json_values.h"
#include "planner/report/page.h"

#include <string.h>

typedef struct {
    Format format;
    bool colour;
    PresetKind only; /* PRESET_KINDS for all */
} Listing;

static bool is_listed(const Listing *listing, const Preset *preset, PresetKind kind)
{
    return preset_kind(preset) == kind && (listing->only == PRESET_KINDS || listing->only == kind);
}

/* The first line, without its "# ". */
static Phrase summary(const Preset *preset)
{
    return phrase("%.*s", (int)strcspn(preset->text + 2, "\n"), preset->text + 2);
}

static bool write_json_listing(FILE *out, const Listing *listing)
{
    json_t *root = json_pack("{s:i}", "format", REPORT_FORMAT_VERSION);
    for (PresetKind kind = 0; kind < PRESET_KINDS; kind++) {
        json_t *presets = json_array();
        for (const Preset *preset = PRESETS; preset->name; preset++) {
            if (is_listed(listing, preset, kind)) {
                json_append(&presets, json_pack("{s:s, s:s}", "name", preset->name, "summary",
                                                summary(preset).text));
            }
        }
        json_put(&root, PRESET_FOLDERS[kind], presets);
    }
    return json_print(out, root);
}

static bool write_listing(FILE *out, const void *subject)
{
    const Listing *listing = subject;
    if (listing->format == FORMAT_JSON) {
        return write_json_listing(out, listing);
    }
    Page page = page_new(out, listing->format, listing->colour);
    if (listing->format == FORMAT_CSV) {
        fputs("kind,name,summary\n", out);
    } else if (listing->format == FORMAT_HTML) {
        page_heading(&page, "The presets of meshplan");
    }
    for (PresetKind kind = 0; kind < PRESET_KINDS; kind++) {
        Table table = table_new((const char *const[]){PRESET_FOLDERS[kind], "~", NULL});
        for (const Preset *preset = PRESETS; preset->name; preset++) {
            if (is_listed(listing, preset, kind) && listing->format == FORMAT_CSV) {
                fprintf(out, "%s,%s,", PRESET_KEYS[kind], preset->name);
                csv_text(out, summary(preset).text);
                fputc('\n', out);
            } else if (is_listed(listing, preset, kind)) {
                table_cell(&table, "%s", preset->name);
                table_cell(&table, "%s", summary(preset).text);
            }
        }
        page_table(&page, &table);
    }
    return page_finish(&page);
}

static Status run_list(const Arguments *arguments)
{
    Listing listing = {arguments->format, output_takes_colour(arguments->output), PRESET_KINDS};
    if (arguments->format == FORMAT_SVG) {
        return refuse_value("--format", "svg",
                            "expected text, json, csv, markdown or html, as a list has no picture");
    }
    if (arguments->operand_count > 0) {
        const char *word = arguments->operands[0];
        int kind = name_index(PRESET_FOLDERS, word);
        kind = kind < 0 ? name_index(PRESET_KEYS, word) : kind;
        if (kind < 0) {
            char hint[MAX_MESSAGE / 2];
            return complain(STATUS_BAD_INPUT, "%s: no such kind of preset; %s", word,
                            suggest_name(PRESET_FOLDERS, word, hint, sizeof hint));
        }
        listing.only = (PresetKind)kind;
    }
    return write_output(arguments->output, write_listing, &listing);
}

const Command LIST_COMMAND = {
    .name = "list",
    .operands = "[KIND]",
    .most_operands = 1,
    .takes = TAKES_OUTPUT,
    .run = run_list,
    .summary = "name the presets",
    .about = "KIND is models, clusters, software, accelerators or links.",
    .examples = {{"Name the cluster presets", "clusters"}},
};
