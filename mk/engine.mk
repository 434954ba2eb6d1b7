WRAP_ALLOCATOR := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray
$(BUILD)/tests/unit/test_engine: private ALL_LDFLAGS += $(WRAP_ALLOCATOR) -Wl,--wrap=syscall
