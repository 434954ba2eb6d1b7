#include "collectors/base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collectors/base/cleanup.h"
#include "collectors/base/text.h"

#define MAX_VALUE_BYTES (4 << 20)

static void abandon_if_exhausted(const char *path)
{
	struct error cause;

	if (!errno_is_exhaustion(errno))
		return;
	error_from_errno(&cause, errno, "read %s", path);
	arena_abandon(&cause);
}

static void release_fd(void *fd)
{
	close_fd(fd);
}

static bool read_all(int fd, size_t max_bytes, struct text *content)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;
	while (content->length <= max_bytes && (size_t)status.st_size <= max_bytes) {
		char block[16384];
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)));

		if (got <= 0)
			return got == 0;
		/* sysfs gives every file the size of a page. */
		if (!content->length && got == sizeof(block) && status.st_size > got)
			*content = (struct text){
				.arena = content->arena,
				.data = arena_new(content->arena, char, status.st_size + 1),
				.capacity = status.st_size + 1,
			};
		text_append(content, block, got);
	}
	errno = EFBIG;
	return false;
}

char *file_read(struct arena *arena, const char *path, size_t max_bytes, size_t *size)
{
	struct text content = { .arena = arena };
	int *fd = arena_new(arena, int, 1);

	*fd = -1;
	arena_defer(arena, release_fd, fd);
	*fd = open(path, O_RDONLY | O_CLOEXEC);
	bool done = *fd >= 0 && read_all(*fd, max_bytes, &content);
	close_fd(fd);
	if (!done) {
		abandon_if_exhausted(path);
		return NULL;
	}
	if (size)
		*size = content.length;
	text_grow(&content, 0);
	content.data[content.length] = '\0';
	return content.data;
}

char *file_read_value(struct arena *arena, const char *path_format, ...)
{
	char path[PATH_MAX];
	size_t length;
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	char *value = file_read(arena, path, MAX_VALUE_BYTES, &length);
	while (value && length && isspace((unsigned char)value[length - 1]))
		value[--length] = '\0';
	return value;
}

static void release_folder(void *folder)
{
	close_folder(folder);
}

bool file_list(struct arena *arena, const char *path, string_vec *names)
{
	DIR **folder = arena_new(arena, DIR *, 1);

	*names = (string_vec){ 0 };
	arena_defer(arena, release_folder, folder);
	*folder = opendir(path);
	if (!*folder) {
		abandon_if_exhausted(path);
		return false;
	}
	for (struct dirent *entry; (entry = readdir(*folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			vec_push(arena, names, arena_strdup(arena, entry->d_name));
	close_folder(folder);
	vec_sort(names, string_vec_compare);
	return true;
}

ssize_t file_peek(char *buffer, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = fd < 0 ? -1 : read(fd, buffer, size - 1);
	buffer[length < 0 ? 0 : length] = '\0';
	return length;
}
