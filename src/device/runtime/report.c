#include "device/runtime/report.h"

#include "common/base/clock.h"
#include "common/base/mem.h"
#include "common/base/text.h"
#include "common/cards/cards.h"
#include "device/clock/host_clock.h"
#include "device/runtime/calls.h"
#include "device/runtime/streams.h"
#include "device/runtime/timeline.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_ROWS = 100,
    ALWAYS_TIMED = 8,
    SHORT_LOOP = 512,
    SHORT_STRIDE = 17, // primes, so as not to keep in step with the user's loop
    LONG_STRIDE = 127,
};
static const double BRIEF_MS = 0.1; // longer work hides the cost of timing it

struct Row {
    Work work; // owns the name
    bool quiet, overflow;
    size_t count, bytes;
    json_t *fields;

    double estimated_ms, longest_ms;
    const char *limit; // of the longest

    double ms;                 // of those that are settled
    size_t unsettled, timed;   // the rest, and how many of them have a time yet
    double since;              // when the first of those was asked for
    double first_ms, later_ms; // the first is often slower, and stands for no others
};

static struct {
    VEC(Row *) rows;
    size_t newest;
    RtEffort effort;
    double began; // by the user's clock
} table;

static bool same_shape(dim3 a, dim3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

// An Array's first zeros are not the user's work.
static bool is_quiet(const Work *work) {
    return rt.quiet || (work->kind == WORK_FILL && !call_caller());
}

static bool is_row_of(const Row *row, const Work *work) {
    const Work *own = &row->work;
    return own->kind == work->kind && row->quiet == is_quiet(work) &&
           same_shape(own->grid, work->grid) && same_shape(own->block, work->block) &&
           own->shared == work->shared && own->to_device == work->to_device &&
           own->from_device == work->from_device &&
           (own->name == work->name || text_equal(own->name, work->name));
}

static Row *find_row(const Work *work) {
    for (size_t i = 0; i < table.rows.count; i++) {
        size_t at = (table.newest + i) % table.rows.count;
        if (is_row_of(table.rows.at[at], work)) {
            table.newest = at;
            return table.rows.at[at];
        }
    }
    return NULL;
}

static Row *row_for(const Work *work) {
    Row *row = find_row(work);
    Work rest = {
        .kind = work->kind, .to_device = work->to_device, .from_device = work->from_device};
    bool overflow = !row && table.rows.count >= MOST_ROWS;
    if (overflow) {
        work = &rest;
        row = find_row(work);
    }
    if (row)
        return row;
    row = mem_alloc(sizeof *row);
    *row = (Row){.work = *work, .quiet = is_quiet(work), .overflow = overflow};
    row->work.name = work->name ? mem_strdup(work->name) : NULL;
    VEC_PUSH(&table.rows, row);
    return row;
}

static double typical_ms(const Row *row) {
    return row->timed > 1 ? row->later_ms / (double)(row->timed - 1) : row->first_ms;
}

static void settle(Row *row) {
    double ms = row->first_ms + row->later_ms;
    if (row->unsettled > row->timed) // its events slow a timed launch, so a sample runs high
        ms = fmin(ms + typical_ms(row) * (double)(row->unsettled - row->timed),
                  fmax(ms, clock_ms() - row->since));
    row->ms += ms;
    row->unsettled = row->timed = 0;
    row->first_ms = row->later_ms = 0;
}

void report_time(Row *row, double ms) {
    *(row->timed++ ? &row->later_ms : &row->first_ms) += ms;
}

bool report_wants_timer(const Span *span) {
    const Row *row = span->row;
    size_t stride = row->unsettled < SHORT_LOOP ? SHORT_STRIDE : LONG_STRIDE;
    if (span->timeline >= 0)
        return true;
    if (span->work.blocks || span->work.kind == WORK_FILL)
        return false;
    return row->unsettled < ALWAYS_TIMED || row->unsettled % stride == 0 ||
           typical_ms(row) > BRIEF_MS;
}

Span report_begin(const Work *work) {
    Span span = {.work = *work, .timer = -1, .timeline = -1};
    if (streams_capturing(work->stream))
        return span;
    span.row = row_for(work);
    if (!span.row->unsettled)
        span.row->since = clock_ms();
    span.timeline = rt.quiet ? -1 : timeline_begin(work);
    rt.backend->begin_work(&span);
    return span;
}

void report_end(Span *span, bool happened) {
    Row *row = span->row;
    if (!row)
        return;
    rt.backend->end_work(span, happened);
    timeline_end(span->timeline, happened);
    row->count += happened;
    row->unsettled += happened;
    row->bytes += happened ? span->work.bytes : 0;
}

// ---- Estimates

void report_estimate(const Span *span, WorkTime time) {
    Row *row = span->row;
    row->estimated_ms += time.ms;
    if (time.ms >= row->longest_ms) {
        row->longest_ms = time.ms;
        row->limit = time.limit;
    }
    timeline_measured(span->timeline, time.start, time.end);
}

void report_migration(bool to_device, size_t bytes, double ms) {
    Row *row =
        row_for(&(Work){.kind = WORK_MIGRATION, .to_device = to_device, .from_device = !to_device});
    row->count++;
    row->bytes += bytes;
    row->estimated_ms += ms;
    row->limit = "page faults";
}

void rt_library_effort(RtEffort effort) {
    RtEffort *sum = &table.effort;
    *sum = (RtEffort){sum->flops + effort.flops,
                      sum->bytes + effort.bytes,
                      sum->steps + effort.steps,
                      sum->launches + effort.launches,
                      sum->in_double || effort.in_double,
                      sum->is_product || effort.is_product,
                      sum->is_scattered || effort.is_scattered,
                      sum->tensor_flops + effort.tensor_flops};
}

RtEffort report_take_effort(void) {
    RtEffort effort = table.effort;
    table.effort = (RtEffort){0};
    return effort;
}

// ---- The rows together

void report_add_fields(const Work *work, json_t *fields) {
    if (!fields)
        return;
    Row *row = row_for(work);
    if (row->fields)
        json_object_update_new(row->fields, fields);
    else
        row->fields = fields;
}

size_t report_count_of(const Work *work) {
    const Row *row = find_row(work);
    return row ? row->count : 0;
}

RtMeasure report_totals(void) {
    RtMeasure totals = {0};
    if (rt.backend->collect_times)
        rt.backend->collect_times();
    for (size_t i = 0; i < table.rows.count; i++) {
        Row *row = table.rows.at[i];
        settle(row);
        if (row->work.kind == WORK_KERNEL || row->work.kind == WORK_LIBRARY) {
            totals.kernel_ms += row->ms;
            totals.estimated_kernel_ms += row->estimated_ms;
            totals.launches += row->count;
        } else if (row->work.kind == WORK_COPY) {
            totals.copy_ms += row->ms;
            totals.estimated_copy_ms += row->estimated_ms;
            totals.copies += row->count;
            if (row->work.to_device != row->work.from_device)
                *(row->work.to_device ? &totals.bytes_to_device : &totals.bytes_to_host) +=
                    row->bytes;
        }
    }
    return totals;
}

// ---- As JSON

static json_t *shape_json(dim3 shape) {
    return json_pack("[III]", (json_int_t)shape.x, (json_int_t)shape.y, (json_int_t)shape.z);
}

static json_t *name_json(const Row *row) {
    return text_json(row->work.name, strlen(row->work.name));
}

static json_t *with_estimate(json_t *json, const Row *row) {
    if (host_clock_is_estimated())
        json_object_update_new(
            json, json_pack("{sf ss*}", "estimated_ms", row->estimated_ms, "limit", row->limit));
    return json;
}

static json_t *launch_json(const Row *row) {
    json_t *json = json_pack("{so sI sf}", "kernel", name_json(row), "count",
                             (json_int_t)row->count, "ms", row->ms);
    if (row->work.kind == WORK_LIBRARY)
        json_object_set_new(json, "library", json_true());
    else
        json_object_update_new(json, json_pack("{so so sI}", "grid", shape_json(row->work.grid),
                                               "block", shape_json(row->work.block), "shared",
                                               (json_int_t)row->work.shared));
    if (row->fields)
        json_object_update(json, row->fields);
    return with_estimate(json, row);
}

static json_t *copy_json(const Row *row) {
    json_t *json =
        json_pack("{ss ss sI sI sf}", "to", row->work.to_device ? "device" : "host", "from",
                  row->work.from_device ? "device" : "host", "count", (json_int_t)row->count,
                  "bytes", (json_int_t)row->bytes, "ms", row->ms);
    if (row->work.name)
        json_object_update_new(json, json_pack("{so sb}", "name", name_json(row), "automatic", 1));
    return with_estimate(json, row);
}

void report_cell_begin(void) {
    for (size_t i = 0; i < table.rows.count; i++) {
        free((char *)table.rows.at[i]->work.name);
        json_decref(table.rows.at[i]->fields);
        free(table.rows.at[i]);
    }
    table.rows.count = table.newest = 0;
    table.effort = (RtEffort){0};
    table.began = host_clock_now();
}

// NULL if there are none, or if there is no estimate, without which they would say little.
static json_t *rows_of_kind(WorkKind kind) {
    json_t *rows = NULL;
    for (size_t i = 0; host_clock_is_estimated() && i < table.rows.count; i++) {
        const Row *row = table.rows.at[i];
        if (row->work.kind != kind || row->quiet || !row->bytes)
            continue;
        rows = rows ? rows : json_array();
        json_t *json = copy_json(row);
        if (kind == WORK_FILL)
            json_object_del(json, "from");
        json_array_append_new(rows, json);
    }
    return rows;
}

json_t *report_card(void) {
    const Card *card = card_simulated();
    return json_pack("{so so sb}", "card", text_json(card->key, strlen(card->key)), "card_name",
                     text_json(card->name, strlen(card->name)), "card_measured", card->measured);
}

static void add_estimates(json_t *report) {
    json_object_update_new(report, report_card());
    json_object_update_new(report,
                           json_pack("{sf sb}", "estimated_ms", host_clock_now() - table.began,
                                     "clock_read", host_clock_readings().any));
}

json_t *report_cell_end(void) {
    json_t *launches = json_array(), *copies = json_array();
    size_t more = 0;
    if (rt.backend->collect_times)
        rt.backend->collect_times();
    for (size_t i = 0; i < table.rows.count; i++) {
        Row *row = table.rows.at[i];
        settle(row);
        bool is_shown = row->count || json_object_get(row->fields, "trace");
        if (row->quiet || !is_shown || row->work.kind >= WORK_FILL)
            continue;
        if (row->work.kind == WORK_COPY)
            json_array_append_new(copies, copy_json(row));
        else if (row->overflow)
            more += row->count;
        else
            json_array_append_new(launches, launch_json(row));
    }
    json_t *timeline = timeline_cell_end();
    json_t *fills = rows_of_kind(WORK_FILL), *migrations = rows_of_kind(WORK_MIGRATION);
    bool is_empty =
        !json_array_size(launches) && !json_array_size(copies) && !timeline && !fills &&
        !migrations &&
        !(host_clock_readings().any && table.rows.count); // as after time_ms, whose work is quiet
    json_t *report = json_pack("{ss ss so so so* so* so*}", "device", rt.backend->kind, "name",
                               rt.properties.name, "launches", launches, "copies", copies, "fills",
                               fills, "migrations", migrations, "timeline", timeline);
    if (host_clock_is_estimated())
        add_estimates(report);
    if (more)
        json_object_set_new(report, "more_launches", json_integer((json_int_t)more));
    if (is_empty)
        json_decref(report);
    return is_empty ? NULL : report;
}
