#include "collectors/counters/arrangement.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "collectors/base/log.h"
#include "collectors/counters/perf_source.h"

#define PATIENCE_NS (100 * NS_PER_MS)
#define REHEARSAL_NS (30 * NS_PER_MS)

struct verdict {
	const struct counter_group *group;
	bool split;
	bool clean; /* every member opened */
};

struct arranger {
	const struct opening *opening;
	const struct arrangement *previous;
	struct arrangement *out;
	bool for_tasks;
};

static const char *signature_of(struct arena *arena, const struct counter_set *set,
				const index_vec *members)
{
	struct text signature = { .arena = arena };

	vec_for_each(member, members) {
		const struct counter *counter = &set->counters.items[*member];

		text_printf(&signature, "%d%d", counter->kind, counter->max_precise);
		for (size_t i = 0; i < ARRAY_SIZE(counter->attr.words); i++)
			if (counter->attr.words[i])
				text_printf(&signature, " %zu=%" PRIx64, i, counter->attr.words[i]);
		if (counter->filter)
			text_printf(&signature, " %zu:%s", strlen(counter->filter),
				    counter->filter);
		text_add(&signature, ";");
	}
	return text_string(&signature);
}

static void add_row(struct arranger *arranger, index_vec members)
{
	struct arena *arena = arranger->opening->arena;
	struct arrangement *out = arranger->out;

	if (!members.count)
		return;
	const char *signature = signature_of(arena, out->set, &members);
	const index_vec *old =
		arranger->previous ? map_get_string(&arranger->previous->places, signature) : NULL;
	for (size_t i = 0; old && i < members.count; i++)
		out->predecessors[members.items[i]] = old->items[i];
	vec_push(arena, &out->rows, members);
	map_put_string(&out->places, signature, arena_copy(arena, &members, sizeof(members)));
}

static void release_trial(void *source)
{
	source_release(*(struct source **)source);
	*(struct source **)source = NULL;
}

/* A server can split a group later and lose a moment. One run cannot, so it looks first. The loop
 * is busy, since a task's counters run only while it does. */
static bool gets_counters(struct source *trial)
{
	uint64_t deadline_ns = clock_now_ns() + REHEARSAL_NS;

	source_start(trial);
	do
		trial->ops->read(trial);
	while (!trial->probes[0].now.running_ns && clock_now_ns() < deadline_ns);
	return trial->probes[0].now.running_ns;
}

/* Adds the row of those members that open. False if the group is refused as such and may_split. */
static bool try_row(struct arranger *arranger, index_vec members, bool may_split)
{
	const struct opening *opening = arranger->opening;
	const struct counter *counters = arranger->out->set->counters.items;
	const struct counter *leader = &counters[members.items[0]];
	struct source **trial = arena_new(opening->scratch, struct source *, 1);
	struct perf_target target = { 0, -1, INHERIT_NOTHING, &opening->plan->paths };
	index_vec opened = { 0 };
	struct error err;

	if (!arranger->for_tasks) {
		target.pid = -1;
		target.cpu = cpu_set_next(leader->cpus, -1);
	}
	arena_defer(opening->scratch, release_trial, trial);
	*trial = perf_source_create(members.count, &err);
	if (!*trial)
		arena_abandon(&err);
	vec_for_each(member, &members) {
		arranger->out->errors[*member] = NULL;
		if (perf_source_add(*trial, &counters[*member], &target, &err)) {
			vec_push(opening->arena, &opened, *member);
		} else if (may_split && opened.count &&
			   (err.errnum == EINVAL || err.errnum == ENOSPC)) {
			release_trial(trial);
			return false;
		} else {
			arranger->out->errors[*member] = opening_keep_error(opening, &err);
		}
	}
	if (may_split && opening->single_run && opened.count > 1 && !gets_counters(*trial)) {
		release_trial(trial);
		return false;
	}
	if (leader->attr.kernel.type != PERF_TYPE_TRACEPOINT)
		release_trial(trial);
	add_row(arranger, opened);
	return true;
}

static size_t nr_kept_together(const struct counter_group *group)
{
	return MAX(group->nr_bound, 1);
}

static bool can_split(const struct counter_group *group)
{
	return group->splittable && group->members.count > nr_kept_together(group);
}

static void add_split_rows(struct arranger *arranger, const struct counter_group *group, bool known)
{
	size_t count = nr_kept_together(group);

	for (size_t first = 0; first < group->members.count; first += count, count = 1) {
		index_vec part = { group->members.items + first, count, count };

		if (known)
			add_row(arranger, part);
		else
			try_row(arranger, part, false);
	}
}

static void arrange_group(struct arranger *arranger, const struct counter_group *group)
{
	const struct arrangement *previous = arranger->previous;
	struct arena *arena = arranger->opening->arena;
	struct arrangement *out = arranger->out;
	const struct counter *leader = &out->set->counters.items[group->members.items[0]];
	const char *signature = signature_of(arena, out->set, &group->members);
	const struct verdict *old =
		previous ? map_get_string(&previous->verdicts, signature) : NULL;
	/* What is open already needs no trial, and might leave no room for one. */
	bool known =
		counter_is_time(leader) || (old && old->clean && (!old->split || can_split(group)));
	struct verdict verdict = { group, old && old->split && can_split(group), true };

	if (!arranger->for_tasks && !counter_is_time(leader) && !cpu_set_count(leader->cpus))
		return;
	if (known && !verdict.split)
		add_row(arranger, group->members);
	else if (!verdict.split)
		verdict.split = !try_row(arranger, group->members, can_split(group));
	if (verdict.split)
		add_split_rows(arranger, group, known);
	vec_for_each(member, &group->members)
		verdict.clean &= !out->errors[*member];
	map_put_string(&out->verdicts, signature, arena_copy(arena, &verdict, sizeof(verdict)));
}

void arrangement_build(const struct opening *opening, const struct counter_set *set, bool for_tasks,
		       const struct arrangement *previous, struct arrangement *out)
{
	struct arranger arranger = { opening, previous, out, for_tasks };

	*out = (struct arrangement){
		.set = set,
		.errors = arena_new(opening->arena, const struct error *, set->counters.count),
		.predecessors = no_indices(opening->arena, set->counters.count),
		.places = { .arena = opening->arena },
		.verdicts = { .arena = opening->arena },
	};
	vec_for_each(group, &set->groups)
		arrange_group(&arranger, group);
}

uint64_t arrangement_patience_ns(const struct arrangement *arrangement)
{
	map_for_each(entry, &arrangement->verdicts) {
		const struct verdict *verdict = entry->value;

		if (!verdict->split && can_split(verdict->group))
			return PATIENCE_NS + arrangement->rows.count * ARRANGEMENT_TURN_NS;
	}
	return 0;
}

static bool is_starved(const struct meter_range *range, const struct meter *meters,
		       uint64_t patience_ns)
{
	for (size_t i = 0, count = meter_range_size(range); i < count; i++)
		if (meters[range->first + i].waited_ns >= patience_ns)
			return true;
	return false;
}

bool arrangement_note_starved(struct arrangement *arrangement, const struct meter_range *ranges,
			      const struct meter *meters)
{
	uint64_t patience_ns = arrangement_patience_ns(arrangement);
	bool found = false;

	map_for_each(entry, &arrangement->verdicts) {
		struct verdict *verdict = entry->value;
		size_t leader = verdict->group->members.items[0];

		if (verdict->split || !can_split(verdict->group) ||
		    !is_starved(&ranges[leader], meters, patience_ns))
			continue;
		log_info("splitting the group led by %s, which never gets enough counters at once",
			 arrangement->set->counters.items[leader].label);
		verdict->split = found = true;
	}
	return found;
}
