/* Reading small files and folders. The arena functions abandon (see arena.h) when descriptors
 * or memory run out, so that a shortage is never mistaken for an absent file. */
#pragma once

#include <sys/types.h>

#include "collectors/base/vec.h"

/* The whole file, terminated. NULL and errno if it cannot be read; EFBIG past max_bytes. */
char *file_read(struct arena *arena, const char *path, size_t max_bytes, size_t *size);
/* A sysfs or procfs value without its trailing white space. NULL and errno as above. */
char *file_read_value(struct arena *arena, const char *path_format, ...) printf_like(2, 3);
/* Sorted names, without "." and "..". False and errno if the folder cannot be read. */
bool file_list(struct arena *arena, const char *path, string_vec *names);

/* The start of a file, terminated, with no allocation. Its length, or -1 and errno. */
ssize_t file_peek(char *buffer, size_t size, const char *path_format, ...) printf_like(3, 4);
