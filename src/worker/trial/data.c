#include "worker/trial/data.h"

#include "warpbook/exercise_abi.h"

#include "common/base/mem.h"
#include "common/base/table.h"
#include "device/debug/watch.h"
#include "device/runtime/buffers.h"
#include "device/runtime/host.h"
#include "worker/trial/compare.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_ELEMENTS = 1 << 22,
    HOST_MARGIN = 1 << 16,
    LISTED_NAMESAKES = 3, // of the inputs that a loop makes under one name
    LISTED_INPUTS = 12,
};

typedef struct {
    WbData data; // first, so that a WbData * is a Buffer *
    Compared compared;
    size_t bytes;
    size_t turn;         // how many were made before it under the same name
    unsigned char *host; // followed by a margin, in which a write past the end shows
    void *device;
    bool was_found; // what is wanted of it, by data_find_answers
} Buffer;

static struct {
    Arena arena;
    VEC(Buffer *) buffers;
    Table newest; // buffer of each name
    Tolerance tolerance;
    WrongPlace wrong; // as judged, or as an earlier run of this case was
} trial;

static void point_out_if_wrong(const Buffer *buffer) {
    const Compared *about = &buffer->compared;
    WrongPlace wrong = trial.wrong;
    if (!wrong.array || wrong.array > trial.buffers.count ||
        trial.buffers.at[wrong.array - 1] != buffer || wrong.element >= (size_t)buffer->data.count)
        return;
    size_t size = number_size(about->type);
    Phrase name =
        phrase("%s%s", about->name,
               about->shape.rank ? shape_position(&about->shape, wrong.element).text : "");
    watch_seek_writer(&(WrongElement){name, (uintptr_t)buffer->device, buffer->bytes,
                                      wrong.element * size, size});
}

// ---- What a case calls

void wb_check_tolerance(double relative, double absolute) {
    trial.tolerance = (Tolerance){relative, absolute};
}

WbData *wb_check_data(const char *name, WbType type, int rank, int rows, int columns,
                      bool is_output) {
    if (rows < 0 || columns < 0 || (long long)rows * columns > MAX_ELEMENTS)
        host_fail(failure_new(FAIL_USAGE_ERROR, host_caller(), "%s may have from 0 to %d elements",
                              name, MAX_ELEMENTS));
    size_t count = (size_t)rows * (size_t)columns;
    Buffer *buffer = arena_alloc(&trial.arena, sizeof *buffer);
    buffer->bytes = count * number_size(type);
    buffer->host = arena_alloc(&trial.arena, buffer->bytes + HOST_MARGIN);
    buffer->data =
        (WbData){arena_alloc(&trial.arena, buffer->bytes + 1),
                 arena_alloc(&trial.arena, (count + 1) * sizeof(double)), (int)count, columns};
    Shape shape = {rank, {(size_t)(rank == 2 ? rows : columns), (size_t)columns}};
    buffer->compared = (Compared){.name = arena_printf(&trial.arena, "%s", name),
                                  .type = type,
                                  .shape = shape,
                                  .is_output = is_output,
                                  .before = buffer->data.values,
                                  .wanted = buffer->data.wanted};
    memset(buffer->host, COMPARE_BLANK, buffer->bytes + HOST_MARGIN);
    memset(buffer->data.values, is_output ? COMPARE_BLANK : 0, buffer->bytes);
    for (size_t i = 0; i < count; i++)
        buffer->data.wanted[i] = NAN;
    void **newest = table_slot(&trial.newest, buffer->compared.name, strlen(name));
    buffer->turn = *newest ? ((const Buffer *)*newest)->turn + 1 : 0;
    *newest = buffer;
    VEC_PUSH(&trial.buffers, buffer);
    point_out_if_wrong(buffer);
    return &buffer->data;
}

int wb_check_index(const WbData *data, int index) {
    if (index < 0 || index >= data->count)
        host_fail(failure_new(FAIL_USAGE_ERROR, host_caller(),
                              "the check uses element %d of %s, which has %d", index,
                              ((const Buffer *)data)->compared.name, data->count));
    return index;
}

void *wb_check_on_host(WbData *data) {
    Buffer *buffer = (Buffer *)data;
    if (!buffer->compared.after)
        buffer->compared.after = memcpy(buffer->host, data->values, buffer->bytes);
    return buffer->host;
}

// The simulator's bytes are reached directly, so that no budget is charged for the copy, and an
// output still counts as unwritten.
void *wb_check_on_device(WbData *data) {
    Buffer *buffer = (Buffer *)data;
    const Compared *about = &buffer->compared;
    if (buffer->device)
        return buffer->device;
    buffer->device = rt_buffer_alloc(buffer->bytes + 1);
    if (!buffer->device)
        host_fail(failure_new(FAIL_CUDA_ERROR, host_caller(), "the device has no room for %s",
                              about->name));
    rt_buffer_describe(buffer->device, about->name, number_type_name(about->type),
                       number_size(about->type), buffer->bytes);
    if (buffer->bytes)
        memcpy(rt_simulated_bytes(buffer->device, buffer->bytes, !about->is_output), data->values,
               buffer->bytes);
    point_out_if_wrong(buffer);
    return buffer->device;
}

void wb_check_receive(WbData *data, const void *elements, size_t count) {
    Buffer *buffer = (Buffer *)data;
    if (count != (size_t)data->count)
        host_fail(failure_new(FAIL_CHECK_FAILED, NO_PLACE,
                              "%s has %zu elements, but should have %d", buffer->compared.name,
                              count, data->count));
    if (!count)
        return;
    const void *on_device = rt_simulated_bytes(elements, buffer->bytes, false);
    memcpy(wb_check_on_host(data), on_device ? on_device : elements, buffer->bytes);
}

// ---- Judging

static size_t namesakes(const Buffer *buffer) {
    const char *name = buffer->compared.name;
    return ((const Buffer *)table_get(&trial.newest, name, strlen(name)))->turn + 1;
}

// A loop makes its inputs and outputs again on every turn, and only those of the turn that went
// wrong are of interest. Returns how far into that turn the input is, or -1 if it is in another.
static long place_in_turn(const Buffer *input, const Buffer *wrong) {
    size_t inputs = namesakes(input), turns = namesakes(wrong);
    size_t first = wrong->turn * inputs / turns, end = (wrong->turn + 1) * inputs / turns;
    bool belongs = input->turn == first || (input->turn > first && input->turn < end);
    return belongs ? (long)(input->turn - first) : -1;
}

// An input of the wrong array's shape is shown from where the trouble starts.
static void note_inputs(Failure *failure, const Buffer *wrong, size_t first_wrong) {
    size_t listed = 0, left_out = 0;
    for (size_t i = 0; i < trial.buffers.count; i++) {
        const Compared *input = &trial.buffers.at[i]->compared;
        long place = place_in_turn(trial.buffers.at[i], wrong);
        if (input->is_output || place < 0)
            continue;
        if (place >= LISTED_NAMESAKES || listed == LISTED_INPUTS) {
            left_out++;
            continue;
        }
        bool is_far = first_wrong >= COMPARE_LISTED_INPUTS &&
                      shape_equal(&input->shape, &wrong->compared.shape);
        buf_puts(&failure->detail, listed++ ? "" : "It was given:\n");
        compare_note_input(failure, input, is_far ? first_wrong : 0);
    }
    if (left_out)
        failure_note(failure, "  and %zu more", left_out);
}

static const Compared *as_left(Buffer *buffer) {
    Compared *compared = &buffer->compared;
    if (buffer->device)
        compared->after = rt_simulated_bytes(buffer->device, buffer->bytes, false);
    compared->after = compared->after ? compared->after : compared->before;
    return compared;
}

static Failure *judge_buffer(size_t index) {
    Buffer *buffer = trial.buffers.at[index];
    for (size_t i = 0; i < HOST_MARGIN; i++)
        if (buffer->host[buffer->bytes + i] != COMPARE_BLANK)
            return failure_new(FAIL_CHECK_FAILED, NO_PLACE,
                               "something was written past the end of %s", buffer->compared.name);
    size_t first_wrong = 0;
    Failure *failure = compare_judge(as_left(buffer), trial.tolerance, &first_wrong);
    if (failure) {
        note_inputs(failure, buffer, first_wrong);
        trial.wrong = (WrongPlace){index + 1, first_wrong};
    }
    return failure;
}

Failure *data_judge(void) {
    Failure *failure = NULL;
    for (size_t i = 0; i < trial.buffers.count && !failure; i++)
        failure = judge_buffer(i);
    return failure;
}

WrongPlace data_wrong_place(void) {
    return trial.wrong;
}

void data_expect_wrong(WrongPlace place) {
    trial.wrong = place;
}

bool data_wants_nothing(void) {
    bool has_output = false;
    for (size_t i = 0; i < trial.buffers.count; i++) {
        const Buffer *buffer = trial.buffers.at[i];
        has_output |= buffer->compared.is_output;
        for (int k = 0; k < buffer->data.count; k++)
            if (!isnan(buffer->data.wanted[k]))
                return false;
    }
    return has_output;
}

// An answer that merely repeats part of an input is on the device with no work done.
static bool was_given(const Compared *answer) {
    for (size_t i = 0; i < trial.buffers.count; i++) {
        const Buffer *input = trial.buffers.at[i];
        if (compare_finds_wanted(answer, trial.tolerance, input->data.values, input->bytes))
            return true;
    }
    return false;
}

void data_find_answers(const void *bytes, size_t size) {
    for (size_t i = 0; i < trial.buffers.count; i++) {
        Buffer *buffer = trial.buffers.at[i];
        if (!buffer->was_found &&
            compare_finds_wanted(&buffer->compared, trial.tolerance, bytes, size))
            buffer->was_found = !was_given(&buffer->compared);
    }
}

size_t data_count_done(void) {
    size_t done = 0;
    for (size_t i = 0; i < trial.buffers.count; i++) {
        Buffer *buffer = trial.buffers.at[i];
        done += buffer->was_found ? (size_t)buffer->data.count
                                  : compare_count_done(as_left(buffer), trial.tolerance);
    }
    return done;
}

void data_free_device(void) {
    for (size_t i = 0; i < trial.buffers.count; i++)
        if (trial.buffers.at[i]->device)
            rt_buffer_free(trial.buffers.at[i]->device);
    trial.buffers.count = 0;
}

void data_reset(void) {
    trial.tolerance = (Tolerance){1e-4, 1e-5};
    trial.wrong = (WrongPlace){0};
    table_free(&trial.newest);
    arena_free(&trial.arena);
}
