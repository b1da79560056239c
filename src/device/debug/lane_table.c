#include "device/debug/lane_table.h"

#include <math.h>

enum {
    LONG_CELL = 5, // characters: a longer value that all lanes share is written once
    LONGEST_LABEL = 28,
    PAGE_PIXELS = 812,   // that JupyterLab leaves for an output, in a window of 1,024
    NARROWEST_CELL = 20, // pixels
    ROOMY_CELL = 30,     // the most that a cell of a crowded table gets, in a wider window
    LINE_PIXELS = 13,
    WIDEST_LABEL = 14, // characters on a line, in a crowded table
};

#define SMALLEST_SCALE 0.78 // of a value and its margins, when it is set in 9 pixels
#define LABEL "text-align:right;text-indent:0;word-break:break-all;" LANE_TABLE_CODE
#define WIDE "text-align:left;padding:2px 0;"

static int characters(const char *text) {
    int count = 0;
    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

void lane_table_set(LaneCell *cell, const char *text, const char *tint) {
    snprintf(cell->text, sizeof cell->text, "%.*s", (int)sizeof cell->text - 1, text);
    cell->tint = tint;
}

static double pixels_of(const char *text) {
    double pixels = 2;
    for (const char *at = text; *at; at++)
        pixels += strchr(".,-", *at) ? 3.6 : (*at & 0xc0) == 0x80 ? 0 : 6.8;
    return pixels;
}

static void write_padded(Buf *out, const char *text, int width) {
    buf_repeat(out, ' ', (size_t)(width > characters(text) ? width - characters(text) : 0) + 1);
    buf_puts(out, text);
}

// How many cells from `first` on are drawn as one.
static unsigned run_length(const LaneRow *row, unsigned first) {
    const LaneCell *cell = &row->cells[first];
    unsigned end = first + 1;
    bool joins = !cell->tint || (characters(cell->text) > LONG_CELL && !row->is_memory);
    while (joins && end < row->count && row->cells[end].tint == cell->tint &&
           !strcmp(row->cells[end].text, cell->text))
        end++;
    return !cell->tint || end - first >= 4 ? end - first : 1;
}

static Phrase words_for_run(const LaneCell *cells, unsigned length) {
    bool differ = false;
    for (unsigned i = 1; i < length; i++)
        differ |= cells[i].bits != cells->bits;
    return phrase("%s%s%s", differ ? "about " : "", cells->text, length > 1 ? " in each" : "");
}

// Returns the pixels that its widest value needs.
static double measure(LaneTable *table, const LaneRow *row) {
    double widest = 0;
    for (unsigned lane = 0, length = 0; lane < row->count; lane += length) {
        const char *text = row->cells[lane].text;
        length = run_length(row, lane);
        if (length > 1)
            continue;
        widest = fmax(widest, pixels_of(text));
        if (characters(text) > table->cell_width)
            table->cell_width = characters(text);
    }
    table->widest = fmax(table->widest, widest);
    table->columns = row->count > table->columns ? row->count : table->columns;
    return widest;
}

// Idle lanes hide the row's tint, so their grey is solid.
static void write_cells(LaneTable *table, const LaneRow *row, unsigned lines) {
    Buf *html = &table->view.html, *text = &table->view.text;
    for (unsigned lane = 0, length = 0; lane < row->count; lane += length) {
        const LaneCell *cell = &row->cells[lane];
        length = run_length(row, lane);
        if (length > 1)
            buf_printf(html, "<td colspan=%u style='padding:2px 0", length);
        else if (lines > 1)
            buf_printf(html, "<td style='padding:%upx 0 %upx", lane % lines * LINE_PIXELS,
                       (lines - 1 - lane % lines) * LINE_PIXELS);
        else
            buf_puts(html, "<td style='padding:2px 0");
        if (!cell->tint && !row->is_quiet)
            buf_puts(html, ";color:#888;background:#ddd;background:var(--jp-layout-color2,#ddd)");
        else if (cell->tint && *cell->tint && strcmp(cell->tint, row->tint) != 0)
            buf_printf(html, ";background:%s", cell->tint);
        buf_puts(html, length > 1 ? ";text-align:center'>" : "'>");
        Phrase words = words_for_run(cell, length);
        buf_html(html, cell->tint ? words.text : length > 2 && !row->is_quiet ? "idle" : "");
        buf_puts(html, "</td>");

        if (cell->tint && length > 1) {
            write_padded(text, words.text, (int)length * (table->cell_width + 1) - 1);
            continue;
        }
        for (unsigned i = 0; i < length; i++)
            write_padded(text, cell->tint ? cell->text : ".", table->cell_width);
    }
}

// Values that are a little too wide for their cells shrink with the window. Wider ones take turns
// on several lines, so that each can reach into its neighbours' cells.
void lane_table_row(LaneTable *table, const LaneRow *row) {
    Buf *html = &table->view.html;
    int width = characters(row->label.text);
    if (width > table->label_width)
        table->label_width = width < LONGEST_LABEL ? width : LONGEST_LABEL;
    double needed = measure(table, row), room = table->least_cell;
    unsigned lines = needed * SMALLEST_SCALE > room ? (unsigned)ceil((needed + 6) / (room + 1)) : 1;
    double spill = lines > 1 ? ceil((needed - room) / 2) : 0;
    buf_printf(html, "<tr style='background:%s%s", *row->tint ? row->tint : "none",
               row->is_quiet ? ";opacity:.72" : "");
    if (lines > 1)
        buf_printf(html, ";text-indent:-%.0fpx", spill);
    else if (needed > room)
        buf_puts(html, ";font-size:9px;font-size:clamp(9px,1.1cqw,11px)");
    buf_printf(html, "'><td style='" LABEL "padding:2px %.0fpx 2px 2px'>", fmax(6, spill + 2));
    buf_html(html, row->label.text);
    buf_puts(html, "</td>");
    write_padded(&table->view.text, row->label.text, table->label_width + 2);
    buf_puts(&table->view.text, " |");
    write_cells(table, row, lines);
    buf_puts(html, "</tr>");
    buf_putc(&table->view.text, '\n');
}

void lane_table_open_wide_row(LaneTable *table, const char *style) {
    buf_printf(&table->view.html, "<tr style='background:none'><td colspan=%u style='" WIDE "%s'>",
               table->columns + 2, style);
}

void lane_table_remark(LaneTable *table, const char *style, const char *words) {
    lane_table_open_wide_row(table, style);
    buf_html(&table->view.html, words);
    buf_puts(&table->view.html, "</td></tr>");
    buf_printf(&table->view.text, "  -- %s\n", words);
}

// Each cell is as wide as the widest value, if the page has room. If not, the table is crowded, and
// its columns share whatever the window gives.
void lane_table_open(LaneTable *table) {
    Buf *html = &table->view.html;
    double label = 7.3 * table->label_width + 14, cell = ceil(table->widest) + 3;
    unsigned columns = table->columns;
    table->least_cell = table->most_cell = cell;
    buf_puts(html, "<div style='overflow-x:auto;container-type:inline-size'><table style='"
                   "table-layout:fixed;border-collapse:separate;border-spacing:1px;margin:0;"
                   "color:inherit;font-size:11px;text-align:right;");
    if (label + columns * (cell + 1) <= PAGE_PIXELS || !columns) {
        buf_printf(html,
                   "width:%dpx'><colgroup><col style='width:%.0fpx'><col span=%u "
                   "style='width:%.0fpx'><col></colgroup>",
                   PAGE_PIXELS, label, columns, cell);
        return;
    }
    label = fmin(label, 7.3 * WIDEST_LABEL + 14);
    table->least_cell = fmax(floor((PAGE_PIXELS - label) / columns) - 1, NARROWEST_CELL);
    table->most_cell = fmax(fmin(cell, ROOMY_CELL), table->least_cell);
    buf_printf(html,
               "width:99%%;min-width:%.0fpx;max-width:%.0fpx'><colgroup><col "
               "style='width:%.0fpx'><col span=%u><col style='width:1px'></colgroup>",
               label + columns * (table->least_cell + 1),
               label + columns * (table->most_cell + 1) + 4, label, columns);
}

void lane_table_close(LaneTable *table) {
    buf_puts(&table->view.html, "</table></div>");
}
