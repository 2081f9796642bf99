#include "serve/mcp/allowance.h"

#include "base/number.h"
#include "base/text.h"

/* Of requests and images as they are. Parsed and encoded, they take a few times as much. */
#define BUDGET (16 * MIB)

struct allowance *allowance_of(const char *client)
{
	static struct arena arena;
	static struct allowance *allowances;
	struct allowance *allowance = allowances;

	while (allowance && !text_equal(allowance->client, client))
		allowance = allowance->next;
	if (!allowance) {
		allowance = arena_new(&arena, struct allowance);
		*allowance = (struct allowance){allowances, arena_strdup(&arena, client)};
		allowances = allowance;
	}
	return allowance;
}

int allowance_charge(struct allowance *allowance, size_t *charge, size_t size, struct error *err)
{
	if (allowance->held >= BUDGET)
		return fail_code(err, EBUSY,
				 "this client's other calls hold too much data; try again when "
				 "they have ended");
	allowance->held += size;
	*charge += size;
	return 0;
}

void allowance_refund(struct allowance *allowance, size_t *charge)
{
	allowance->held -= *charge;
	*charge = 0;
}
