/* Sizes, times, integers, lists of CPUs and signals. Whole KiB read back as they are printed. */
#include "base/number.h"
#include "base/process.h"
#include "target.h"

#include <signal.h>

FUZZ_TARGET
{
	unsigned long mask[2] = {0};
	int64_t negative;
	uint64_t value;
	uint64_t again;

	parse_duration(text, &value);
	parse_bit_list(text, mask, 8 * sizeof(mask));
	assert(signal_from_name(text) < NSIG);
	if (parse_u64(text, &value))
		assert(parse_i64(text, &negative) == (value <= INT64_MAX));
	else
		parse_i64(text, &negative);
	if (parse_size(text, &value) && value && value % KIB == 0)
		assert(parse_size(format_size(arena, value), &again) && again == value);
}
