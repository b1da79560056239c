#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

bool text_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_next_line(const char *text) {
    text = strchrnul(text, '\n');
    return *text ? text + 1 : text;
}

bool text_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

bool text_among(const char *word, size_t length, const char *words) {
    while (*words) {
        size_t span = strcspn(words, " ");
        if (span == length && memcmp(words, word, length) == 0)
            return true;
        words += span + (words[span] == ' ');
    }
    return false;
}

// Table 3-7 of the Unicode standard. Returns how many bytes fit a well-formed sequence, and
// sets `wanted` to that sequence's full length (0 for a byte that starts none).
static size_t well_formed(const unsigned char *bytes, size_t length, size_t *wanted) {
    unsigned char lead = bytes[0];
    *wanted = lead < 0x80 ? 1 : lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead > 0xF4)
        *wanted = 0;
    unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    size_t fit = 1;
    while (fit < *wanted && fit < length && bytes[fit] >= low && bytes[fit] <= high) {
        fit++;
        low = 0x80;
        high = 0xBF;
    }
    return fit;
}

size_t text_add_utf8(Buf *out, const char *bytes, size_t length, bool more_follows) {
    size_t copied = 0, at = 0;
    while (at < length) {
        size_t wanted = 0;
        size_t fit = well_formed((const unsigned char *)bytes + at, length - at, &wanted);
        if (fit != wanted) {
            if (more_follows && wanted && at + fit == length)
                break;
            buf_add(out, bytes + copied, at - copied);
            buf_puts(out, "\xEF\xBF\xBD");
            copied = at + fit;
        }
        at += fit;
    }
    if (at > copied)
        buf_add(out, bytes + copied, at - copied);
    return at;
}

json_t *text_json(const char *bytes, size_t length) {
    Buf valid = {0};
    text_add_utf8(&valid, bytes, length, false);
    json_t *string = json_stringn_nocheck(buf_text(&valid), valid.length);
    buf_free(&valid);
    return string;
}

const char *text_field(const json_t *object, const char *key, const char *fallback) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : fallback;
}

void text_add_folded(Buf *out, const char *line, size_t length, size_t used, size_t indent) {
    enum { WIDTH = 96 };
    for (const char *gap = NULL;
         used < WIDTH && used + length > WIDTH && (gap = memrchr(line, ' ', WIDTH - used));
         used = indent) {
        buf_printf(out, "%.*s\n%*s", (int)(gap - line), line, (int)indent, "");
        length -= (size_t)(gap + 1 - line);
        line = gap + 1;
    }
    buf_add(out, line, length);
}
