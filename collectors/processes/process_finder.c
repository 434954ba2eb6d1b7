#include "collectors/processes/process_finder.h"

#include "collectors/base/cleanup.h"
#include "collectors/base/clock.h"

#define LOOK_PERIOD_NS (100 * NS_PER_MS)
/* Bounds the cost on a host that forks a lot. The full search finds the rest. */
#define MAX_NEW_PIDS 256

static bool wants_comm(const struct process_finder *finder)
{
	vec_for_each(scope, finder->scopes)
		if ((*scope)->request->comm)
			return true;
	return false;
}

static void offer(const struct process_finder *finder, pid_t pid)
{
	struct process_facts facts;

	if (!procfs_read_process(finder->procfs, pid, &facts))
		return;
	vec_for_each(scope, finder->scopes)
		if ((*scope)->request->comm)
			process_scope_offer(*scope, &facts);
}

void process_finder_init(struct process_finder *finder, const char *procfs,
			 const process_scope_vec *scopes)
{
	*finder = (struct process_finder){ procfs, scopes, .due_ns = UINT64_MAX };
	vec_for_each(scope, scopes)
		if ((*scope)->request->comm || (*scope)->request->pid_file)
			finder->due_ns = 0;
	if (wants_comm(finder))
		finder->older_pid = finder->newer_pid = procfs_last_pid(procfs);
}

/* Each pid is looked at twice, since a process takes its name a moment after it is born. */
void process_finder_look_at_new(struct process_finder *finder)
{
	pid_t last = wants_comm(finder) ? procfs_last_pid(finder->procfs) : 0;

	for (pid_t pid = last; pid > finder->older_pid && last - pid < MAX_NEW_PIDS; pid--)
		offer(finder, pid);
	finder->older_pid = last < finder->newer_pid ? 0 : finder->newer_pid;
	finder->newer_pid = last;
	vec_for_each(scope, finder->scopes)
		if ((*scope)->request->pid_file)
			process_scope_find_named(*scope);
	finder->due_ns = clock_now_ns() + LOOK_PERIOD_NS;
}

void process_finder_look_at_all(struct process_finder *finder)
{
	auto_release(close_folder) DIR *all = wants_comm(finder) ? opendir(finder->procfs) : NULL;

	vec_for_each(scope, finder->scopes) {
		process_scope_review(*scope);
		process_scope_find_named(*scope);
	}
	for (struct dirent *entry; all && (entry = readdir(all));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0)
			offer(finder, pid);
	}
}
