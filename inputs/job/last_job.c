#include "inputs/job/last_job.h"

#include "inputs/job/overlay.h"

#include <stdatomic.h>
#include <string.h>

/* No thread waits for this: one that finds it in use reads its job afresh. */
static atomic_flag in_use = ATOMIC_FLAG_INIT;
static struct {
    JobDescription description;
    Job job;
    bool usual_software;
} last;

static void add_text(JobDescription *description, const char *text)
{
    size_t bytes = strlen(text) + 1;
    if (description->length + bytes <= MAX_DESCRIPTION_BYTES) {
        memcpy(description->bytes + description->length, text, bytes);
    }
    description->length += bytes;
}

/* Each node is a text of marks, its key, its value, its children, and an empty text. The marks hold
 * all that a reading asks of an origin: a new level without a line is suspected of being a slip. */
static void add_node(JobDescription *description, const Node *node)
{
    const char marks[] = {(char)('0' + node->kind), (char)('0' + node->overruled),
                          (char)('0' + is_from_preset(node)), (char)('0' + (node->origin.line > 0)),
                          '\0'};
    add_text(description, marks);
    add_text(description, node->key ? node->key : "");
    add_text(description, node->text);
    for (const Node *child = node->first; child; child = child->next) {
        add_node(description, child);
    }
    add_text(description, "");
}

void describe_job(const Node *root, JobDescription *description)
{
    description->length = 0;
    const Node *layout = node_find(root, "layout");
    for (const Node *child = root->first; child; child = child->next) {
        /* Of a layout, only this bears on the rest: on the devices in a number of nodes. */
        const Node *part = child == layout ? node_get(layout, "per_domain") : child;
        if (part) {
            add_node(description, part);
        }
    }
}

static bool is_usable(const JobDescription *description)
{
    return description->length > 0 && description->length <= MAX_DESCRIPTION_BYTES;
}

bool recall_job(const JobDescription *description, Job *job, Notes *notes)
{
    if (!is_usable(description) || atomic_flag_test_and_set(&in_use)) {
        return false;
    }
    bool same = description->length == last.description.length &&
                memcmp(description->bytes, last.description.bytes, description->length) == 0;
    if (same) {
        *job = last.job;
        notes->usual_software = last.usual_software;
    }
    atomic_flag_clear(&in_use);
    return same;
}

void remember_job(const JobDescription *description, const Job *job, const Notes *notes)
{
    if (is_usable(description) && notes->warning_count == 0 && !atomic_flag_test_and_set(&in_use)) {
        last.description = *description;
        last.job = *job;
        last.usual_software = notes->usual_software;
        atomic_flag_clear(&in_use);
    }
}
