/* Numbers and quantities, in every unit. */
#include "inputs/syntax/units.h"
#include "tests/fuzz/harness.h"

#include <math.h>
#include <string.h>

void fuzz(const char *text)
{
    for (Unit unit = UNIT_NONE; unit <= UNIT_FLOP_RATE; unit++) {
        double value = 0;
        const char *rest = text;
        require(parse_quantity(text, unit, &value) || isfinite(value), "a quantity is finite");
        parse_leading_quantity(text, unit, &value, &rest);
        require(rest >= text && rest <= text + strlen(text), "the rest lies in the text");
    }
    require(number_length(text) <= strlen(text), "a number lies in the text");
}
