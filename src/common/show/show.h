// What cells show: display bundles, the look that they share, and how figures are written.
//
// Every bundle has plain text beside its HTML. The HTML reads well in light and dark themes
// because it never sets the text's colour: it tints with translucent colours and draws with
// currentColor. Its styles are inline, since some viewers strip <style>. A notebook that is not
// trusted also loses any value with var(), and inline SVG, which untrusted.h makes up for.
#pragma once

#include "common/base/buf.h"

#include <jansson.h>
#include <stdbool.h>

// ---- The shared look: values for style="..." and for SVG's fill and stroke

#define SHOW_MONO                                                                                  \
    "font-family:monospace;font-family:var(--jp-code-font-family,monospace);font-size:13px;"
#define SHOW_QUIET "opacity:.72;font-size:12px;"
#define SHOW_PRE                                                                                   \
    SHOW_MONO                                                                                      \
    "margin:0;padding:0;background:none;color:inherit;white-space:pre-wrap;word-break:normal;"
#define SHOW_TABLE "border-collapse:collapse;margin:2px 0;color:inherit;table-layout:auto;"
#define SHOW_ROW "background:none;"
#define SHOW_CELL "text-align:left;vertical-align:top;padding:2px 16px 2px 0;max-width:none;"
#define SHOW_BOX(colour) "border-left:3px solid " colour ";padding:2px 10px;margin:2px 0;"

#define SHOW_BLUE "#3b8ede"
#define SHOW_ORANGE "#e8871e"
#define SHOW_GREEN "#35a566"
#define SHOW_RED "#e5534b"
#define SHOW_PURPLE "#a371e0"
#define SHOW_RULE "rgba(128,128,128,.35)"
#define SHOW_TINT "rgba(128,128,128,.12)"

// Appends escaped text in a <pre>, where MathJax leaves dollar signs alone. `style` adds to
// SHOW_PRE.
void show_pre(Buf *html, const char *text, const char *style);

// ---- Figures, appended to `out`

void show_count(Buf *out, long long count);            // 1,048,576
void show_bytes(Buf *out, double bytes);               // 400 B, 1.56 KiB, 256 MiB
void show_time(Buf *out, double ms);                   // 850 ns, 20.4 µs, 1.25 ms, 3.1 s
void show_number(Buf *out, double number, int digits); // significant digits; nan, inf

// ---- Bundles (see common/base/frontend.h). Each function returns a new one.

// Takes the contents of both buffers, leaving them empty. `html` may be NULL.
json_t *show_bundle(Buf *text, Buf *html);

// Lets DISPLAY_UPDATE replace the bundle later. Returns it.
json_t *show_with_id(json_t *bundle, const char *display_id);

json_t *show_notice(const char *text); // something done for the user, or worth knowing

// A Failure's. Its metadata has "warpbook_error_picture", so that a terminal can leave it out.
json_t *show_error_picture(const char *picture);
json_t *show_warning(const char *text); // a compiler's words, in monospace

// The quiet line under a cell, with `report` as its metadata.warpbook. NULL if it has nothing
// to say.
json_t *show_report(const json_t *report);
void show_card(Buf *out, const json_t *report); // "estimated for the NVIDIA H200"

// What %device shows, from rt_device_info. It also lists the pool if `info` has arrays_pool()
// under "pool".
json_t *show_device(const json_t *info);

// `columns` ends with NULL; `rows` is a borrowed array of arrays of strings. The first column is
// set as code. `title` may be NULL, and so may `columns`, for a table with no heading.
json_t *show_table(const char *title, const char *const *columns, const json_t *rows);
