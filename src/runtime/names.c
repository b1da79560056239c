#include "runtime/names.h"

#include "base/demangle.h"
#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 64 }; // a library's template arguments can run to pages

static bool in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

// ---- Kernels

// Drops the return type, the parameters and every namespace.
static void shorten(Buf *out, const char *full) {
    static const char anonymous[] = "(anonymous namespace)::";
    int depth = 0;
    for (const char *c = full; *c; c++) {
        if (text_starts(c, anonymous)) {
            c += sizeof anonymous - 2;
        } else if (text_starts(c, "::")) {
            while (out->length && in_word(out->data[out->length - 1]))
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

// ---- Calls

static const char *find_call(Place place, const char *function) {
    size_t length = 0;
    const char *line = source_line(place, &length);
    return memmem(line, length, function, strlen(function));
}

// The comma or bracket that ends the argument at `c`.
static const char *argument_end(const char *c) {
    for (int depth = 0; *c && *c != ';'; c++) {
        if (!depth && (*c == ',' || *c == ')'))
            break;
        depth += (*c == '(' || *c == '[') - (*c == ')' || *c == ']');
    }
    return c;
}

static char *without_casts(const char *start, const char *end) {
    for (const char *c = start; c < end; c++)
        if (*c == '&' || text_starts(c, "*)") || text_starts(c, "*>"))
            start = c + 1;
    while (start < end && !in_word(*start))
        start++;
    const char *stop = start;
    while (stop < end && (in_word(*stop) || strchr(".[]", *stop) || text_starts(stop, "->")))
        stop += *stop == '-' ? 2 : 1;
    const char *dot = *stop == '(' ? memrchr(start, '.', (size_t)(stop - start)) : NULL;
    stop = dot ? dot : stop; // v.data() is v
    bool is_name = stop > start && !isdigit((unsigned char)*start) && *stop != '(';
    return is_name ? mem_strndup(start, (size_t)(stop - start)) : NULL;
}

char *names_argument(Place place, const char *function, unsigned index) {
    const char *c = find_call(place, function);
    c = c ? strchr(c, '(') : NULL;
    for (; c && index > 0; index--) {
        c = argument_end(c + 1);
        c = *c == ',' ? c : NULL;
    }
    return c ? without_casts(c + 1, argument_end(c + 1)) : NULL;
}

// Whether the call at `c` ends its statement, alone or in a list joined by commas.
static bool ends_statement(const char *c) {
    do {
        c = strchr(c, '(');
        do
            c = c ? argument_end(c + 1) : NULL;
        while (c && *c == ',');
        if (!c || *c != ')')
            return false;
        c += 1 + strspn(c + 1, " \t\r\n");
    } while (*c == ',');
    return *c == ';';
}

bool names_result_discarded(Place place, const char *function) {
    const char *c = find_call(place, function);
    if (!c || !ends_statement(c))
        return false;
    const char *text = place.source->text;
    bool same_line = true;
    for (; c > text && isspace((unsigned char)c[-1]); c--)
        same_line &= c[-1] != '\n';
    if (c == text)
        return true;
    if (!same_line) // the line above may end in a comment
        return !strchr("(=", c[-1]);
    return strchr(";{})/", c[-1]) || (c - text >= 4 && text_starts(c - 4, "else"));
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
