#include "exporter/duration.h"

#include <math.h>

#include "collectors/base/vec.h"

#define MAX_DAYS 365
#define DAY_NS 86400e9

static const struct {
	const char *name;
	double ns;
} units[] = {
	{ "us", 1e3 }, { "ms", 1e6 }, { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { "d", DAY_NS },
};

static const char *skip_blanks(const char *cursor)
{
	return cursor + strspn(cursor, " \t");
}

/* Adds one number with its unit. Only the whole duration can go without a unit. */
static bool take_part(const char **cursor, bool first, double *ns)
{
	char *end;
	double number = strtod(*cursor, &end);

	if (end == *cursor || end != *cursor + strspn(*cursor, "0123456789."))
		return false;
	const char *unit = skip_blanks(end);
	size_t length = strcspn(unit, "0123456789. \t");

	*cursor = skip_blanks(unit + length);
	if (first && !*unit) {
		*ns = number * 1e9;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strlen(units[i].name) == length && !strncmp(unit, units[i].name, length)) {
			*ns += number * units[i].ns;
			return true;
		}
	}
	return false;
}

bool duration_parse(const char *written, uint64_t *ns, struct error *err)
{
	const char *start = skip_blanks(written), *cursor = start;
	double total_ns = 0;

	do {
		if (!take_part(&cursor, cursor == start, &total_ns))
			return error_set(err, ERROR_INVALID,
					 "\"%.64s\" is not a duration such as 15s, 100ms or 1m30s",
					 written);
	} while (*cursor);
	if (total_ns > MAX_DAYS * DAY_NS)
		return error_set(err, ERROR_INVALID, "%.64s is past the limit of %d days", written,
				 MAX_DAYS);
	*ns = llround(total_ns);
	return true;
}
