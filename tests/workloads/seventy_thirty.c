/* Usage: seventy_thirty CPU_SECONDS [fork]
 * Spends 70% of that time in seventy() and 30% in thirty(); with "fork", in a child. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef THIRTY
#define THIRTY thirty
#endif

/* Each step waits for the one before, so both functions take the same time for one. */
#define SPIN(state, steps)                                                                         \
	for (uint64_t step = 0; step < (steps); step++) {                                          \
		(state) = (state) * (state) + 1;                                                   \
		__asm__ volatile("" : "+r"(state));                                                \
	}

__attribute__((noinline, aligned(64))) uint64_t seventy(uint64_t state, uint64_t steps)
{
	SPIN(state, 7 * steps)
	return state;
}

__attribute__((noinline, aligned(64))) static uint64_t THIRTY(uint64_t state, uint64_t steps)
{
	SPIN(state, 3 * steps)
	return state;
}

void spin_for(double seconds)
{
	clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
	uint64_t state = 3;

	/* Rounds of varying length cannot beat against the sampling. */
	while (clock() < end) {
		uint64_t steps = 20000 + random() % 20000;

		state = THIRTY(seventy(state, steps), steps);
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	if (argc > 2 && fork())
		return wait(NULL) < 0;
	spin_for(strtod(argv[1], NULL));
	return 0;
}
