// Small helpers for C strings and UTF-8.
#pragma once

#include "common/base/buf.h"

#include <jansson.h>
#include <stdbool.h>

bool text_equal(const char *a, const char *b); // false when either is NULL
bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
const char *text_next_line(const char *text); // after the next newline, or else at the end

bool text_in_word(char c); // whether a C++ name may have this byte

// Whether `word` (of `length` bytes) is one of the space-separated `words`.
bool text_among(const char *word, size_t length, const char *words);

// Appends `bytes` with each invalid sequence replaced by U+FFFD, and returns how many were used.
// With `more_follows`, an unfinished sequence at the end is left for the next call.
size_t text_add_utf8(Buf *out, const char *bytes, size_t length, bool more_follows);

// Appends a line, broken between words where Jupyter would break it within one. `used` columns are
// taken already, and each further line is indented.
void text_add_folded(Buf *out, const char *line, size_t length, size_t used, size_t indent);

// A new JSON string of any bytes, repaired as above.
json_t *text_json(const char *bytes, size_t length);

// The string under `key`, borrowed; `fallback` when there is none.
const char *text_field(const json_t *object, const char *key, const char *fallback);
