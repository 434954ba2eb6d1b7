#include "collectors/cgroups/kubernetes.h"

#include <stdio.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

static size_t length_without(const char *string, const char *suffix)
{
	size_t length = strlen(string), cut = strlen(suffix);

	return length >= cut && !strcmp(string + length - cut, suffix) ? length - cut : length;
}

/* The last name is ID, RUNTIME-ID or RUNTIME-ID.scope below the pod's folder, or, when the kubelet
 * and containerd disagree on the driver, POD.slice:RUNTIME:ID. */
struct container_path kubernetes_parse_path(const char *path)
{
	static const struct container_path none = { 0 };
	const char *name = strrchr(path, '/') + 1;
	size_t length = length_without(name, ".scope");

	if (length < CONTAINER_ID_DIGITS || !strstr(path, "kubepods") || strstr(name, "conmon"))
		return none;
	const char *id = name + length - CONTAINER_ID_DIGITS;
	if (strspn(id, HEX_DIGITS) != CONTAINER_ID_DIGITS || !strchr("/-:", id[-1]))
		return none;
	const char *pod_end = strchr(name, ':') ?: name - 1;
	const char *pod = memrchr(path, '/', pod_end - path);
	if (!pod || !memmem(pod, pod_end - pod, "pod", 3))
		return none;
	return (struct container_path){ id, pod_end - path };
}

bool kubernetes_parse_link(const char *name, struct container_link *out)
{
	size_t length = length_without(name, ".log");
	char *rest = out->storage;

	if (length == strlen(name))
		return false;
	snprintf(out->storage, sizeof(out->storage), "%.*s", (int)length, name);
	out->pod = strsep(&rest, "_");
	out->namespace = strsep(&rest, "_");
	char *dash = rest ? strrchr(rest, '-') : NULL;
	if (!dash)
		return false;
	*dash = '\0';
	out->container = rest;
	out->id = dash + 1;
	return *out->pod && *out->namespace && *out->container &&
	       strlen(out->id) >= CONTAINER_ID_KEY_DIGITS;
}
