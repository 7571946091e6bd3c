/* Collectives within one slice of a torus. With w per link, a group has
 *
 *     links x w / stride
 *
 * along a dimension, where links is 2 if its members close a ring and 1 if not. */
#include "costmodel/hardware/links.h"

static double link_bytes_per_s(const Cluster *cluster)
{
    return level_usable_bytes_per_s(&cluster->levels[0]) / (2 * cluster->torus.dimensions);
}

static double line_bytes_per_s(const Cluster *cluster, DimensionSpan line)
{
    return line.side > 1 ? (1 + line.wraps) * link_bytes_per_s(cluster) / line.stride : 0;
}

/* Links from one member to the farthest. */
static int diameter_hops(const Cluster *cluster, const Span *span)
{
    int hops = 0;
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        DimensionSpan line = span->dimension[d];
        hops += (line.wraps ? line.side / 2 : line.side - 1) * line.stride;
    }
    return hops;
}

/* The dimensions send in parallel, each a part of the bytes in proportion to its bandwidth. */
static double stream_on_all_dimensions(const Cluster *cluster, const Span *span, double bytes,
                                       double efficiency, CollectiveCost *cost)
{
    double rate = 0;
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        rate += line_bytes_per_s(cluster, span->dimension[d]);
    }
    double time_s = stream_s(&cluster->levels[0], bytes, rate * efficiency);
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        cost->bytes[d] = bytes * line_bytes_per_s(cluster, span->dimension[d]) / rate;
        cost->busy_s[d] = cost->bytes[d] > 0 ? time_s : 0;
    }
    return time_s;
}

/* Each member takes in V (1 - 1/n). Where every dimension wraps, the last chunk reaches the far
 * side of a ring over one link only, and the time is that of the whole V. Hops are pipelined, so
 * latency shows only when it exceeds the streaming time. */
static void gather(const Cluster *cluster, const Span *span, double bytes, int passes,
                   CollectiveCost *cost)
{
    const Level *level = &cluster->levels[0];
    bool all_wrap = true;
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        all_wrap &= span->dimension[d].side == 1 || span->dimension[d].wraps;
    }
    double taken_in = passes * bytes * (all_wrap ? 1 : 1 - 1.0 / span->level[0].fan);
    double streaming_s =
        stream_on_all_dimensions(cluster, span, taken_in, level->links.efficiency, cost);
    cost->latency_s +=
        fmax(0, passes * diameter_hops(cluster, span) * level->latency_s - streaming_s);
}

/* Across the middle of a line of X members, floor(X/2) each send ceil(X/2) / X of what they hold:
 * about X / 4 times a device's bytes. */
static void all_to_all(const Cluster *cluster, const Span *span, double bytes, CollectiveCost *cost)
{
    const Level *level = &cluster->levels[0];
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        DimensionSpan line = span->dimension[d];
        if (line.side > 1) {
            int near = line.side / 2;
            double crossing = bytes * near * (line.side - near) / line.side;
            double rate = line_bytes_per_s(cluster, line) * level->links.all_to_all_efficiency;
            cost->bytes[d] = bytes * (1 - 1.0 / line.side);
            cost->busy_s[d] = stream_s(level, crossing, rate);
        }
    }
    cost->latency_s += diameter_hops(cluster, span) * level->latency_s;
}

/* Members are chained in a snake, so each send follows one dimension for one stride. */
static void shift(const Cluster *cluster, const Span *span, double bytes, CollectiveCost *cost)
{
    const Level *level = &cluster->levels[0];
    double rate = link_bytes_per_s(cluster) * level->links.send_efficiency;
    double hops = 0;
    double senders = 1; /* share of the members that send along this or a later dimension */
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        DimensionSpan line = span->dimension[d];
        if (line.side > 1) {
            bool last = senders * span->level[0].fan < line.side + 0.5;
            cost->bytes[d] = bytes * senders * (last ? 1 : 1 - 1.0 / line.side);
            cost->busy_s[d] = stream_s(level, bytes, rate / line.stride);
            senders /= line.side;
            hops = fmax(hops, line.stride);
        }
    }
    cost->latency_s += hops * level->latency_s;
}

void torus_cost(const Cluster *cluster, const Span *span, Op op, double bytes, CollectiveCost *cost)
{
    const Level *level = &cluster->levels[0];
    if (span->level[0].fan == 1) {
        return;
    }
    if (op == OP_ALL_TO_ALL) {
        all_to_all(cluster, span, bytes, cost);
    } else if (op == OP_SHIFT) {
        shift(cluster, span, bytes, cost);
    } else if (op == OP_SEND_RECV) { /* between the farthest pair, by every route */
        stream_on_all_dimensions(cluster, span, bytes, level->links.send_efficiency, cost);
        cost->latency_s += diameter_hops(cluster, span) * level->latency_s;
    } else {
        gather(cluster, span, bytes, op == OP_ALL_REDUCE ? 2 : 1, cost);
    }
}

double torus_bisection_bytes_per_s(const Cluster *cluster, const Span *span)
{
    double narrowest = INFINITY;
    for (int d = 0; d < cluster->torus.dimensions; d++) {
        DimensionSpan line = span->dimension[d];
        if (line.side > 1) {
            double lines = (double)span->members / line.side;
            narrowest = fmin(narrowest, lines * line_bytes_per_s(cluster, line));
        }
    }
    return narrowest;
}
