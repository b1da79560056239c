// Bundles, notices, tables, and the way that figures are written.
#include "common/show/show.h"

#include "common/base/mem.h"
#include "common/base/phrase.h"
#include "common/base/text.h"
#include "common/show/untrusted.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COLUMNS = 16 };

void show_count(Buf *out, long long count) {
    buf_puts(out, phrase_number(count).text);
}

// Three significant digits, and never an exponent.
static void add_measure(Buf *out, double amount, const char *unit) {
    if (fabs(amount) >= 999.5)
        show_count(out, llround(amount));
    else
        buf_printf(out, "%.3g", fabs(amount) < 1e-3 ? 0 : amount);
    buf_printf(out, " %s", unit);
}

void show_bytes(Buf *out, double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    add_measure(out, bytes, units[unit]);
}

void show_time(Buf *out, double ms) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    double amount = ms * 1e6;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    add_measure(out, amount, units[unit]);
}

void show_number(Buf *out, double number, int digits) {
    if (isnan(number))
        buf_puts(out, "nan"); // whatever its sign bit
    else
        buf_printf(out, "%.*g", digits, number);
}

static void set_text(json_t *data, const char *mime, Buf *text) {
    json_object_set_new(data, mime, text_json(buf_text(text), text->length));
    buf_free(text);
}

json_t *show_bundle(Buf *text, Buf *html) {
    json_t *data = json_object();
    set_text(data, "text/plain", text);
    if (html) {
        Buf whole = {0};
        untrusted_add_images(&whole, buf_text(html));
        buf_free(html);
        set_text(data, "text/html", &whole);
    }
    return json_pack("{s:o, s:{}}", "data", data, "metadata");
}

json_t *show_with_id(json_t *bundle, const char *display_id) {
    json_object_set_new(bundle, "transient", json_pack("{s:s}", "display_id", display_id));
    return bundle;
}

void show_pre(Buf *html, const char *text, const char *style) {
    buf_printf(html, "<pre style=\"" SHOW_PRE "%s\">", style);
    buf_html(html, text);
    buf_puts(html, "</pre>");
}

static json_t *boxed(const char *words, const char *box, const char *font) {
    Buf text = {0}, html = {0};
    buf_puts(&text, words);
    buf_printf(&html, "<div style=\"%s\">", box);
    show_pre(&html, words, font);
    buf_puts(&html, "</div>");
    return show_bundle(&text, &html);
}

json_t *show_error_picture(const char *picture) {
    Buf text = {0}, html = {0};
    buf_puts(&text, "[a picture of the error below]");
    buf_puts(&html, picture);
    json_t *bundle = show_bundle(&text, &html);
    json_object_set_new(json_object_get(bundle, "metadata"), "warpbook_error_picture", json_true());
    return bundle;
}

json_t *show_notice(const char *text) {
    return boxed(text, SHOW_BOX(SHOW_BLUE), "font-family:inherit;");
}

json_t *show_warning(const char *text) {
    return boxed(text, SHOW_BOX(SHOW_ORANGE), "");
}

// ---- Tables

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80; // UTF-8 continuation bytes take no room
    return width;
}

static const char *cell_at(const json_t *row, size_t column) {
    const char *text = json_string_value(json_array_get(row, column));
    return text ? text : "";
}

static size_t cells_in(const json_t *row) {
    return json_array_size(row) < MAX_COLUMNS ? json_array_size(row) : MAX_COLUMNS;
}

static void table_text(Buf *out, const json_t *rows) {
    size_t widths[MAX_COLUMNS] = {0}, r;
    const json_t *row;
    json_array_foreach(rows, r, row) {
        for (size_t c = 0; c < cells_in(row); c++)
            if (width_of(cell_at(row, c)) > widths[c])
                widths[c] = width_of(cell_at(row, c));
    }
    json_array_foreach(rows, r, row) {
        if (out->length)
            buf_putc(out, '\n');
        for (size_t c = 0; c < cells_in(row); c++) {
            if (c > 0)
                buf_repeat(out, ' ', widths[c - 1] - width_of(cell_at(row, c - 1)) + 2);
            buf_puts(out, cell_at(row, c));
        }
    }
}

static void row_html(Buf *out, const json_t *row, bool heading, bool named) {
    buf_printf(out, "<tr style=\"" SHOW_ROW "%s\">",
               heading ? "font-weight:600;border-bottom:1px solid " SHOW_RULE : "");
    for (size_t c = 0; c < cells_in(row); c++) {
        buf_printf(out, "<td style=\"" SHOW_CELL "\"><code style=\"" SHOW_PRE "%s\">",
                   c == 0 && named && !heading ? "" : "font-family:inherit;");
        buf_html(out, cell_at(row, c));
        buf_puts(out, "</code></td>");
    }
    buf_puts(out, "</tr>");
}

json_t *show_table(const char *title, const char *const *columns, const json_t *rows) {
    json_t *all = json_array();
    if (columns) {
        json_t *heading = json_array();
        for (size_t c = 0; columns[c]; c++)
            json_array_append_new(heading, json_string(columns[c]));
        json_array_append_new(all, heading);
    }
    json_array_extend(all, (json_t *)rows);

    Buf text = {0}, html = {0};
    if (title) {
        buf_puts(&text, title);
        buf_puts(&html, "<div style=\"font-weight:600\">");
        buf_html(&html, title);
        buf_puts(&html, "</div>");
    }
    table_text(&text, all);
    buf_puts(&html, "<table style=\"" SHOW_TABLE "\">");
    for (size_t r = 0; r < json_array_size(all); r++)
        row_html(&html, json_array_get(all, r), columns && r == 0, columns != NULL);
    buf_puts(&html, "</table>");
    json_decref(all);
    return show_bundle(&text, &html);
}
