#include "planner/report/figures.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

#define PLACE "meshplan place --model llama3-8b --sequence 4096 "
#define EIGHT PLACE "--devices 64 --global-batch 64 --tp 8 --dp 8 --topology two.conf "
#define FOUR_P5                                                                                    \
    PLACE "--cluster aws-p5 --devices 32 --global-batch 32 --tp 1 --cp 1 --pp 1 --zero 3 --shard " \
          "32 --topology p5.conf "

static void write_topologies(void)
{
    write_file("two.conf", "SwitchName=odd Nodes=n[1,3,5,7]\nSwitchName=even "
                           "Nodes=n[2,4,6,8]\nSwitchName=top Switches=odd,even\n");
    write_file("p5.conf", "SwitchName=a Nodes=a[1-6]\nSwitchName=b Nodes=b[1-6]\nSwitchName=c "
                          "Nodes=c1\nSwitchName=d Nodes=d1\n"
                          "SwitchName=top Switches=a,b,c,d\n");
}

TestSuite(place_command, .init = write_topologies);

static Phrase joined(const json_t *report, const char *path)
{
    Phrase text = {""};
    const json_t *names = json_at(report, path);
    for (size_t i = 0; i < json_array_size(names); i++) {
        phrase_add(&text, "%s%s", i ? " " : "", json_string_value(json_array_get(names, i)));
    }
    return text;
}

#define assert_names(report, path, expected)                                                       \
    do {                                                                                           \
        Phrase names_ = joined(report, path);                                                      \
        cr_assert_str_eq(names_.text, expected, "%s is %s", path, names_.text);                    \
    } while (0)

/* Even where the spine is as fast as the leaves, and the step hardly changes. */
Test(place_command, user_case_16_hosts_that_alternate_between_leaves_are_grouped)
{
    const char *const clusters[] = {"dgx-h100", "aws-p5"};
    for (size_t i = 0; i < COUNT_OF(clusters); i++) {
        json_t *report =
            json_of(run(EIGHT "--cluster %s --nodes 'n[1-8]' --format json", clusters[i]));
        assert_names(report, "hosts", "n1 n3 n5 n7 n2 n4 n6 n8");
        cr_assert_str_eq(text_at(report, "crossings.0.level"), "spine");
        cr_assert_eq(number_at(report, "crossings.0.given_order_crossings"), 8);
        cr_assert_eq(number_at(report, "crossings.0.crossings"), 2);
        assert_near(number_at(report, "given_order.cuts.2.bytes"),
                    4 * number_at(report, "plan.cuts.2.bytes"), 1e-9);
        cr_assert_leq(number_at(report, "plan.step_s"), number_at(report, "given_order_step_s"));
        /* A leaf sends 7/8 of 8.03B gradients of 4 bytes, and as many weights of 2. */
        assert_near(number_at(report, "plan.cuts.2.bytes"), 8.03e9 * 6 * 7 / 8, 0.002);
    }
}

/* A host's 8 NICs of 50 GB/s carry 400 GB/s, and a leaf's four hosts 1.6 TB/s. */
Test(place_command, says_that_a_cuts_bandwidth_is_the_aggregate)
{
    const char *text =
        output_of(run(EIGHT "--cluster dgx-h100 --nodes 'n[1-8]' --format markdown"), 0);
    assert_contains(text, "| level | order | bytes | aggregate one-way | least time |");
    assert_contains(text, " | 400 GB/s | ");
    assert_contains(text, " | 1.60 TB/s | ");
}

Test(place_command, its_html_holds_the_warnings)
{
    assert_contains(output_of(run(EIGHT "--cluster dgx-h100 --nodes 'n[1-8],n1' --format html"), 0),
                    "n1 is given more than once");
}

Test(place_command, four_p5_nodes_under_one_leaf_beat_three_plus_one_which_is_like_scattered)
{
    const char *const nodes[] = {"a[1-4]", "a[1-3],b1", "a1,b1,c1,d1"};
    json_t *reports[3];
    double step_s[3];
    for (int i = 0; i < 3; i++) {
        reports[i] = json_of(run(FOUR_P5 "--nodes '%s' --format json", nodes[i]));
        step_s[i] = number_at(reports[i], "plan.step_s");
    }
    cr_assert_gt(step_s[1], 1.05 * step_s[0]);
    assert_near(step_s[1], step_s[2], 0.01);
    cr_assert(json_is_null(json_at(reports[0], "strays")) &&
              json_is_null(json_at(reports[2], "strays")));
    assert_names(reports[1], "strays.hosts", "b1");
    cr_assert_eq(number_at(reports[1], "strays.swap.step_s"), step_s[0]);
}

Test(place_command, says_what_swapping_or_dropping_a_stray_would_gain)
{
    const char *const job =
        PLACE "--cluster aws-p5 --global-batch 96 --tp 1 --cp 1 --pp 1 --topology p5.conf";
    Outcome outcome = run("%s --devices 32 --nodes 'a[1-3],b1'", job);
    assert_contains(outcome.err, "stray host b1");
    assert_contains(outcome.out, "b1 is the job's only host under b.");
    assert_contains(outcome.out, "Swapping it for a host under a, such as a4,");
    json_t *report = json_of(run("%s --devices 32 --nodes 'a[1-3],b1' --format json", job));
    json_t *without = json_of(run("%s --devices 24 --nodes 'a[1-3]' --format json", job));
    cr_assert_eq(number_at(report, "strays.drop.step_s"), number_at(without, "plan.step_s"));
    /* Two lone hosts are named together, since moving one would gain nothing. */
    report = json_of(
        run("%s --devices 64 --set training.global_batch=64 --nodes 'a[1-6],c1,d1' --format json",
            job));
    assert_names(report, "strays.hosts", "c1 d1");
}

Test(place_command, chooses_among_spare_hosts)
{
    json_t *report = json_of(run(FOUR_P5 "--nodes 'c1,a[1-2],b[1-4]' --format json"));
    assert_names(report, "hosts", "b1 b2 b3 b4");
    assert_names(report, "spare_hosts", "a1 a2 c1");
    /* No leaf holds four, and two pairs beat three plus one. */
    report = json_of(run(FOUR_P5 "--nodes 'a[1-3],b[1-2]' --format json"));
    assert_names(report, "spare_hosts", "a3");
}

Test(place_command, searches_the_degrees_for_the_real_hosts)
{
    const char *const job =
        "--model llama3-8b --sequence 4096 --devices 32 --global-batch 64 --cluster aws-p5 "
        "--set cluster.levels.spine.oversubscription=32";
    const char *const hosts = "--topology p5.conf --nodes a1,b1,c1,d1 --format json";
    output_of(run("meshplan plan %s --format json -o plan.json", job), 0);
    json_t *pinned = json_of(run("meshplan place plan.json %s", hosts));
    json_t *free = json_of(run("meshplan place %s %s", job, hosts));
    cr_assert_gt(number_at(free, "plan.layout.pp"), number_at(pinned, "plan.layout.pp"));
    cr_assert_lt(number_at(free, "plan.step_s"), 0.9 * number_at(pinned, "plan.step_s"));
    json_t *second = json_of(run("meshplan place %s --rank 2 %s", job, hosts));
    json_t *saved = json_of(run("cat plan.json"));
    cr_assert_eq(number_at(second, "plan.layout.tp"), number_at(saved, "plans.1.layout.tp"));
    cr_assert_eq(number_at(second, "plan.layout.pp"), number_at(saved, "plans.1.layout.pp"));
}

Test(place_command, takes_the_recommended_plan_of_a_job_or_of_a_report)
{
    const char *const job =
        "--model llama3-70b --sequence 8192 --devices 64 --global-batch 64 --cluster aws-p5";
    const char *const hosts =
        "--rank recommended --topology two.conf --nodes 'n[1-8]' --format json";
    json_t *saved = json_of(run("meshplan plan %s --format json | tee plan.json", job));
    const char *const sources[] = {job, "plan.json"};
    const char *const keys[] = {"tp",    "cp",          "pp",     "dp",
                                "shard", "micro_batch", "chunks", "recompute"};
    bool is_first = true;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        json_t *placed = json_of(run("meshplan place %s %s", sources[i], hosts));
        for (size_t k = 0; k < COUNT_OF(keys); k++) {
            json_t *value = json_at(json_at(placed, "plan.layout"), keys[k]);
            cr_assert(json_equal(value, json_at(json_at(saved, "recommended.layout"), keys[k])),
                      "%s", keys[k]);
            is_first &= json_equal(value, json_at(json_at(saved, "plans.0.layout"), keys[k]));
        }
    }
    cr_assert_not(is_first, "the job should recommend another plan than its first");
}

Test(place_command, agrees_with_plan_on_a_tidy_allocation_and_its_report_reads_back)
{
    const char *const job = "--model llama3-8b --sequence 4096 --devices 64 --global-batch 64 "
                            "--cluster aws-p5 --set cluster.levels.leaf.size=4";
    double best_s =
        number_at(json_of(run("meshplan plan %s --format json", job)), "plans.0.step_s");
    json_t *report = json_of(run(
        "meshplan place %s --topology two.conf --nodes 'n[1-8]' --format json | tee placed.json",
        job));
    /* An order of hosts can spread a group in ways that a plan's factors cannot say. */
    double placed_s = number_at(report, "plan.step_s");
    cr_assert_leq(placed_s, best_s * (1 + 1e-9));
    assert_near(placed_s, best_s, 0.02);
    json_t *again = json_of(
        run("meshplan place placed.json --rank 1 --topology two.conf --nodes '%s' --format json",
            joined(report, "hosts").text));
    assert_near(number_at(again, "given_order_step_s"), placed_s, 1e-9);
    cr_assert(json_is_false(json_at(again, "plan.reorders_hosts")));
}

/* Placed, these stages lie as the other order would put them with the hosts sorted by leaf. */
Test(place_command, the_export_of_its_report_numbers_the_ranks_as_it_did)
{
    const char *const orders[] = {"tp-cp-dp-pp", "tp-cp-pp-dp"};
    for (int i = 0; i < 2; i++) {
        output_of(run(PLACE "--cluster aws-p5 --devices 64 --global-batch 64 --tp 8 --pp 2 --set "
                            "layout.order=%s "
                            "--topology two.conf --nodes 'n[1-8]' --format json -o placed.json",
                      orders[i]),
                  0);
        const char *script = output_of(run("meshplan export placed.json --to megatron"), 0);
        cr_assert_eq(strstr(script, "--use-tp-pp-dp-mapping") != NULL, i);
    }
}

Test(place_command, the_manuals_example_prints_what_the_manual_shows)
{
    const char *report = output_of(
        run("cd \"$ROOT\" && eval \"$(grep -m 1 -A 1 '^meshplan place' docs/placing.md)\""), 0);
    const char *shown = run("grep '^ *[0-9].*leaf[0-9]' \"$ROOT/docs/placing.md\"").out;
    cr_assert_str_not_empty(shown);
    assert_contains(report, shown);
}

Test(place_command, keeps_an_expert_group_within_one_rack)
{
    write_file("racks.conf", "BlockName=r1 Nodes=n[1-18]\nBlockName=r2 Nodes=n[19-36]\n");
    json_t *report =
        json_of(run("meshplan place --model qwen3-235b-a22b --cluster gb200-nvl72 --devices 128 "
                    "--sequence 4096 "
                    "--global-batch 1024 --tp 1 --pp 2 --ep 64 --set layout.order=tp-cp-dp-pp "
                    "--topology racks.conf --nodes 'n[1-36]' --format json"));
    assert_names(report, "spare_hosts", "n17 n18 n35 n36");
    cr_assert_lt(number_at(report, "plan.time.ep_s"),
                 0.5 * number_at(report, "given_order.time.ep_s"));
}

Test(place_command, takes_hosts_from_a_file_or_from_slurm_and_writes_a_hostfile)
{
    const char *const order = "n1\nn3\nn5\nn7\nn2\nn4\nn6\nn8\n";
    output_of(run("SLURM_JOB_NODELIST='n[1-8]'; export SLURM_JOB_NODELIST; " EIGHT
                  "--cluster aws-p5 --hostfile hosts"),
              0);
    cr_assert_str_eq(run("cat hosts").out, order);
    output_of(run(EIGHT "--cluster aws-p5 --nodes hosts --hostfile tasks --tasks-per-host all"), 0);
    cr_assert_str_eq(run("uniq -c tasks | awk '$1 == 8 {print $2}'").out, order);
    Outcome outcome = run(EIGHT "--cluster aws-p5 --nodes - --hostfile - <tasks");
    cr_assert_str_eq(outcome.out, order);
    cr_assert_str_empty(outcome.err);
}

Test(place_command, names_stay_text)
{
    write_file("p5.conf", "host,leaf\n\"my host\",<b>x</b>\n$(touch pwned),=1+1\n\"it's "
                          "\"\"q\"\"\",<b>x</b>\n@a|b,=1+1\n");
    write_file("odd", "my host\n$(touch pwned)\nit's \"q\"\n@a|b\n");
    const char *const order = "my host\nit's \"q\"\n$(touch pwned)\n@a|b\n";
    Outcome outcome = run(FOUR_P5 "--nodes odd --hostfile hosts --format csv");
    assert_contains(outcome.err, "srun would not read as one host");
    assert_contains(outcome.out, "1,\"it's \"\"q\"\"\",8,15,<b>x</b>,");
    assert_contains(outcome.out, "3,'@a|b,24,31,'=1+1,");
    cr_assert_str_eq(run("cat hosts").out, order);
    cr_assert_str_eq(
        text_at(json_of(run(FOUR_P5 "--nodes \"$(paste -sd, odd)\" --format json")), "hosts.2"),
        "$(touch pwned)");
    const char *html = output_of(run(FOUR_P5 "--nodes odd --format html"), 0);
    cr_assert(strstr(html, "&lt;b&gt;x") && !strstr(html, "<b>x"));
    assert_contains(run(FOUR_P5 "--nodes odd --format markdown").out, "@a\\|b");
    cr_assert_neq(run("test -e pwned").status, 0);
}

Test(place_command, refuses_what_it_cannot_place_and_writes_no_hostfile)
{
    assert_refused(run(FOUR_P5 "--hostfile hosts --nodes 'a[1-3]'"),
                   "--nodes: gives 3 hosts; expected at least 4");
    assert_refused(run(FOUR_P5 "--hostfile hosts --nodes 'a[4-7]'"), "a7 is not in p5.conf");
    assert_refused(run(FOUR_P5 "--nodes ./absent"), "cannot read ./absent");
    assert_refused(run("unset SLURM_JOB_NODELIST SLURM_NODELIST; " FOUR_P5), "--nodes: is missing");
    assert_refused(run("meshplan place" SMALL_FLAGS "--nodes a1"), "--topology: is missing");
    assert_refused(run(FOUR_P5 "--nodes 'a[1-4]' --rank 2"), "expected at most 1");
    assert_refused(run(FOUR_P5 "--nodes 'a[1-4]' --tasks-per-host 0"), "or all");
    assert_refused(run(EIGHT "--cluster tpu-v5p --nodes 'n[1-8]'"), "is a torus");
    Outcome outcome =
        run("meshplan place" SMALL_FLAGS
            "--tp 1 --cp 1 --pp 1 --zero 0 --topology p5.conf --hostfile hosts --nodes a1,a2");
    cr_assert_eq(outcome.status, 1);
    cr_assert_neq(run("test -e hosts").status, 0);
}

Test(place_command, reads_every_shared_sample)
{
    need_shared_folder();
    static const struct {
        const char *file;
        const char *cluster;
        const char *nodes;
        const char *switches; /* the lowest, in the new order */
        const char *warning;
    } samples[] = {
        {"tree_3level.conf", "h100-roce-24k", "peta[10000,10200,10001,10201]",
         "leaf100 leaf100 leaf110 leaf110", ""},
        {"tree_no_common_root.conf", "h100-roce-24k", "node[1,33,2,34]",
         "leafA1 leafA1 leafC leafC", "no switch above"},
        {"tree_leaves_only_superpod.conf", "aws-p5", "n019,gpu-n[017,001,018]", "s0 s0 s1 s1",
         "gpu-n051 is under both"},
        {"tree_topograph.conf", "aws-p5", "srv[1101,1201,1102,1202]",
         "switch.1.1 switch.1.1 switch.1.2 switch.1.2", ""},
        {"tree_fabric_dump_cyclic.conf", "aws-p5",
         "0x155dfffd33ff7d,0x155dfffd33ff80,0x155dfffd33ffbd,0x155dfffd33ffc0",
         "ibsw2 ibsw2 ibsw1 ibsw1", "cycle"},
        {"scontrol_tree.txt", "aws-p5", "cn[001,003,002,004],gpu001", "leaf1 leaf1 leaf2 leaf2",
         ""},
        {"topology.yaml", "aws-p5", "node[01,03,02,04]", "s1 s1 s2 s2", ""},
        {"topology.yaml --topology-name topo2", "aws-p5", "node[01,05,02,06]", "b1 b1 b2 b2", ""},
        {"topology.yaml --topology-name topo4", "aws-p5", "node[01,09,02,10]",
         "ring0 ring0 ring1 ring1", "one block"},
        {"topology.yaml --topology-name topo5", "aws-p5", "node[01-04]", "pod1 pod1 pod1 pod1",
         "one block"},
        {"scontrol_block_gb200.txt", "gb200-nvl72", "slurm-compute-node-[014-021]",
         "block01 block01 block01 block01 block02 block02 block02 block02", ""},
        {"scontrol_block_aggregated_gb300.txt", "aws-p5", "192.0.2.[1-4]",
         "gb300_b0 gb300_b0 gb300_b1 gb300_b1", ""},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        Outcome outcome = run(
            PLACE
            "--devices 32 --global-batch 32 --tp 1 --cp 1 --pp 1 --zero 3 --shard 32 --format json "
            "--cluster %s --topology \"$SHARED\"/samples/slurm/%s --nodes '%s'",
            samples[i].cluster, samples[i].file, samples[i].nodes);
        assert_names(json_of(outcome),
                     samples[i].cluster[0] == 'g' ? "switches.rack" : "switches.leaf",
                     samples[i].switches);
        assert_contains(outcome.err, samples[i].warning);
    }
    json_t *report =
        json_of(run(PLACE "--devices 72 --global-batch 72 --cluster gb200-nvl72 --format json "
                          "--nodes 'hpcbench-hpc-[1-72]' "
                          "--topology \"$SHARED\"/samples/slurm/block_nvl72_azure.conf"));
    for (int i = 0; i < 18; i++) { /* the sample deals its hosts to four racks in turn */
        cr_assert_eq(strtol(text_at(report, phrase("hosts.%d", i).text) + strlen("hpcbench-hpc-"),
                            NULL, 10) %
                         4,
                     1);
    }
}
