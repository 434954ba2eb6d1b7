#include "collectors/events/foreign_spelling.h"

#include <ctype.h>

#include "collectors/base/text.h"
#include "collectors/base/vec.h"
#include "collectors/machine/names.h"

struct translation {
	struct text name, terms, modifiers;
};

static const struct {
	const char *spellings;
	const char *term, *modifier;
} qualifiers[] = {
	{ "c,cmask", "cmask", NULL }, { "e,edge", "edge", NULL },
	{ "i,inv", "inv", NULL },     { "t,amt,any", "any", NULL },
	{ "ldlat", "ldlat", NULL },   { "ocr_msr_val,offcore_rsp", "offcore_rsp", NULL },
	{ "u,usr,user", NULL, "u" },  { "k,os,sup", NULL, "k" },
};

/* "c1", "c=1" or "USR". */
static bool translate_qualifier(struct arena *arena, const char *part, struct translation *out)
{
	const char *key = arena_strndup(arena, part, strcspn(part, "=0123456789"));
	const char *value = part + strlen(key);

	value += *value == '=';
	if (*value ? !isdigit((unsigned char)*value) : !strcmp(key, "ANY"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++) {
		if (!names_list_has(qualifiers[i].spellings, ',', key))
			continue;
		if (qualifiers[i].term)
			text_printf(&out->terms, "%s%s=%s", out->terms.length ? "," : "",
				    qualifiers[i].term, *value ? value : "1");
		else if (!strncmp(value, "0x", 2))
			text_printf(&out->terms, "%sumask=%s", out->terms.length ? "," : "", value);
		else if (*value != '0')
			text_add(&out->modifiers, qualifiers[i].modifier);
		return true;
	}
	return false;
}

const char *foreign_spelling_translate(struct arena *arena, const char *event)
{
	struct translation out = { { .arena = arena }, { .arena = arena }, { .arena = arena } };
	const char *after_pmu = strstr(event, "::");
	char *rest = arena_strdup(arena, after_pmu ? after_pmu + 2 : event);
	const char *name = strsep(&rest, ":");

	/* Tracepoints and generic events, which also take colons, have no capitals and no dots. */
	if (!*name || strchr(event, '/') ||
	    (!after_pmu && !(rest && (isupper((unsigned char)*name) || strchr(name, '.')))))
		return NULL;
	text_add(&out.name, name);
	for (const char *part; (part = strsep(&rest, ":"));) {
		if (translate_qualifier(arena, part, &out))
			continue;
		if (!*part || strchr(part, '='))
			return NULL;
		text_printf(&out.name, ".%s", part);
	}
	if (out.terms.length)
		text_printf(&out.name, "/%s/", text_string(&out.terms));
	else if (out.modifiers.length)
		text_add(&out.name, ":");
	text_add(&out.name, text_string(&out.modifiers));
	return strcmp(text_string(&out.name), event) != 0 ? text_string(&out.name) : NULL;
}
