#include "collectors/base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define MAX_NAME 127

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edit distance, in which swapping two neighbours is one edit. */
static size_t distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][MAX_NAME + 1] = { 0 };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *earlier = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(MIN(row[j - 1], above[j]) + 1,
				     above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], earlier[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t wanted = strlen(suggestion->wanted), offered = strlen(candidate);
	size_t too_far = suggestion->nearest ? suggestion->distance : wanted / 3 + 2;

	if (MAX(wanted, offered) > MAX_NAME ||
	    MAX(wanted, offered) - MIN(wanted, offered) >= too_far)
		return;
	size_t edits = distance(suggestion->wanted, wanted, candidate, offered);
	if (edits < too_far) {
		suggestion->nearest = candidate;
		suggestion->distance = edits;
	}
}
