# This test makes each of the sampler's allocations fail in turn.
$(BUILD)/tests/unit/test_sampler: private ALL_LDFLAGS += \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray
