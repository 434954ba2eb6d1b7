#include "collectors/machine/pmu.h"

#include <ctype.h>
#include <fnmatch.h>

#include "collectors/base/file.h"
#include "collectors/machine/names.h"

#define DIGITS "0123456789"
#define MAX_CONFIG_WORD 4

/* One of the folders format/ and events/. */
struct pmu_folder {
	bool listed;
	string_vec names;
	struct map entries; /* by lower-case name */
};

struct pmu_entry {
	const char *name;
	const void *content; /* NULL until it is read */
};

struct pmu_files {
	struct arena *arena;
	struct pmu_folder formats, events;
};

static const struct cpu_set *read_cpus(struct arena *arena, const char *path, const char *file)
{
	const char *list = file_read_value(arena, "%s/%s", path, file);
	struct error ignored;
	struct cpu_set cpus;

	if (!list)
		return NULL;
	if (!cpu_set_parse(&cpus, list, &ignored))
		cpus = (struct cpu_set){ 0 };
	return arena_copy(arena, &cpus, sizeof(cpus));
}

static const struct pmu *load(struct arena *arena, const char *folder, const char *name)
{
	const char *path = arena_printf(arena, "%s/%s", folder, name);
	const char *type = file_read_value(arena, "%s/type", path);

	if (!type)
		return NULL;
	const struct cpu_set *cpus = read_cpus(arena, path, "cpus");
	bool is_core = cpus || !strcmp(name, "cpu") || !strcmp(name, "cpum_cf");
	const struct cpu_set *cpumask = is_core ? NULL : read_cpus(arena, path, "cpumask");
	struct pmu pmu = {
		.name = name,
		.alias = file_read_value(arena, "%s/alias", path),
		.identifier = file_read_value(arena, "%s/identifier", path),
		.type = (uint32_t)strtoul(type, NULL, 10),
		.is_core = is_core,
		.is_uncore = cpumask,
		.cpus = cpus ?: cpumask,
		.path = path,
		.files = arena_new(arena, struct pmu_files, 1),
	};
	pmu.files->arena = arena;
	return arena_copy(arena, &pmu, sizeof(pmu));
}

static int compare_versions(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

pmu_vec pmu_load_all(struct arena *arena, const char *sysfs)
{
	const char *folder = arena_printf(arena, "%s/bus/event_source/devices", sysfs);
	pmu_vec all = { 0 };
	string_vec names;

	file_list(arena, folder, &names);
	vec_sort(&names, compare_versions);
	vec_for_each(name, &names) {
		const struct pmu *pmu = load(arena, folder, *name);

		if (pmu)
			vec_push(arena, &all, pmu);
	}
	return all;
}

static bool describes_another_file(const char *name)
{
	const char *suffix = strrchr(name, '.') ?: "";

	return !strcmp(suffix, ".scale") || !strcmp(suffix, ".unit") ||
	       !strcmp(suffix, ".per-pkg") || !strcmp(suffix, ".snapshot");
}

static const struct pmu_folder *list_folder(const struct pmu *pmu, bool events)
{
	static const struct pmu_folder empty;

	if (!pmu->files)
		return &empty;
	struct pmu_folder *folder = events ? &pmu->files->events : &pmu->files->formats;
	struct arena *arena = pmu->files->arena;
	string_vec names;

	if (folder->listed)
		return folder;
	*folder = (struct pmu_folder){ .listed = true, .entries.arena = arena };
	file_list(arena, arena_printf(arena, "%s/%s", pmu->path, events ? "events" : "format"),
		  &names);
	vec_for_each(name, &names) {
		struct pmu_entry entry = { .name = *name };

		if (describes_another_file(*name))
			continue;
		vec_push(arena, &folder->names, *name);
		names_put(&folder->entries, *name, arena_copy(arena, &entry, sizeof(entry)));
	}
	return folder;
}

const string_vec *pmu_format_names(const struct pmu *pmu)
{
	return &list_folder(pmu, false)->names;
}

const string_vec *pmu_event_names(const struct pmu *pmu)
{
	return &list_folder(pmu, true)->names;
}

/* "config1:0-7,32" */
static bool parse_format(const char *text, struct pmu_format *out)
{
	struct error ignored;
	struct cpu_set bits;

	if (!text || strncmp(text, "config", 6) != 0)
		return false;
	text += 6;
	out->word = isdigit((unsigned char)*text) ? *text++ - '0' : 0;
	if (out->word > MAX_CONFIG_WORD || *text != ':' ||
	    !cpu_set_parse(&bits, text + 1, &ignored))
		return false;
	out->bits = bits.words[0];
	return out->bits && cpu_set_next(&bits, 63) < 0;
}

const struct pmu_format *pmu_find_format(const struct pmu *pmu, const char *name)
{
	struct pmu_entry *entry = names_get(&list_folder(pmu, false)->entries, name);
	struct pmu_format format;

	if (!entry)
		return NULL;
	struct arena *arena = pmu->files->arena;
	if (!entry->content &&
	    parse_format(file_read_value(arena, "%s/format/%s", pmu->path, entry->name), &format))
		entry->content = arena_copy(arena, &format, sizeof(format));
	return entry->content;
}

static const struct pmu_event *read_event(const struct pmu *pmu, const char *name)
{
	struct arena *arena = pmu->files->arena;
	const char *path = arena_printf(arena, "%s/events/%s", pmu->path, name);
	const char *scale = file_read_value(arena, "%s.scale", path);
	struct pmu_event event = {
		.name = name,
		.terms = file_read_value(arena, "%s", path),
		.unit = file_read_value(arena, "%s.unit", path) ?: "",
		.scale = scale ? strtod(scale, NULL) : 1,
		.per_pkg = file_read_value(arena, "%s.per-pkg", path),
		.snapshot = file_read_value(arena, "%s.snapshot", path),
	};

	return event.terms ? arena_copy(arena, &event, sizeof(event)) : NULL;
}

const struct pmu_event *pmu_find_event(const struct pmu *pmu, const char *name)
{
	struct pmu_entry *entry = names_get(&list_folder(pmu, true)->entries, name);

	if (entry && !entry->content)
		entry->content = read_event(pmu, entry->name);
	return entry ? entry->content : NULL;
}

/* Hex needs three digits, or cpum_cf would be an instance of cpum. */
static bool is_instance_suffix(const char *suffix)
{
	suffix += *suffix == '_';
	size_t length = strlen(suffix);

	return length && (strspn(suffix, DIGITS) == length ||
			  (length >= 3 && strspn(suffix, DIGITS "abcdefABCDEF") == length));
}

/* A family of several pieces, "hisi_sccl,ddrc", has something else between them. */
static bool is_in_family(const char *name, const char *family)
{
	size_t length = strcspn(family, ",");

	if (strncasecmp(name, family, length) != 0)
		return false;
	if (!family[length])
		return !name[length] || is_instance_suffix(name + length);
	for (name += length; *name; name++)
		if (is_in_family(name, family + length + 1))
			return true;
	return false;
}

static const char *short_name(const char *name)
{
	return strncasecmp(name, "uncore_", 7) != 0 ? name : name + 7;
}

static bool matches_exactly(const char *name, const char *written)
{
	/* "cha_1" is one instance, although "cha_10" has the form of a member of its family. */
	if (*written && isdigit((unsigned char)written[strlen(written) - 1]))
		return !strcasecmp(short_name(name), short_name(written));
	return !strcasecmp(name, written);
}

static bool matches_loosely(const char *name, const char *written)
{
	if (strpbrk(written, "*?["))
		return !fnmatch(short_name(written), short_name(name), FNM_CASEFOLD);
	return is_in_family(short_name(name), short_name(written));
}

static pmu_vec select_by(struct arena *arena, const pmu_vec *all, const char *written,
			 bool (*matches)(const char *name, const char *written))
{
	pmu_vec selected = { 0 };

	vec_for_each(pmu, all)
		if (matches((*pmu)->name, written) ||
		    ((*pmu)->alias && matches((*pmu)->alias, written)))
			vec_push(arena, &selected, *pmu);
	return selected;
}

pmu_vec pmu_select(struct arena *arena, const pmu_vec *all, const char *written)
{
	pmu_vec exact = select_by(arena, all, written, matches_exactly);

	return exact.count ? exact : select_by(arena, all, written, matches_loosely);
}

bool pmu_is_of_unit(const struct pmu *pmu, const char *unit)
{
	if (!unit)
		return pmu->is_core;
	return !strcmp(pmu->name, unit) || (pmu->is_uncore && is_in_family(pmu->name, unit));
}

size_t pmu_family_length(const struct pmu *pmu)
{
	const char *suffix = strrchr(pmu->name, '_');

	if (pmu->is_uncore && suffix && is_instance_suffix(suffix))
		return suffix - pmu->name;
	return strlen(pmu->name);
}
