/* What the kubelet's naming tells: which cgroups are containers, and what they are called. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define CONTAINER_ID_DIGITS 64
/* The kubelet cuts long link names, and with them the id. */
#define CONTAINER_ID_KEY_DIGITS 12

struct container_path {
	const char *id;	   /* into the path; NULL if it is not a pod's container */
	size_t pod_length; /* so much of the path is the same for all containers of the pod */
};

struct container_link {
	const char *pod, *namespace, *container, *id; /* into `storage` */
	char storage[NAME_MAX + 1];
};

struct container_path kubernetes_parse_path(const char *path);
/* The name of a link in the container log folder: POD_NAMESPACE_CONTAINER-ID.log. */
bool kubernetes_parse_link(const char *name, struct container_link *out);
