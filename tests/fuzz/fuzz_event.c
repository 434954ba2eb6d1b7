/* Input: the text of an event list. */
#include "tests/fuzz/fuzzed_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return fuzz_text(data, size, check_event_properties);
}
