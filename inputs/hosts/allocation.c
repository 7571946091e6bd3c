/* The file gives the tree's shape and the cluster its speeds, so each of the file's tiers must be
 * matched with a level. */
#include "inputs/hosts/allocation.h"

#include "costmodel/integers.h"
#include "inputs/hosts/topology.h"
#include "inputs/job/sections.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const HostSource *source;
    Cluster *cluster;
    HostSet *hosts;
    Reader *reader;
    Topology topology;
    GivenHosts given;
    int first_level;
    int level_count; /* those that separate the given hosts, and the one that joins them */
    const int *keys[MAX_LEVELS + 1]; /* [level][host]: the switch above that host */
    int *racks;                      /* keys[0], if the file names no racks and they are assumed */
} Request;

/* Hosts in one full domain of the innermost level that joins them; 0 for any number. */
static int hosts_in_domain(const Cluster *cluster, int first_level)
{
    long long devices = 1;
    for (int level = 0; level <= first_level; level++) {
        devices *= cluster->levels[level].size;
    }
    devices /= cluster->host.devices;
    return devices < MAX_DEVICES ? (int)devices : MAX_DEVICES;
}

/* The tier that belongs to the first level that joins hosts. A column named like a level ties the
 * two together; the result is negative if the table lacks columns for the levels below it. */
static int first_tier(const Request *r)
{
    const Topology *topology = &r->topology;
    for (int tier = 0; tier < topology->tier_count && topology->tier_names[tier]; tier++) {
        for (int level = r->first_level; level < r->cluster->level_count; level++) {
            if (strcasecmp(topology->tier_names[tier], r->cluster->levels[level].name) == 0) {
                return tier - (level - r->first_level);
            }
        }
    }
    return 0;
}

/* The most hosts under one switch of the tier, and how many switches it has. */
static int measure_tier(const Request *r, int tier, int *switches)
{
    int *counts = numbers_filled(r->reader, r->topology.switch_count, 0);
    int most = 0;
    *switches = 0;
    for (int host = 0; host < r->topology.hosts.count; host++) {
        int count = ++counts[r->topology.switch_of[tier][host]];
        most = int_max(most, count);
        *switches += count == 1;
    }
    return most;
}

/* Takes each switch's hosts, in the file's order, to fill one rack after another. A rack goes by
 * its first host. */
static void assume_racks(Request *r, int tier, int size)
{
    const Topology *topology = &r->topology;
    int *counts = numbers_filled(r->reader, topology->switch_count, 0);
    int *firsts = numbers_filled(r->reader, topology->switch_count, 0);
    r->racks = numbers_filled(r->reader, topology->hosts.count, 0);
    for (int host = 0; host < topology->hosts.count; host++) {
        int above = topology->switch_of[tier][host];
        firsts[above] = counts[above]++ % size == 0 ? host : firsts[above];
        r->racks[host] = firsts[above];
    }
    notes_warn(r->reader->notes,
               "%.300s does not say which hosts share a %s, so each %d that it lists in a row are "
               "taken to; a block topology, or a column named %s, would say",
               topology->origin.file, r->cluster->levels[0].name, size, r->cluster->levels[0].name);
}

static bool separates_given_hosts(const Request *r, const int *keys)
{
    const Numbers *listed = &r->given.listed;
    bool separates = false;
    for (int g = 1; keys && g < listed->count; g++) {
        separates |= keys[listed->items[g]] != keys[listed->items[0]];
    }
    return separates;
}

/* Matches tiers to levels one for one, from the innermost level that joins hosts. */
static void match_tiers(Request *r)
{
    const Topology *topology = &r->topology;
    const Cluster *cluster = r->cluster;
    int level = r->first_level;
    int tier = first_tier(r);
    int switches;
    int rack = level == 0 && cluster->level_count > 1 ? hosts_in_domain(cluster, 0) : 0;
    if (rack > 0 && (measure_tier(r, int_max(tier, 0), &switches) > rack || tier < 0)) {
        assume_racks(r, int_max(tier, 0), rack);
        r->keys[level++] = r->racks;
        tier += tier < 0;
    } else if (rack > 0 && !topology->of_blocks && !topology->tier_names[0] && !topology->flat) {
        notes_warn(r->reader->notes,
                   "%.300s lists switches, not blocks; each of the lowest is taken to be one %s",
                   topology->origin.file, cluster->levels[0].name);
    }
    if (tier < 0) {
        notes_warn(r->reader->notes,
                   "%.300s has nothing for the level %s, so the hosts of each %.60s are taken to "
                   "share one",
                   topology->origin.file, cluster->levels[level].name, topology->tier_names[0]);
    }
    for (; tier < topology->tier_count && level < MAX_LEVELS; tier++) {
        r->keys[level++] = topology->switch_of[int_max(tier, 0)];
    }
    /* Racks with nothing above them share the next level's switch only if it can hold them all. */
    measure_tier(r, topology->tier_count - 1, &switches);
    if (level == 1 && cluster->level_count > 2 && switches > cluster->levels[1].size &&
        cluster->levels[1].size > 0) {
        r->keys[level++] = r->keys[0];
    }
    r->level_count = r->first_level + 1;
    while (r->level_count < MAX_LEVELS && separates_given_hosts(r, r->keys[r->level_count - 1])) {
        r->level_count++;
    }
}

static void add_levels(const Request *r)
{
    Cluster *cluster = r->cluster;
    int own = cluster->level_count;
    for (; own > 1 && cluster->level_count < r->level_count; cluster->level_count++) {
        int index = cluster->level_count;
        Level *level = &cluster->levels[index];
        *level = (Level){.bandwidth_bytes_per_s = level[-1].bandwidth_bytes_per_s,
                         .background_load = level[-1].background_load};
        follow_level_below(level);
        const char *usual = index == 2 ? "spine" : "core";
        const char *names[MAX_LEVELS] = {NULL};
        list_level_names(cluster, names);
        bool named = index < 4 && !words_hold(&(Words){names, .count = index}, usual);
        snprintf(level->name, MAX_NAME, "%s",
                 named ? usual : reader_format(r->reader, "tier%d", index));
        notes_warn(r->reader->notes,
                   "the hosts span more tiers than %s has levels, so a level %s is added, as fast "
                   "as %s; if it is slower, add it to the cluster",
                   cluster->name, level->name, level[-1].name);
    }
    int top = r->level_count - 1;
    if (!r->keys[top] && top > r->first_level + 1 && !r->topology.of_blocks &&
        !r->topology.tier_names[0] && top < cluster->level_count) {
        notes_warn(r->reader->notes,
                   "%.300s has no switch above all of these hosts; they are priced as if joined on "
                   "the level %s",
                   r->topology.origin.file, cluster->levels[top].name);
    }
}

typedef struct {
    int keys[MAX_LEVELS]; /* outermost first */
    int host;
} Path;

static int compare_paths(const void *first, const void *second)
{
    const Path *a = first;
    const Path *b = second;
    for (int i = 0; i < MAX_LEVELS; i++) {
        if (a->keys[i] != b->keys[i]) {
            return a->keys[i] - b->keys[i];
        }
    }
    return a->host - b->host;
}

static const char *domain_name(const Request *r, int level, int host)
{
    const int *keys = r->keys[level];
    if (!keys || (level == r->cluster->level_count - 1 && separates_given_hosts(r, keys))) {
        return "";
    }
    int key = keys[r->given.listed.items[host]];
    return keys == r->racks ? reader_format(r->reader, "%s of %s", r->cluster->levels[0].name,
                                            r->topology.hosts.names[key])
                            : r->topology.switches[key].label;
}

static void number_domains(const Request *r)
{
    HostSet *hosts = r->hosts;
    HostTree *tree = &hosts->tree;
    size_t count = (size_t)tree->host_count;
    Path *paths = reader_take(r->reader, count * sizeof *paths);
    for (int host = 0; host < tree->host_count; host++) {
        paths[host].host = host;
        for (int level = r->first_level; level < tree->level_count - 1; level++) {
            paths[host].keys[MAX_LEVELS - 1 - level] =
                r->keys[level] ? r->keys[level][r->given.listed.items[host]] : 0;
        }
    }
    qsort(paths, count, sizeof *paths, compare_paths);
    for (int level = r->first_level; level < tree->level_count; level++) {
        tree->domain[level] = reader_take(r->reader, count * sizeof(int));
        hosts->domain_names[level] = reader_take(r->reader, count * sizeof(char *));
        size_t bytes = (size_t)(MAX_LEVELS - level) * sizeof(int);
        for (size_t i = 0; i < count; i++) {
            if (i == 0 || memcmp(paths[i].keys, paths[i - 1].keys, bytes) != 0) {
                hosts->domain_names[level][tree->domain_count[level]++] =
                    reader_format(r->reader, "%s", domain_name(r, level, paths[i].host));
            }
            tree->domain[level][paths[i].host] = tree->domain_count[level] - 1;
        }
    }
}

static void find_vacancies(const Request *r)
{
    const HostTree *tree = &r->hosts->tree;
    const int *keys = r->keys[r->first_level];
    const int *listed = r->given.listed.items;
    int count = tree->domain_count[r->first_level];
    Vacancy *vacancies = r->hosts->vacancies =
        reader_take(r->reader, (size_t)count * sizeof *vacancies);
    if (!keys) {
        return;
    }
    int *domains =
        numbers_filled(r->reader, int_max(r->topology.switch_count, r->topology.hosts.count), -1);
    int *is_given = numbers_filled(r->reader, r->topology.hosts.count, 0);
    int *given_counts = numbers_filled(r->reader, count, 0);
    for (int host = 0; host < tree->host_count; host++) {
        domains[keys[listed[host]]] = tree->domain[r->first_level][host];
        given_counts[tree->domain[r->first_level][host]]++;
        is_given[listed[host]] = 1;
    }
    for (int host = 0; host < r->topology.hosts.count; host++) {
        int domain = is_given[host] ? -1 : domains[keys[host]];
        if (domain >= 0 && vacancies[domain].room++ == 0) {
            vacancies[domain].free_host = r->topology.hosts.names[host];
        }
    }
    int size = hosts_in_domain(r->cluster, r->first_level);
    for (int domain = 0; domain < count; domain++) {
        vacancies[domain].room = int_max(
            vacancies[domain].room, (size ? size : MAX_ALLOCATED_HOSTS) - given_counts[domain]);
    }
}

static TextFile load(Reader *reader, const char *path, const char *text, const char *flag)
{
    return text ? text_in_memory(reader, text, path ? path : flag)
                : read_text_file(reader, path, (Origin){.file = flag}, NULL);
}

static void read_request(Reader *reader, void *argument)
{
    Request *r = argument;
    const HostSource *source = r->source;
    HostSet *hosts = r->hosts;
    r->reader = reader;
    TextFile file = load(reader, source->topology_path, source->topology_text, "--topology");
    r->topology = parse_topology(reader, &file, source->topology_name);
    file = load(reader, source->nodes_path, source->nodes_text, source->nodes_from);
    r->given = parse_given_hosts(reader, &file, source->nodes_path != NULL, &r->topology);
    r->first_level = cluster_first_host_level(r->cluster);
    if (r->topology.flat) { /* as if one switch listed the given hosts */
        r->topology.hosts = r->given.names;
        r->topology.tier_count = r->topology.switch_count = 1;
        r->topology.switch_of[0] = numbers_filled(reader, r->given.names.count, 0);
        r->topology.switches[0].label = "";
    }
    match_tiers(r);
    add_levels(r);
    hosts->host_names = r->given.names.names;
    hosts->tree = (HostTree){.host_count = r->given.names.count,
                             .first_level = r->first_level,
                             .level_count = r->cluster->level_count};
    number_domains(r);
    find_vacancies(r);
}

bool read_hosts(const HostSource *source, Cluster *cluster, HostSet *hosts, Notes *notes)
{
    *hosts = (HostSet){.own_levels = cluster->level_count};
    Reader reader = {.notes = notes};
    bool done = reader_try(&reader, read_request,
                           &(Request){.source = source, .cluster = cluster, .hosts = hosts});
    reader_release(&reader);
    hosts->memory = reader.taken;
    return done;
}

void host_set_free(HostSet *hosts)
{
    reader_free(&(Reader){.taken = hosts->memory});
    *hosts = (HostSet){0};
}
