#pragma once

#include "collectors/cgroups/cgroup_table.h"

/* Names the table's unnamed containers from the kubelet's log links. Free if there are none. */
void container_naming_update(struct cgroup_table *table);
