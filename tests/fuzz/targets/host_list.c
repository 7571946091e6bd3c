/* Host lists: alone, and as the flag or the file that names an allocation. */
#include "inputs/hosts/topology.h"
#include "tests/fuzz/harness.h"

static void read_alone(Reader *reader, void *text)
{
    NameSet names = {0};
    Numbers numbers = {0};
    int expanded = 0;
    take_host_list(&(NameSink){reader, {.file = "--nodes"}, NULL, &names, &numbers, &expanded},
                   text);
    require(names.count <= MAX_LISTED_NAMES && numbers.count <= MAX_EXPANDED_NAMES,
            "a list keeps to its limits");
}

static void read_allocation(Reader *reader, void *has_lines)
{
    TextFile switches = {reader_format(reader, "SwitchName=a Nodes=n[1-9],gpu[001-020]"),
                         {.file = "topology.conf"}};
    Topology topology = parse_topology(reader, &switches, NULL);
    TextFile file = read_text_file(reader, INPUT_PATH, switches.origin, NULL);
    parse_given_hosts(reader, &file, *(bool *)has_lines, &topology);
}

void fuzz(const char *text)
{
    Notes *notes = fresh_notes();
    check_outcome(reader_run(notes, read_alone, (void *)text), notes);
    for (int lines = 0; lines < 2; lines++) {
        notes = fresh_notes();
        check_outcome(reader_run(notes, read_allocation, &(bool){lines}), notes);
    }
}
