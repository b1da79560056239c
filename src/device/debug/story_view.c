// Draws a warp's story as the rows of a lane table, and again with more folded away until it fits.
#include "device/debug/story.h"

#include "device/check/words.h"
#include "device/debug/lane_table.h"
#include "device/sim/lanes/floats.h"

#include <math.h>
#include <stdlib.h>

enum {
    COMFORTABLE_BYTES = 120 * 1000,
    CLOSING_BYTES = 8000, // what one more entry and the last words may take
    IMAGE_BYTES = 2000,   // what show_bundle adds for each picture
    FEWEST_DIGITS = 3,
    MOST_DIGITS = 6,
    MOST_WHOLE_DIGITS = 10,
    LONGEST_LINE = 160,
    ARROWS_HEIGHT = 36,
};

#define TINT_VALUE "rgba(59,142,222,.36)"
#define TINT_STORE "rgba(163,113,224,.38)"
#define TINT_YES "rgba(53,165,102,.38)"
#define TINT_NO "rgba(232,135,30,.3)"
#define TINT_FAULT "rgba(229,83,75,.4)"
#define LEGEND "Time runs down, and each column is one thread, or lane. "

typedef struct {
    size_t whole;       // a loop of no more rounds is not folded
    size_t ends;        // the rounds that a longer one keeps at each end
    size_t shared_rows; // of an array at a barrier
} Folding;

typedef struct {
    const Story *story;
    Folding folding;
    size_t most_bytes;

    LaneTable table;
    size_t pictures;
    const Entry *heading; // the entry whose line was written last
    bool full;
} Drawing;

static size_t bytes_of(const Drawing *drawing) {
    return drawing->table.view.html.length + drawing->table.view.text.length +
           drawing->pictures * IMAGE_BYTES;
}

static bool has_room(Drawing *drawing) {
    drawing->full |= bytes_of(drawing) + CLOSING_BYTES > drawing->most_bytes;
    return !drawing->full;
}

// ---- Values

static double whole_part(const DataType *type, uint64_t bits) {
    Type number = type_element(type->number);
    return type_is_float(number) ? round(fabs(float_value(number, bits))) : 0;
}

// From 100 to a million it has enough digits to tell whole numbers apart.
static Phrase brief(const DataType *type, uint64_t bits, int least_digits) {
    double size = whole_part(type, bits);
    int digits = size < 100 || !(size < 1e6) ? 3 : size < 1e4 ? 4 : size < 1e5 ? 5 : 6;
    Phrase text = value_number(type, bits, digits > least_digits ? digits : least_digits);
    char *exponent = strchr(text.text, 'e');
    if (type->kind != DATA_NUMBER || !exponent)
        return text;
    return phrase("%.*s%ld", (int)(exponent + 1 - text.text), text.text,
                  strtol(exponent + 1, NULL, 10));
}

// The fewest at which most of the different values in a row look different.
static int digits_for(const DataType *type, const uint64_t *bits, uint32_t lanes) {
    double largest = 1;
    FOR_EACH_LANE(lane, lanes)
        largest = fmax(largest, whole_part(type, bits[lane]));
    int most = (int)fmax(MOST_DIGITS, fmin(log10(largest) + 1, MOST_WHOLE_DIGITS));
    for (int digits = FEWEST_DIGITS; type_is_float(type->number) && digits <= most; digits++) {
        Phrase texts[LANES];
        unsigned values = 0, looks = 0;
        FOR_EACH_LANE(lane, lanes) {
            bool is_new = true, looks_new = true;
            texts[lane] = brief(type, bits[lane], digits);
            FOR_EACH_LANE(earlier, lanes & ((1U << lane) - 1)) {
                is_new &= memcmp(&bits[earlier], &bits[lane], type->size) != 0;
                looks_new &= strcmp(texts[earlier].text, texts[lane].text) != 0;
            }
            values += is_new;
            looks += looks_new;
        }
        if (2 * looks > values)
            return digits;
    }
    return FEWEST_DIGITS; // they differ only by rounding
}

static LaneRow row_of(const Drawing *drawing, const char *label, const char *tint) {
    return (LaneRow){phrase("%s", label), tint, .count = drawing->story->lane_count};
}

// ---- Entries

static void write_heading(Drawing *drawing, const Entry *entry) {
    const Entry *last = drawing->heading;
    drawing->heading = entry;
    if (last && source_same_line(last->place, entry->place) && last->depth == entry->depth)
        return;
    size_t length = 0;
    const char *line = source_line(entry->place, &length);
    size_t indent = strspn(line, " \t");
    indent = indent < length ? indent : length;
    length = length - indent < LONGEST_LINE ? length - indent : LONGEST_LINE;
    Phrase code = phrase("%.*s", (int)length, line + indent);
    Phrase where = words_line(entry->place, words_kernel_place(drawing->story->call));
    Buf *html = &drawing->table.view.html;
    lane_table_open_wide_row(&drawing->table,
                             phrase("padding:6px 0 1px %upx", 24 * entry->depth).text);
    buf_puts(html, "<span style='opacity:.6'>");
    buf_html(html, where.text);
    buf_puts(html, "</span>&ensp;<code style='" LANE_TABLE_CODE "background:none;padding:0'>");
    buf_html(html, code.text);
    buf_puts(html, "</code></td></tr>");
    buf_printf(&drawing->table.view.text, "%*s%s: %s\n", 2 * (int)entry->depth, "", where.text,
               code.text);
}

static void write_values(Drawing *drawing, const Entry *entry) {
    const char *tint = entry->kind == ENTRY_STORE ? TINT_STORE : TINT_VALUE;
    LaneRow row = row_of(drawing, entry->label.text, tint);
    int digits = digits_for(entry->type, entry->bits, entry->lanes);
    FOR_EACH_LANE(lane, entry->lanes) {
        lane_table_set(&row.cells[lane], brief(entry->type, entry->bits[lane], digits).text, tint);
        memcpy(&row.cells[lane].bits, &entry->bits[lane], entry->type->size);
    }
    lane_table_row(&drawing->table, &row);
    for (unsigned i = 0; i < entry->subscript_count; i++) {
        row = row_of(drawing, i ? "and" : "at index", "");
        row.is_quiet = true;
        FOR_EACH_LANE(lane, entry->lanes)
            lane_table_set(&row.cells[lane], phrase("%d", entry->subscripts[i][lane]).text, "");
        lane_table_row(&drawing->table, &row);
    }
}

static uint32_t lanes_that_hold(const Entry *test) {
    uint32_t lanes = 0;
    FOR_EACH_LANE(lane, test->lanes)
        lanes |= (uint32_t)test->bits[lane] << lane;
    return lanes;
}

static void write_test(Drawing *drawing, const Entry *entry) {
    LaneRow row = row_of(drawing, entry->steers_loop ? "go on?" : "true?", "");
    FOR_EACH_LANE(lane, entry->lanes)
        lane_table_set(&row.cells[lane], entry->bits[lane] ? "yes" : "no",
                       entry->bits[lane] ? TINT_YES : TINT_NO);
    lane_table_row(&drawing->table, &row);
}

static void write_marks(Drawing *drawing, const Entry *entry, const char *label, const char *mark,
                        const char *tint) {
    LaneRow row = row_of(drawing, label, tint);
    row.is_quiet = entry->kind == ENTRY_FAULT; // lanes that do not fail need not be idle
    row.tint = row.is_quiet ? "" : tint;
    FOR_EACH_LANE(lane, entry->lanes)
        lane_table_set(&row.cells[lane], mark, tint);
    lane_table_row(&drawing->table, &row);
}

static void add_arrows(Buf *svg, const Entry *entry, uint32_t lanes, double pitch,
                       const char *look) {
    buf_printf(svg, "<g fill='none' stroke-linecap='round' %s><path d='", look);
    FOR_EACH_LANE(lane, lanes)
        buf_printf(svg, "M%.0f 1L%.0f %d", (entry->sources[lane] + 1) * pitch - 9,
                   (lane + 1) * pitch - 9, ARROWS_HEIGHT - 3);
    buf_puts(svg, "'/><path stroke-width='5' d='");
    FOR_EACH_LANE(lane, lanes)
        buf_printf(svg, "M%.0f %dh0", (lane + 1) * pitch - 9, ARROWS_HEIGHT - 3);
    buf_puts(svg, "'/></g>");
}

// A line runs down from the lane that gives to the lane that takes. One stands out, to be followed.
static void write_shuffle(Drawing *drawing, const Entry *entry) {
    if (entry->type)
        write_values(drawing, entry);
    LaneRow row = row_of(drawing, "from lane", TINT_NO);
    uint32_t takers = 0;
    FOR_EACH_LANE(lane, entry->lanes) {
        bool takes = entry->sources[lane] != lane;
        takers |= (uint32_t)takes << lane;
        lane_table_set(&row.cells[lane], takes ? phrase("%u", entry->sources[lane]).text : "own",
                       TINT_NO);
    }
    Buf *html = &drawing->table.view.html;
    double pitch = drawing->table.most_cell + 1;
    buf_printf(html,
               "<tr style='background:none'><td style='padding:0'></td>"
               "<td colspan=%u style='padding:0'>",
               row.count);
    view_open_svg(html, row.count * pitch - 1, ARROWS_HEIGHT);
    add_arrows(html, entry, entry->lanes, pitch, "stroke='" SHOW_ORANGE "' opacity='.55'");
    add_arrows(html, entry, takers & -takers, pitch, "stroke='currentColor' stroke-width='1.5'");
    buf_puts(html, "</svg></td></tr>");
    drawing->pictures++;
    lane_table_row(&drawing->table, &row);
}

static Phrase label_at(const Contents *array, size_t first, size_t count) {
    const char *name = array->name.text;
    if (!array->is_array)
        return array->name;
    if (!array->width)
        return phrase("%s[%zu..%zu]", name, first, first + count - 1);
    size_t row = first / array->width, column = first % array->width;
    return count == array->width
               ? phrase("%s[%zu]", name, row)
               : phrase("%s[%zu][%zu..%zu]", name, row, column, column + count - 1);
}

// After the first, only rows that have just been written are shown.
static void write_contents(Drawing *drawing, const Contents *array) {
    size_t rows = 0, shown = 0, width = array->width ? array->width : array->count;
    for (size_t first = 0, count = 0; first < array->kept; first += count) {
        count = width - first % width < LANES ? width - first % width : LANES;
        count = count < array->kept - first ? count : array->kept - first;
        if (rows == drawing->folding.shared_rows || !has_room(drawing))
            break;
        if (first && !memchr(array->ages + first, JUST_WRITTEN, count))
            continue;
        LaneRow row = {label_at(array, first, count), "", .is_memory = true,
                       .count = (unsigned)count};
        const uint64_t *bits = array->bits + first;
        int digits = digits_for(array->type, bits, UINT32_MAX >> (LANES - count));
        for (size_t i = 0; i < count; i++) {
            Age age = array->ages[first + i];
            lane_table_set(&row.cells[i], age ? brief(array->type, bits[i], digits).text : "?",
                           age == JUST_WRITTEN ? TINT_STORE : "");
        }
        lane_table_row(&drawing->table, &row);
        rows++;
        shown += count;
    }
    if (shown == array->count)
        return;
    bool all_changes = rows < drawing->folding.shared_rows && array->kept == array->count;
    lane_table_remark(&drawing->table, "opacity:.6",
                      all_changes
                          ? phrase("The rest of %s has not been written since the last barrier.",
                                   array->name.text)
                                .text
                          : phrase("%s has %s more.", array->name.text,
                                   phrase_size(array->count - shown, "element").text)
                                .text);
}

static void write_barrier(Drawing *drawing, const Entry *entry) {
    bool opened = entry->shared.count && entry->shared.at->bits;
    if (lane_count(entry->lanes) < drawing->story->lane_count)
        write_marks(drawing, entry, "wait", "●", TINT_VALUE);
    lane_table_remark(&drawing->table, "border-top:2px solid " SHOW_PURPLE,
                      opened ? "The whole block waits here. Then its shared memory holds:"
                             : "The whole block waits here.");
    for (size_t i = 0; opened && i < entry->shared.count && has_room(drawing); i++)
        write_contents(drawing, &entry->shared.at[i]);
}

static void write_parts(Drawing *drawing, const Entry *round);

static void write_loop(Drawing *drawing, const Entry *loop) {
    Folding folding = drawing->folding;
    Phrase line = words_line(loop->place, words_kernel_place(drawing->story->call));
    Phrase total =
        loop->is_unfinished ? (Phrase){0} : phrase(" of %s", phrase_size(loop->number, NULL).text);
    size_t written = 0;
    for (size_t i = 0; i < loop->parts.count && has_room(drawing); i++) {
        const Entry *round = loop->parts.at[i];
        if (!round->went_wrong && loop->number > folding.whole && round->number > folding.ends &&
            round->number + folding.ends <= loop->number)
            continue;
        if (round->number > written + 1)
            lane_table_remark(&drawing->table, "padding:10px 0;font-style:italic",
                              phrase("⋮ %s of the loop at %s not shown",
                                     phrase_size(round->number - written - 1, "round").text,
                                     line.text)
                                  .text);
        lane_table_remark(&drawing->table,
                          "padding:8px 0 0;font-weight:bold;border-bottom:1px solid " SHOW_RULE,
                          phrase("Round %s%s of the loop at %s",
                                 phrase_size(round->number, NULL).text, total.text, line.text)
                              .text);
        drawing->heading = NULL;
        write_parts(drawing, round);
        written = round->number;
    }
}

// A loop's own test is worth a row only when the lanes disagree.
static bool is_worth_showing(const Entry *entry) {
    if (entry->kind == ENTRY_LOOP) {
        for (size_t i = 0; i < entry->parts.count; i++)
            for (size_t k = 0; k < entry->parts.at[i]->parts.count; k++)
                if (is_worth_showing(entry->parts.at[i]->parts.at[k]))
                    return true;
        return false;
    }
    return entry->kind != ENTRY_TEST || !entry->steers_loop ||
           (lanes_that_hold(entry) && lanes_that_hold(entry) != entry->lanes);
}

static void write_parts(Drawing *drawing, const Entry *round) {
    const Entry *last = NULL;
    for (size_t i = 0; i < round->parts.count && has_room(drawing); i++) {
        const Entry *entry = round->parts.at[i];
        if (!is_worth_showing(entry))
            continue;
        if (last && last->kind == ENTRY_LOOP && entry->kind != ENTRY_LOOP) {
            lane_table_remark(&drawing->table,
                              "padding:8px 0 0;font-weight:bold;border-bottom:1px solid " SHOW_RULE,
                              "After the loop");
            drawing->heading = NULL;
        }
        last = entry;
        if (entry->kind != ENTRY_LOOP)
            write_heading(drawing, entry);
        switch (entry->kind) {
        case ENTRY_LOOP: write_loop(drawing, entry); break;
        case ENTRY_TEST: write_test(drawing, entry); break;
        case ENTRY_SHUFFLE: write_shuffle(drawing, entry); break;
        case ENTRY_DEED: write_marks(drawing, entry, entry->label.text, "●", TINT_VALUE); break;
        case ENTRY_FAULT: write_marks(drawing, entry, "fails", "✗", TINT_FAULT); break;
        case ENTRY_BARRIER: write_barrier(drawing, entry); break;
        default: write_values(drawing, entry);
        }
    }
}

// ---- The whole

// The lanes' numbers, and each part of threadIdx that says something more.
static void write_lanes(Drawing *drawing) {
    const Story *story = drawing->story;
    SimDim shape = story->call->launch.block;
    const char *const labels[] = {"lane", "threadIdx.x", "threadIdx.y", "threadIdx.z"};
    const bool shown[] = {true, story->warp || shape.x<story->lane_count, shape.y> 1, shape.z > 1};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        LaneRow row = row_of(drawing, labels[i], "");
        row.is_quiet = true;
        for (unsigned lane = 0; lane < story->lane_count; lane++) {
            SimDim at = sim_coordinates(story->warp * LANES + lane, shape);
            lane_table_set(&row.cells[lane],
                           phrase("%u", (unsigned[]){lane, at.x, at.y, at.z}[i]).text,
                           story->marked >> lane & 1 ? TINT_FAULT : "");
        }
        if (shown[i])
            lane_table_row(&drawing->table, &row);
    }
}

static void draw(Drawing *drawing) {
    const Story *story = drawing->story;
    const CheckLaunch *call = story->call;
    View *view = &drawing->table.view;
    buf_truncate(&view->html, 0);
    buf_truncate(&view->text, 0);
    drawing->pictures = 0;
    drawing->heading = NULL;
    drawing->full = false;
    view_say(view, VIEW_HEADING, "`%s`, as warp %u of block %s ran it", call->name, story->warp,
             words_position(story->block, call->launch.grid).text);
    if (*story->remark.text)
        view_say(view, SHOW_BOX(SHOW_ORANGE), "%s", story->remark.text);
    buf_puts(&view->html, "<div style='" SHOW_QUIET "'>" LEGEND "Blue goes to a variable, purple "
                          "to memory, and grey lanes are idle.</div>");
    buf_puts(&view->text, LEGEND "A dot is an idle lane.\n");
    lane_table_open(&drawing->table);
    write_lanes(drawing);
    write_parts(drawing, &story->whole);
    if (story->whole.parts.count > 1)
        write_lanes(drawing);
    lane_table_close(&drawing->table);
    if (drawing->full || story->cut)
        view_say(view, SHOW_BOX(SHOW_ORANGE),
                 "The warp went on, but the story is too long to show. Name the variables that "
                 "matter after `%%%%watch`, or try a smaller size.");
}

void story_draw(View *view, const Story *story, size_t most_bytes) {
    static const Folding foldings[] = {{STORY_MOST_ROUNDS - 1, STORY_FIRST_ROUNDS, 16},
                                       {STORY_MOST_ROUNDS - 1, 1, 8},
                                       {5, 1, 4},
                                       {2, 1, 2}};
    Drawing drawing = {0};
    for (size_t i = 0; i < COUNT_OF(foldings); i++) {
        drawing = (Drawing){story, foldings[i], most_bytes, .table.view = drawing.table.view};
        draw(&drawing);
        draw(&drawing);
        if (!drawing.full && bytes_of(&drawing) <= COMFORTABLE_BYTES)
            break;
    }
    buf_puts(&view->html, buf_text(&drawing.table.view.html));
    buf_puts(&view->text, buf_text(&drawing.table.view.text));
    buf_free(&drawing.table.view.html);
    buf_free(&drawing.table.view.text);
}
