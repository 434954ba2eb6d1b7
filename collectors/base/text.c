#include "collectors/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void text_deinit(struct text *text)
{
	if (!text->arena)
		free(text->data);
	*text = (struct text){ .arena = text->arena };
}

void text_clear(struct text *text)
{
	text->length = 0;
	text->failed = false;
}

const char *text_string(struct text *text)
{
	if (!text->data)
		return "";
	text->data[text->length] = '\0';
	return text->data;
}

bool text_grow(struct text *text, size_t extra)
{
	if (extra < text->capacity - text->length)
		return true;
	size_t capacity = 2 * (text->length + extra) + 32;
	char *data = text->arena ? arena_new(text->arena, char, capacity)
				 : realloc(text->data, capacity);
	if (!data) {
		text->failed = true;
		return false;
	}
	if (text->arena && text->length)
		memcpy(data, text->data, text->length);
	text->data = data;
	text->capacity = capacity;
	return true;
}

void text_printf(struct text *text, const char *format, ...)
{
	size_t needed = 32;

	while (text_grow(text, needed)) {
		size_t room = text->capacity - text->length;
		va_list args;

		va_start(args, format);
		int written = vsnprintf(text->data + text->length, room, format, args);
		va_end(args);
		if (written < 0) {
			text->failed = true;
			return;
		}
		needed = written;
		if (needed < room) {
			text->length += needed;
			return;
		}
	}
}

void text_add_u64(struct text *text, uint64_t number)
{
	char digits[20];
	size_t first = sizeof(digits);

	do
		digits[--first] = (char)('0' + number % 10);
	while (number /= 10);
	text_append(text, digits + first, sizeof(digits) - first);
}

#define REPLACEMENT "\uFFFD"

/* 0 unless a well-formed character of several bytes starts here (Unicode table 3-7), other than
 * the one that marks stray bytes. */
static size_t multibyte_length(const unsigned char *bytes)
{
	unsigned char lead = bytes[0];
	unsigned char low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned char high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

	if (!strncmp((const char *)bytes, REPLACEMENT, strlen(REPLACEMENT)))
		return 0;
	if (lead < 0xc2 || lead > 0xf4 || bytes[1] < low || bytes[1] > high)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

void text_add_escaped(struct text *text, const char *string, const char *(*escape)(char ascii))
{
	const char *kept = string;

	while (*string) {
		const unsigned char *bytes = (const unsigned char *)string;
		size_t length = *bytes < 0x80 ? 1 : multibyte_length(bytes);
		const char *spelling = length == 1 ? escape(*string) : NULL;

		if (length && !spelling) {
			string += length;
			continue;
		}
		text_append(text, kept, string - kept);
		if (spelling)
			text_add(text, spelling);
		else
			text_printf(text, REPLACEMENT "%02x", *bytes);
		kept = ++string;
	}
	text_append(text, kept, string - kept);
}

const char *text_escape_terminal(char ascii)
{
	static _Thread_local char code[8];

	if (ascii >= ' ' && ascii != 0x7f)
		return NULL;
	if (ascii == '\n')
		return "\\n";
	snprintf(code, sizeof(code), "\\u%04x", (unsigned char)ascii);
	return code;
}

const char *text_escape_json(char ascii)
{
	return ascii == '"' ? "\\\"" : ascii == '\\' ? "\\\\" : text_escape_terminal(ascii);
}
