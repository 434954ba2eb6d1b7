# These tests put their own functions in front of the allocator, and of perf_event_open.
$(BUILD)/tests/unit/test_sampler: private ALL_LDFLAGS += \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray
$(BUILD)/tests/unit/test_engine: private ALL_LDFLAGS += -Wl,--wrap=syscall
