#include "inputs/job/cluster_base.h"

#include "inputs/syntax/fields.h"
#include "inputs/syntax/yaml_tree.h"

#include <string.h>
#include <sys/stat.h>

bool same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* The result names its base, so each file in the chain must last, and must not be replaced. */
static void check_chain(Reader *reader, const Node *node, const char *output)
{
    for (int depth = 0; node && depth <= MAX_BASES; depth++, node = node_get(node, "base")) {
        if (node->kind != NODE_SCALAR) {
            continue;
        }
        const char *path = node_file(reader, node);
        FileKind found = file_kind(reader, path);
        bool piped = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
        if (!piped && (find_preset(PRESET_CLUSTER, node->text) || found == FILE_MISSING)) {
            return;
        }
        if (piped || found != FILE_REGULAR) {
            node_fail(reader, node,
                      "%.200s is no regular file; expected one that the result can name as its "
                      "base",
                      path);
        }
        if (output && same_file(path, output)) {
            reader_fail(reader, (Origin){.file = "-o"}, NULL,
                        "%.200s is a base of the result; expected another file", output);
        }
        TextFile file = read_text_file(reader, path, node->origin, "cluster");
        node = parse_yaml(reader, &file, true);
    }
}

Node *read_cluster_base(Reader *reader, const Setting *settings, int count, const char *output)
{
    Node *root = node_new(reader, NODE_MAP, (Origin){.file = "command line", .folder = ""});
    for (int i = 0; i < count; i++) {
        apply_setting(reader, root, &settings[i]);
    }
    tree_name_paths(reader, root, "");
    require_key(reader, root, "cluster",
                "a preset such as dgx-h100, or a file (--cluster; see `meshplan list`)");
    Node *node = node_get(root, "cluster");
    check_chain(reader, node, output);
    return node;
}
