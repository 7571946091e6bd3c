#include "inputs/syntax/names.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"
#include "tests/support/reading.h"

static void assert_errors(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_contains(small_job_error(cases[i][0]), cases[i][1]);
    }
}

Test(errors, give_file_line_column_key_fault_and_expectation)
{
    cr_assert_str_eq(try_reading(SMALL_JOB "layout:\n  zero: 4\n", "")->notes.error,
                     "job.yaml:6:9: layout.zero: 4 is out of range; expected 0 to 3");
    cr_assert_str_eq(small_job_error("layout.zero=4"),
                     "--set: layout.zero: 4 is out of range; expected 0 to 3");
    cr_assert_str_eq(try_reading(SMALL_JOB "layuot: {}\n", "")->notes.error,
                     "job.yaml:5:1: layuot: unknown key; did you mean layout?");
}

Test(errors, slips_get_the_nearest_name)
{
    const char *const cases[][2] = {
        {"model=llama-3-8b", "did you mean llama3-8b?"},
        {"cluster=dgx-h10", "did you mean dgx-h100?"},
        {"cluster=h100", "did you mean dgx-h100?"},
        {"software=megatron-lm", "did you mean megatron?"},
        {"training.global_batch_size=8", "did you mean global_batch?"},
        {"training.optimizer=adamw", "did you mean adam?"},
        {"layout.micro-batch=1", "did you mean micro_batch?"},
        {"layout.placement.tp.nod=2", "did you mean node?"},
        {"cluster.levels.laef.bandwidth=1GB/s", "did you mean leaf?"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, a_word_unlike_any_name_gets_them_all)
{
    char text[64];
    const char *const names[] = {"ring", "tree", "direct", NULL};
    cr_assert_str_eq(suggest_name(names, "butterfly", text, sizeof text),
                     "expected ring, tree or direct");
    cr_assert_str_eq(suggest_name(names, "rnig", text, sizeof text), "did you mean ring?");
}

Test(errors, bad_jobs_and_training)
{
    const char *const cases[][2] = {
        {"devices=null", "devices: is missing"},
        {"devices=0", "expected 1 to"},
        {"devices=2.5", "expected a whole number"},
        {"devices=[8, 16]", "is a list; expected a single value"},
        {"devices={min: 9, max: 8}", "devices.min: 9 is out of range; expected 1 to 8"},
        {"name=[a]", "name: is a list"},
        {"memory_margin=5", "expected 0 to 0.9"},
        {"serving.input_tokens=1", "serving: stands beside training"},
        {"training.global_batch=4M", "expected \"4M tokens\""},
        /* 244 and 245 sequences of 4,096 lie either side of a million tokens. */
        {"training.global_batch=1e6 tokens", "244 (999424 tokens) or 245 (1003520 tokens)"},
        {"training.global_batch={min: 9, max: 8}", "expected min to be at most max"},
        {"training.precision=nvfp4", "h100-sxm has no nvfp4 matmuls"},
        {"training.lora.targets=q", "training.lora.rank: is missing"},
        {"training..sequence=1", "is not a key"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, bad_models)
{
    const char *const cases[][2] = {
        {"model={layers: 2}", "model.hidden: is missing"},
        {"model.kv_heads=5", "5 does not divide the 32 heads"},
        {"model.gated=perhaps", "expected true or false"},
        {"model.moe={experts: 4, top_k: 5}", "expected at most 4"},
        {"model.moe={experts: 4, top_k: 1, dense_layers: 32}", "none of the 32 layers"},
        {"model.mla.kv_rank=8", "model.mla.rope_dim: is missing"},
        {"model.name=\033[31m", "cannot be a name"},
        {"model=absent/config.json", "cannot read absent/config.json"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, bad_clusters)
{
    const char *const cases[][2] = {
        {"cluster.levels.leaf.bandwidth=200", "expected a bandwidth with its unit"},
        {"cluster.levels.leaf.bandwidth=1GB/s per rack", "expected per device, link or node"},
        {"cluster.levels.leaf.bandwidth=1GB/s duplex", "expected bidirectional"},
        {"cluster.levels.leaf.kind=torus", "expected switch or mesh"},
        {"cluster.levels.leaf.ports=0", "ports: 0 is out of range"},
        {"cluster.levels.spine.rails=true", "expected those on the second level"},
        {"cluster.levels.spine.background_load=1", "out of range"},
        {"cluster.levels.node.shape=2x4", "is for a torus"},
        {"cluster.levels.0.size=4", "expected a level's name: node, leaf or spine"},
        {"cluster.levels.a-name-of-forty-one-bytes-is-one-too-many.size=2", "at most 40 bytes"},
        {"cluster.levels.spine.size=1;devices=257", "expected at most 256"},
        {"cluster=tpu-v5e;devices=7", "such as 4 or 8"},
        {"cluster=tpu-v5p;cluster.levels.ici.shape=3x4x4", "no such slice can be had"},
        {"cluster=v4-33", "expected a multiple of 2 cores"},
        {"cluster=tpu-v5e;devices=v4-32", "names a slice of tpu-v4"},
        {"devices=v4-32", "names a slice of tpu-v4"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, bad_layouts)
{
    const char *const cases[][2] = {
        {"layout.tp=[]", "has 0 values"},
        {"layout.dp=1,024", "has a leading zero"},
        {"layout.stage_layers=10,21", "sums to 31; expected the model's 32 layers"},
        {"layout.recompute_layers=33", "expected 0 to 32"},
        {"layout.per_domain=9", "expected at most 8"},
        {"layout.order=tp,tp", "names tp twice"},
        {"layout.tp=2;layout.placement.tp.node=4", "expected layout.tp, which is 2"},
        {"layout.placement={tp:{node: 4}}", "space"},
        {"layout.offload=all;cluster.host=null", "needs a host to offload to"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, never_pass_control_characters_on)
{
    assert_contains(small_job_error("devices=\033[2J"), "cannot read '?[2J'");
}

Test(errors, keys_that_contradict_each_other)
{
    const char *const cases[][2] = {
        {"model.moe={experts: 8, top_k: 2, groups: 2, top_groups: 3}", "expected 1 to groups (2)"},
        {"model.ffn=null;model.moe={experts: 8, top_k: 2}", "moe.expert_ffn: is missing"},
        {"model.head_dim=null;model.heads=24", "24 does not divide hidden (4096)"},
        {"software={dp_overlap: false, param_overlap: true}", "needs dp_overlap"},
        {"training.lora={rank: 8, targets: []}", "targets: is empty"},
        {"layout.placement.dp={node: 8, leaf: 4}", "multiply to 32; expected at most the 16"},
        {"layout.strides.dp={node: 2}", "expected a placement of dp on a torus"},
        {"cluster.levels.top={size: 2, bandwidth: 1 TB/s per spine}", "expected their sizes"},
        {"cluster.levels.leaf.bandwidth=null", "leaf.bandwidth: is missing"},
        {"cluster.levels.leaf.links.corrections.all_reduce=[[2M, 1], [1M, 1]]", "rising sizes"},
        {"cluster.levels.leaf.links.corrections.all_reduce=[1M, 1]", "is not a pair"},
        {"cluster=tpu-v5e;cluster.levels.ici.shape=2x2x4", "has 3 sides; expected 2"},
        {"cluster=tpu-v5p;cluster.levels.ici={size: 32, shape: 2x2x4}", "size; expected 16"},
        {"cluster.failures={device_mtbf: 1 d, per_device_day: 1}", "expected only one of them"},
        {"model=[llama3-8b]", "expected a preset's name, a file or a mapping"},
    };
    assert_errors(cases, COUNT_OF(cases));
}

Test(errors, a_file_that_holds_no_mapping_is_named)
{
    write_file("empty.yaml", "# later\n");
    write_file("list.yaml", "- dgx-h100\n");
    assert_contains(small_job_error("model=empty.yaml"),
                    "empty.yaml:1:1: model: the file is empty");
    assert_contains(small_job_error("cluster=list.yaml"),
                    "list.yaml:1:1: cluster: the file is not");
}
