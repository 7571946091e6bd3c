#include "inputs/syntax/units.h"
#include "tests/support/command.h"
#include "tests/support/jobs.h"

Test(units, quantities_come_out_in_base_units)
{
    const struct {
        const char *text;
        Unit unit;
        double value;
    } cases[] = {
        {"8192", UNIT_NONE, 8192},
        {"8192.0", UNIT_NONE, 8192},
        {"1_024", UNIT_NONE, 1024},
        {" 1e6 ", UNIT_NONE, 1000000},
        {"5%", UNIT_SHARE, 0.05},
        {"0.05", UNIT_SHARE, 0.05},
        {"4", UNIT_RATIO, 4},
        {"4:1", UNIT_RATIO, 4},
        {"1 : 4", UNIT_RATIO, 4},
        {"3:2", UNIT_RATIO, 1.5},
        {"8K", UNIT_COUNT, 8192},
        {"8k", UNIT_COUNT, 8192},
        {"4M tokens", UNIT_COUNT, 4194304},
        {"0.5Mtokens", UNIT_COUNT, 524288},
        {"15T", UNIT_TOTAL, 15e12},
        {"300B tokens", UNIT_TOTAL, 300e9},
        {"80 GB", UNIT_BYTES, 80e9},
        {"80gb", UNIT_BYTES, 80e9},
        {"80 GiB", UNIT_BYTES, 85899345920},
        {"80\xC2\xA0GB", UNIT_BYTES, 80e9},
        {"1048576", UNIT_MESSAGE, 1048576},
        {"8M", UNIT_MESSAGE, 8388608},
        {"8MB", UNIT_MESSAGE, 8e6},
        {"400 Gb/s", UNIT_RATE, 50e9},
        {"400Gbps", UNIT_RATE, 50e9},
        {"400 Gbit/s", UNIT_RATE, 50e9},
        {"400 GB/s", UNIT_RATE, 400e9},
        {"1 GiB/s", UNIT_RATE, 1073741824},
        {"51.2 Tb/s", UNIT_RATE, 6.4e12},
        {"5 us", UNIT_SECONDS, 5e-6},
        {"5 \xC2\xB5s", UNIT_SECONDS, 5e-6},
        {"2 min", UNIT_SECONDS, 120},
        {"0", UNIT_SECONDS, 0},
        {"2 km", UNIT_METRES, 2000},
        {"989 TFLOP/s", UNIT_FLOP_RATE, 989e12},
        {"2.25 PFLOPS", UNIT_FLOP_RATE, 2.25e15},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value = -1;
        const char *problem = parse_quantity(cases[i].text, cases[i].unit, &value);
        cr_assert(!problem, "%s: %s", cases[i].text, problem);
        assert_near(value, cases[i].value, 1e-12);
    }
}

Test(units, what_is_unclear_is_refused_with_what_was_expected)
{
    const struct {
        const char *text;
        Unit unit;
        const char *problem;
    } cases[] = {
        {"", UNIT_NONE, "expected a number"},
        {"nan", UNIT_NONE, "expected a number"},
        {"inf", UNIT_NONE, "expected a number"},
        {"1e999", UNIT_NONE, "expected a number"},
        {"0x10", UNIT_NONE, "expected a number"},
        {"1.2.3", UNIT_NONE, "expected a number"},
        {"8 GPUs", UNIT_NONE, "expected a number"},
        {"1,024", UNIT_NONE, "a comma in a number is ambiguous"},
        {"4:0", UNIT_RATIO, "expected a ratio"},
        {"80", UNIT_BYTES, "a size with its unit"},
        {"80G", UNIT_BYTES, "a size with its unit"},
        {"80 Gb", UNIT_BYTES, "a size with its unit"},
        {"400", UNIT_RATE, "a bandwidth with its unit"},
        {"400 GB", UNIT_RATE, "a bandwidth with its unit"},
        {"400 gb/s", UNIT_RATE, "whether bits or bytes"},
        {"400 GBPS", UNIT_RATE, "whether bits or bytes"},
        {"5", UNIT_SECONDS, "a time with its unit"},
        {"2 miles", UNIT_METRES, "a distance with its unit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value;
        const char *problem = parse_quantity(cases[i].text, cases[i].unit, &value);
        cr_assert(problem, "%s was accepted", cases[i].text);
        assert_contains(problem, cases[i].problem);
    }
}

Test(units, words_may_follow_a_leading_quantity)
{
    double value;
    const char *rest;
    cr_assert_null(parse_leading_quantity("8 Gb/s  per node", UNIT_RATE, &value, &rest));
    cr_assert_eq(value, 1e9);
    cr_assert_str_eq(rest, "per node");
}
