/* Fails each allocation of a load in turn, libyaml's among them. LeakSanitizer judges the rest. */
#include "tests/unit/unit.h"

#include "exporter/config/config.h"
#include "tests/unit/failing_malloc.h"

static bool load(void *arena, struct error *err)
{
	struct options options = { .config_file = "tests/fuzz/seeds/config/everything.yaml" };
	struct config_text text;
	struct request request;

	return config_read(arena, &options, &text, err) &&
	       config_parse(arena, &text, &options, &request, err);
}

TEST(every_failed_allocation_is_reported_as_exhaustion)
{
	for (long failing = 1;; failing++) {
		struct arena arena = { 0 };
		struct error err;

		allocations_until_failure = failing;
		bool loaded = arena_guard(load, &arena, &err);
		bool injected = !allocations_until_failure;
		allocations_until_failure = 0;
		arena_release(&arena);
		if (!injected) {
			assert_true(loaded);
			assert_true(failing > 100); /* so libyaml's allocations were reached */
			return;
		}
		assert_false(loaded);
		assert_int_equal(err.kind, ERROR_EXHAUSTED);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_failed_allocation_is_reported_as_exhaustion),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
