#include "common/base/ansi.h"

#include "common/base/text.h"

#include <string.h>

// Bold red would be a darker red, which cannot be read on a dark theme's error box.
#define ANSI_RED "\x1b[31m"
#define ANSI_BLUE "\x1b[34m"
#define ANSI_BOLD "\x1b[1m"
#define ANSI_RESET "\x1b[0m"

// The length of a margin as failure_quote writes it ("   12 |" or "      |"), or 0.
static int margin_of(const char *line) {
    size_t length = strspn(line, " 0123456789");
    return length > 1 && line[length] == '|' && line[length - 1] == ' ' ? (int)length + 1 : 0;
}

static void write_line(Buf *out, const char *line, int length) {
    int margin = margin_of(line);
    if (margin)
        buf_printf(out, ANSI_BLUE "%.*s" ANSI_RESET, margin, line);
    const char *rest = line + margin;
    bool is_caret = margin && (int)strspn(rest, " \t^~") == length - margin;
    buf_printf(out, is_caret ? ANSI_RED "%.*s" ANSI_RESET "\n" : "%.*s\n", length - margin, rest);
}

void ansi_write_headline(Buf *out, const Failure *failure, bool folded) {
    const char *ename = failure_ename(failure->kind), *evalue = buf_text(&failure->evalue);
    buf_printf(out, ANSI_RED "%s" ANSI_RESET ": " ANSI_BOLD, ename);
    if (folded)
        text_add_folded(out, evalue, strlen(evalue), strlen(ename) + strlen(": "), 0);
    else
        buf_puts(out, evalue);
    buf_puts(out, ANSI_RESET);
}

void ansi_write_failure(Buf *out, const Failure *failure) {
    ansi_write_headline(out, failure, false);
    buf_putc(out, '\n');
    ansi_write_detail(out, failure);
}

void ansi_write_detail(Buf *out, const Failure *failure) {
    for (const char *line = buf_text(&failure->detail); *line;) {
        size_t length = strcspn(line, "\n");
        write_line(out, line, (int)length);
        line += length + (line[length] == '\n');
    }
}
