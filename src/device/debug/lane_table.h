// A table with a column for each lane, in HTML and in plain text, that fits a notebook's page.
// Write it twice: the first time measures the columns.
#pragma once

#include "common/show/view.h"
#include "device/sim/program.h"

#define LANE_TABLE_CODE "font-family:monospace;font-size:12px;"

typedef struct {
    char text[24];
    const char *tint; // NULL for an idle lane, and "" for none
    uint64_t bits;    // of a value that the text rounds
} LaneCell;

typedef struct {
    Phrase label;
    const char *tint; // of its label and of most cells; "" for none
    bool is_quiet, is_memory;
    unsigned count;
    LaneCell cells[LANES];
} LaneRow;

typedef struct {
    View view;
    int label_width, cell_width;  // in characters, as measured
    double widest;                // of the values, in pixels
    unsigned columns;             // that any row has
    double least_cell, most_cell; // in pixels, as chosen from those
} LaneTable;

void lane_table_set(LaneCell *cell, const char *text, const char *tint);

void lane_table_open(LaneTable *table);
void lane_table_row(LaneTable *table, const LaneRow *row);
void lane_table_remark(LaneTable *table, const char *style, const char *words); // across all lanes
void lane_table_open_wide_row(LaneTable *table, const char *style); // the caller fills and ends it
void lane_table_close(LaneTable *table);
