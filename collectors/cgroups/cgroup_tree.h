/* The cgroup v2 filesystem: finding it, and walking it. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "collectors/base/error.h"
#include "collectors/machine/paths.h"

#define CGROUP_HOST_ROOT_ID 1

struct cgroup_tree {
	char mount[PATH_MAX];
	uint64_t root_id;
};

bool cgroup_tree_find(const struct machine_paths *paths, struct cgroup_tree *out,
		      struct error *err);

/* Visits parents before their children, with paths from "/". Those too long for
 * CGROUP_PATH_BYTES are left out. False if a folder that exists could not be read. */
bool cgroup_tree_walk(const struct cgroup_tree *tree,
		      void (*visit)(void *context, uint64_t id, const char *path), void *context);
