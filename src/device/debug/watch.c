// Chooses the launches, the warp and the variables that %%watch shows.
//
// Which warp goes wrong is known only afterwards, so that launch is then run again to follow it.
#include "device/debug/watch.h"

#include "common/base/text.h"
#include "device/check/words.h"
#include "device/debug/narrator.h"

#include <stdlib.h>

enum {
    MOST_KERNELS = 4, // in a cell
    CELL_BYTES = 170 * 1000,
    LEAST_BYTES = 20 * 1000,
    MOST_SEARCHES = 16,      // of a cell's launches, for the writer of a wrong element
    COPIED_BYTES = 1 << 30,  // in a cell
    SMALL_THREADS = 1 << 16, // a GPU's launch of no more is searched whole for a mistake
};

typedef struct {
    const json_t *request; // the option "watch"
    json_t *met;           // the full name of each kernel that has been launched, and how often
    json_t *drawn;         // the bytes of each story, by its row in the report
    size_t bytes;          // of them all
    json_t *seen; // the names of the kernels launched and of the variables written, as keys
    bool filters; // some of the names given are not those of kernels
    bool left_out;

    bool seeks_mistakes; // since no warp was asked for
    size_t searches, allowance;
    enum { FOUND_NOTHING, FOUND_NAN, FOUND_ERROR } found; // the gravest so far
    WrongElement wrong;                                   // its size is 0 if there is none
    uint64_t nearest;                                     // to that, of all the writes so far
} CellState;

static CellState cell;

// ---- Names

static bool is_asked_for(const char *name) {
    const json_t *names = json_object_get(cell.request, "names");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (text_equal(json_string_value(json_array_get(names, i)), name))
            return true;
    return false;
}

static void note_seen(const char *name) {
    if (!json_object_get(cell.seen, name))
        json_object_set_new(cell.seen, name, json_true());
}

static bool wants(const char *variable) {
    note_seen(variable);
    return !cell.filters || is_asked_for(variable);
}

// Any name that the user gave, other than a kernel's, is a variable's.
static size_t count_kernels_asked_for(const SimProgram *program) {
    size_t count = 0;
    const json_t *names = json_object_get(cell.request, "names");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        Phrase mangled = phrase("%zu%s", strlen(name), name);
        bool found = false;
        for (size_t k = 0; k < program->kernels.count && !found; k++) {
            const char *entry = program->kernels.at[k]->info.name;
            const char *at = strstr(entry, mangled.text);
            found = text_equal(entry, name) || at != NULL;
        }
        count += found;
    }
    return count;
}

static Phrase plain_name(const char *kernel) {
    Phrase name = phrase("%.*s", (int)strcspn(kernel, "<"), kernel);
    const char *colon = strrchr(name.text, ':');
    return colon ? phrase("%s", colon + 1) : name;
}

// ---- One story

// NULL if the kernel was built without its variables' names.
static Narrator *narrator_create(const CheckLaunch *call, uint64_t block, unsigned warp) {
    Symbols *symbols = symbols_read(call);
    if (!symbols)
        return NULL;
    uint64_t threads = sim_volume(call->launch.block) - (uint64_t)warp * LANES;
    Narrator *narrator = mem_alloc(sizeof *narrator);
    narrator->story = (Story){.call = call,
                              .block = sim_coordinates(block, call->launch.grid),
                              .warp = warp,
                              .lane_count = threads < LANES ? (unsigned)threads : LANES};
    narrator->follower = (Follower){.call = call, .symbols = symbols};
    narrator->block = block;
    narrator->wants = wants;
    return narrator;
}

static void narrator_end(Narrator *narrator, bool has_failed) {
    for (size_t i = 0; i < narrator->loops.count; i++)
        narrator->loops.at[i].entry->is_unfinished = narrator->story.cut || has_failed;
    while (narrator->loops.count)
        rounds_close_loop(narrator);
}

static void narrator_destroy(Narrator *narrator) {
    if (!narrator)
        return;
    rounds_free_parts(narrator, &narrator->story.whole);
    free(narrator->loops.at);
    follow_free(&narrator->follower);
    symbols_free(narrator->follower.symbols);
    site_map_free(&narrator->memos);
    arena_free(&narrator->arena);
    free(narrator);
}

static Narrator *follow_the_warp_asked_for(const CheckLaunch *call) {
    const SimLaunch *launch = &call->launch;
    uint64_t at[3], warps = (sim_volume(launch->block) + LANES - 1) / LANES;
    uint64_t warp = (uint64_t)json_integer_value(json_object_get(cell.request, "warp"));
    for (size_t i = 0; i < COUNT_OF(at); i++)
        at[i] =
            (uint64_t)json_integer_value(json_array_get(json_object_get(cell.request, "block"), i));
    bool has_block = at[0] < launch->grid.x && at[1] < launch->grid.y && at[2] < launch->grid.z;
    SimDim block = {(unsigned)at[0], (unsigned)at[1], (unsigned)at[2]};
    Narrator *narrator = narrator_create(call, has_block ? sim_index(block, launch->grid) : 0,
                                         warp < warps ? (unsigned)warp : 0);
    if (narrator && (!has_block || warp >= warps))
        narrator->story.remark = phrase(
            "This launch has no such warp, so another is shown. It has %s of %s.",
            phrase_size(sim_volume(launch->grid), "block").text, phrase_size(warps, "warp").text);
    return narrator;
}

// A story takes the place of any that is in its launch's row of the report.
static void draw(const Story *story, CheckOutcome *outcome) {
    const SimLaunch *launch = &story->call->launch;
    SimDim grid = launch->grid, block = launch->block;
    Phrase row = phrase("%u %u %u %u %u %u %zu %s", grid.x, grid.y, grid.z, block.x, block.y,
                        block.z, launch->dynamic_shared_bytes, story->call->name);
    cell.bytes -= (size_t)json_integer_value(json_object_get(cell.drawn, row.text));
    if (cell.bytes > CELL_BYTES)
        return;
    View view = {0};
    story_draw(&view, story,
               cell.bytes + LEAST_BYTES < CELL_BYTES ? CELL_BYTES - cell.bytes : LEAST_BYTES);
    size_t bytes = view.html.length + view.text.length;
    cell.bytes += bytes;
    json_object_set_new_nocheck(cell.drawn, row.text, json_integer((json_int_t)bytes));
    if (!outcome->row)
        outcome->row = json_object();
    json_object_set_new(outcome->row, "trace",
                        json_pack("{so so}", "html", text_json(view.html.data, view.html.length),
                                  "text", text_json(view.text.data, view.text.length)));
    buf_free(&view.html);
    buf_free(&view.text);
}

// ---- One launch

typedef struct {
    const CheckLaunch *call;
    json_int_t number;  // among its kernel's launches, from 1
    Narrator *narrator; // or NULL
    Rerun *rerun;       // or NULL
} Watch;

// Takes that warp's story in place of the one that there is, unless the second run goes otherwise.
// Threads that compete, as for an atomic counter, may come in another order.
static bool rerun_for(Watch *watch, uint64_t block, unsigned warp, bool has_faulted) {
    Narrator *other = watch->rerun ? narrator_create(watch->call, block, warp) : NULL;
    if (!other)
        return false;
    SimObserver events = narrator_events(other);
    SimFault *fault = rerun_observe(watch->rerun, &events, block, block);
    narrator_end(other, fault != NULL);
    Culprit now = check_culprit(watch->call, fault);
    bool agrees = has_faulted ? now.is_known && now.block == block : !fault;
    sim_fault_free(fault);
    narrator_destroy(agrees ? watch->narrator : other);
    watch->narrator = agrees ? other : watch->narrator;
    return agrees;
}

// Makes the story that of the thread's warp, or else says where to look.
static void follow(Watch *watch, Culprit who, const char *reason, bool has_faulted) {
    const CheckLaunch *call = watch->call;
    unsigned warp = who.thread / LANES, lane = who.thread % LANES;
    SimDim block = sim_coordinates(who.block, call->launch.grid);
    Phrase thread = words_thread(call, sim_coordinates(who.thread, call->launch.block), block);
    bool has_it = (watch->narrator && watch->narrator->block == who.block &&
                   watch->narrator->story.warp == warp) ||
                  rerun_for(watch, who.block, warp, has_faulted);
    if (!watch->narrator)
        return;
    Story *story = &watch->narrator->story;
    Phrase launch = watch->number > 1
                        ? phrase(" This is the kernel's launch number %lld.", watch->number)
                        : (Phrase){0};
    story->marked = (uint32_t)has_it << lane;
    story->remark = has_it ? phrase("This warp is shown because lane %u is %s, %s.%s", lane,
                                    thread.text, reason, launch.text)
                           : phrase("To see %s, %s, use `%%%%watch --block %u,%u,%u --warp %u`.",
                                    thread.text, reason, block.x, block.y, block.z, warp);
}

static void follow_the_writer(Watch *watch) {
    Writer writer = writer_find(watch->rerun, watch->call, &cell.wrong);
    if (!writer.thread.is_known || writer.distance > cell.nearest)
        return;
    cell.nearest = writer.distance;
    Phrase reason =
        phrase("which %s %s, the first wrong element",
               writer.distance ? "came nearest to writing" : "wrote", cell.wrong.name.text);
    follow(watch, writer.thread, reason.text, false);
}

// A fault ends the cell, and so is its error whatever came before.
static void follow_the_mistake(Watch *watch, const CheckOutcome *outcome) {
    if (outcome->culprit.is_known && (outcome->fatal || cell.found < FOUND_ERROR)) {
        cell.found = FOUND_ERROR;
        follow(watch, outcome->culprit, "which the error names", outcome->fatal != NULL);
    } else if (outcome->nan_maker.is_known && cell.found < FOUND_NAN) {
        cell.found = FOUND_NAN;
        follow(watch, outcome->nan_maker, "which made the first NaN", false);
    } else if (!cell.found && watch->rerun && cell.wrong.size && !outcome->fatal &&
               cell.searches++ < MOST_SEARCHES) {
        follow_the_writer(watch);
    }
}

// The story is worth most when the launch has failed, so it is reported even then.
static void finish(void *self, CheckOutcome *outcome) {
    Watch *watch = self;
    if (watch->narrator)
        narrator_end(watch->narrator, outcome->fatal != NULL);
    if (cell.seeks_mistakes)
        follow_the_mistake(watch, outcome);
    if (watch->narrator)
        draw(&watch->narrator->story, outcome);
    narrator_destroy(watch->narrator);
    rerun_free(watch->rerun);
    free(watch);
}

static uint64_t next_block(void *self, uint64_t from) {
    const Narrator *narrator = ((const Watch *)self)->narrator;
    return narrator && from <= narrator->block ? narrator->block : SIM_NO_BLOCK;
}

static bool enough(void *self) {
    const Narrator *narrator = ((const Watch *)self)->narrator;
    return !narrator || narrator->story.cut;
}

bool watch_wanted(const char *kernel) {
    return cell.request && !cell.left_out && !json_object_get(cell.met, kernel);
}

void watch_seek_writer(const WrongElement *wrong) {
    cell.wrong = *wrong;
}

static bool is_chosen(const CheckLaunch *call) {
    if (!words_kernel_place(call).source)
        return false;
    size_t kernels = count_kernels_asked_for(call->launch.module->program);
    note_seen(plain_name(call->name).text);
    if (kernels && !is_asked_for(plain_name(call->name).text))
        return false;
    cell.filters = json_array_size(json_object_get(cell.request, "names")) > kernels;
    return true;
}

// A GPU's launch that was copied for us need not be run through, unless to find a mistake.
static bool start(const CheckLaunch *call, Observer *observer) {
    if (call->bounds_only || !cell.request)
        return false;
    bool is_first = watch_wanted(call->name), chosen = is_chosen(call);
    Watch *watch = mem_alloc(sizeof *watch);
    watch->call = call;
    watch->number = json_integer_value(json_object_get(cell.met, call->name)) + 1;
    json_object_set_new(cell.met, call->name, json_integer(watch->number));
    if (is_first && chosen) {
        cell.left_out =
            json_object_size(cell.drawn) >= MOST_KERNELS || cell.bytes + LEAST_BYTES > CELL_BYTES;
        watch->narrator = cell.left_out ? NULL : follow_the_warp_asked_for(call);
    }
    if (chosen && cell.seeks_mistakes && !call->repeats)
        watch->rerun = rerun_prepare(call, &cell.allowance);
    *observer = (Observer){.self = watch, .finish = finish};
    if (watch->narrator || (is_first && call->rehearsal)) {
        bool is_searched =
            call->rehearsal && chosen && cell.seeks_mistakes &&
            sim_volume(call->launch.grid) <= SMALL_THREADS / sim_volume(call->launch.block);
        observer->events = watch->narrator ? narrator_events(watch->narrator) : (SimObserver){0};
        observer->next_block = next_block;
        observer->enough = enough;
        observer->is_shown = !is_searched;
    }
    return true;
}

// ---- A cell

static void cell_begin(const json_t *options) {
    json_decref(cell.seen);
    json_decref(cell.met);
    json_decref(cell.drawn);
    const json_t *request = json_object_get(options, "watch");
    cell = (CellState){.request = request, .allowance = COPIED_BYTES, .nearest = UINT64_MAX};
    if (!request)
        return;
    cell.seen = json_object();
    cell.met = json_object();
    cell.drawn = json_object();
    cell.seeks_mistakes = !json_object_get(request, "block") && !json_object_get(request, "warp");
}

static char *cell_end(void) {
    Buf notice = {0};
    const json_t *names = json_object_get(cell.request, "names"), *unused = NULL;
    const char *name = NULL;
    for (size_t i = 0; i < json_array_size(names) && cell.bytes && !notice.length; i++) {
        if (json_object_get(cell.seen, name = json_string_value(json_array_get(names, i))))
            continue;
        buf_printf(&notice, "The warp gave no value to anything called %s. It has", name);
        json_object_foreach(cell.seen, name, unused) buf_printf(&notice, " %s,", name);
        notice.data[notice.length - 1] = '.';
    }
    if (cell.left_out)
        buf_printf(&notice,
                   "%sThere was no room for every kernel. To see another, name it after "
                   "%%%%watch.",
                   notice.length ? " " : "");
    cell_begin(NULL);
    return notice.length ? buf_take(&notice) : NULL;
}

const ObserverKind watch_kind = {cell_begin, start, cell_end};
