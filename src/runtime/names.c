#include "runtime/names.h"

#include "base/demangle.h"
#include "base/mem.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 }; // a library's template arguments can run to pages

// ---- Kernels

// Drops the return type, the parameters and every namespace.
static void shorten(Buf *out, const char *full) {
    static const char anonymous[] = "(anonymous namespace)::";
    int depth = 0;
    for (const char *c = full; *c; c++) {
        if (text_starts(c, anonymous)) {
            c += sizeof anonymous - 2;
        } else if (text_starts(c, "::")) {
            while (out->length && text_in_word(out->data[out->length - 1]))
                buf_truncate(out, out->length - 1);
            c++;
        } else if (*c == '(' && !depth) {
            return;
        } else if (*c == ' ' && !depth) {
            buf_truncate(out, 0);
        } else {
            depth += (*c == '<') - (*c == '>');
            buf_putc(out, *c);
        }
    }
}

char *names_kernel(const char *mangled) {
    if (!text_starts(mangled, "_Z"))
        return mem_strdup(mangled);
    char *full = demangle(mangled);
    Buf name = {0};
    shorten(&name, full);
    free(full);
    size_t stem = strcspn(buf_text(&name), "<");
    if (name.length > LONGEST_NAME && stem < name.length) {
        buf_truncate(&name, stem);
        buf_puts(&name, "<...>");
    }
    return buf_take(&name);
}

// ---- Figures

static const char *grouped(unsigned long long count, const char *unit) {
    enum { TEXTS = 8, ROOM = 40 };
    static _Thread_local char texts[TEXTS][ROOM];
    static _Thread_local unsigned next;
    char digits[ROOM], *text = texts[next++ % TEXTS], *out = text;
    int length = snprintf(digits, sizeof digits, "%llu", count);
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    snprintf(out, (size_t)(text + ROOM - out), "%s", unit);
    return text;
}

const char *names_bytes(size_t bytes) {
    return grouped(bytes, bytes == 1 ? " byte" : " bytes");
}

const char *names_count(unsigned long long count) {
    return grouped(count, "");
}
