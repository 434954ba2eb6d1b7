# Unit tests are tests/unit/test_*.c; the other files there are linked into each of them.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
ASAN_MAKE = $(MAKE) --no-print-directory BUILD=build/asan SANITIZE=address,undefined CFLAGS='-O1 -g'

.PHONY: unit-tests workloads test-unit

unit-tests: $(UNIT_TESTS)
workloads: $(WORKLOADS)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(UNIT_SUPPORT) $(LIBRARY)
	@$(CC) $(ALL_LDFLAGS) $^ $(LDLIBS) -lcmocka -o $@

$(BUILD)/tests/workloads/%: $(BUILD)/tests/workloads/%.o
	@$(CC) $(ALL_LDFLAGS) $^ -o $@

test-unit: ## Run the unit tests under ASan and UBSan
	+@$(ASAN_MAKE) unit-tests
	@for test in $(UNIT_TESTS:$(BUILD)/%=build/asan/%); do $$test || exit; done

-include $(wildcard $(BUILD)/tests/*/*.d)
