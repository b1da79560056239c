// Copies and fills: doing them, and putting them in the report.
#include "device/runtime/graphs.h"
#include "device/runtime/host.h"
#include "device/runtime/memory.h"
#include "device/runtime/refusals.h"
#include "device/runtime/report.h"
#include "device/runtime/streams.h"
#include "device/runtime/suspicions.h"

cudaError_t memory_copy(const Transfer *copy, const char *automatic) {
    Allocation *to = allocations_find(copy->to);
    bool to_device = memory_is_on_device(to, memory_writes_device(copy->kind));
    bool from_device =
        memory_is_on_device(allocations_find(copy->from), memory_reads_device(copy->kind));
    Work work = {.kind = WORK_COPY,
                 .name = automatic,
                 .to_device = to_device,
                 .from_device = from_device,
                 .bytes = copy->width * copy->rows,
                 .stream = copy->stream,
                 .blocks = !copy->async && !(to_device && from_device)};
    cudaError_t result = work.blocks ? rt.backend->wait(copy->stream) : cudaSuccess;
    if (result)
        return result;
    Span span = report_begin(&work);
    result = rt.backend->copy(copy);
    report_end(&span, !result && work.bytes);
    if (!result && to)
        allocations_note_write(to, copy);
    return result;
}

cudaError_t memory_fill(const Transfer *fill) {
    Work work = {.kind = WORK_FILL,
                 .to_device = true,
                 .bytes = fill->width * fill->rows,
                 .stream = fill->stream};
    Span span = report_begin(&work);
    cudaError_t result = rt.backend->fill(fill);
    report_end(&span, !result && work.bytes);
    Allocation *to = allocations_find(fill->to);
    if (!result && to)
        allocations_note_write(to, fill);
    return result;
}

// ---- The user's transfers

static size_t add_use(RtUse *uses, size_t count, End end) {
    const Allocation *allocation = allocations_find(end.pointer);
    if (allocation && allocation->own)
        uses[count++] =
            (RtUse){.device = rt_pointer(allocation->address), .may_write = end.is_destination};
    return count;
}

// `room` is what the compiler saw there, or SIZE_MAX.
static End end_of(const Transfer *transfer, bool is_destination, size_t room) {
    const void *pointer = is_destination ? transfer->to : transfer->from;
    size_t known = SIZE_MAX;
    if (pointer && !host_extent(pointer, is_destination, &known))
        memory_host_array(pointer, &known);
    return (End){
        pointer,
        transfer_reach(transfer, is_destination ? transfer->to_pitch : transfer->from_pitch),
        known < room ? known : room, is_destination};
}

static cudaError_t user_transfer(const Transfer *transfer, bool is_fill, size_t to_room,
                                 size_t from_room) {
    End to = end_of(transfer, true, to_room), from = end_of(transfer, false, from_room);
    if (refusals_check_sizes(transfer, to, from))
        return cudaErrorInvalidValue;
    RtUse uses[2];
    size_t count = add_use(uses, add_use(uses, 0, to), from);
    if (streams_capturing(transfer->stream))
        graphs_note_uses(uses, count);
    if (rt.hooks.before_copy)
        rt.hooks.before_copy(uses, count);
    cudaError_t result = is_fill ? memory_fill(transfer) : memory_copy(transfer, NULL);
    if (rt.hooks.after_copy)
        rt.hooks.after_copy(uses, count);
    if (!result)
        suspicions_note_transfer(transfer, to, from);
    return result == cudaErrorInvalidValue ? refusals_explain(transfer, to, from, is_fill) : result;
}

cudaError_t memory_user_copy_within(Transfer copy, size_t to_room, size_t from_room) {
    if ((unsigned)copy.kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (copy.rows == 1) { // which needs no pitch
        copy.to_pitch = copy.to_pitch ? copy.to_pitch : copy.width;
        copy.from_pitch = copy.from_pitch ? copy.from_pitch : copy.width;
    }
    if (copy.width > copy.to_pitch || copy.width > copy.from_pitch)
        return copy.rows == 1 ? cudaErrorInvalidValue : cudaErrorInvalidPitchValue;
    if (memory_writes_device(copy.kind))
        copy.to = memory_behind_mirror(copy.to);
    if (memory_reads_device(copy.kind))
        copy.from = memory_behind_mirror(copy.from);
    return user_transfer(&copy, false, to_room, from_room);
}

cudaError_t memory_user_copy(Transfer copy) {
    return memory_user_copy_within(copy, SIZE_MAX, SIZE_MAX);
}

cudaError_t memory_user_fill(Transfer fill) {
    if (fill.rows > 1 && fill.width > fill.to_pitch)
        return cudaErrorInvalidValue;
    fill.to = memory_behind_mirror(fill.to);
    return user_transfer(&fill, true, SIZE_MAX, SIZE_MAX);
}
