// Copies into and out of CUDA arrays, each turned into a copy of their memory.
#include "device/runtime/memory.h"
#include "device/simulated/arrays.h"
#include "device/simulated/own_calls.h"

// One end of a copy: a place in an array, or else plain memory.
typedef struct {
    bool is_array;
    cudaArray_const_t array;
    size_t x, y; // in bytes and in rows
    const void *memory;
    size_t pitch;
} Side;

#define IN_ARRAY(array, x, y) ((Side){true, array, x, y, NULL, 0})
#define IN_MEMORY(memory, pitch) ((Side){false, NULL, 0, 0, memory, pitch})

static bool fits(size_t start, size_t length, size_t whole) {
    return start <= whole && length <= whole - start;
}

static cudaError_t refuse_overrun(const SimLevel *level, const char *advice) {
    Failure *failure = call_failure("would go outside its array, which is %u × %u × %u texels",
                                    level->size[0], level->size[1], level->size[2]);
    failure_note(failure, "%s A row of this array is %zu bytes.", advice, level->pitch);
    return call_mistake(cudaErrorInvalidValue, failure);
}

static cudaError_t check_array(cudaArray_const_t array, CopyKind kind, bool is_destination,
                               cudaError_t misdirected) {
    bool on_device = is_destination ? memory_writes_device(kind) : memory_reads_device(kind);
    if (!arrays_find(array))
        return call_mistake(cudaErrorInvalidResourceHandle,
                            call_failure("was given an array that is freed, or was never made"));
    if (on_device || kind == cudaMemcpyDefault)
        return cudaSuccess;
    return call_mistake(misdirected,
                        call_failure("was given a direction that puts its array on the host"));
}

// ---- Rows

// With `wraps`, the copy is one run of bytes that may go on from row to row.
static cudaError_t locate(Side *side, const Transfer *copy, bool is_destination, bool wraps) {
    cudaError_t result = side->is_array ? check_array(side->array, copy->kind, is_destination,
                                                      cudaErrorInvalidMemcpyDirection)
                                        : cudaSuccess;
    if (result || !side->is_array)
        return result;
    const SimLevel *level = &side->array->level;
    size_t start = side->y * level->pitch + side->x;
    if (!fits(side->x, wraps ? 0 : copy->width, level->pitch) ||
        !fits(side->y, copy->rows, level->size[1]) ||
        !fits(start, copy->width, level->pitch * level->size[1]))
        return refuse_overrun(level, "Widths and offsets count bytes, and heights count rows.");
    side->memory = side->array->memory + start;
    side->pitch = wraps ? copy->width : level->pitch;
    return cudaSuccess;
}

static cudaError_t copy_between(Side to, Side from, Transfer copy, bool wraps,
                                const cudaStream_t *stream) {
    cudaError_t result = locate(&to, &copy, true, wraps);
    result = result ? result : locate(&from, &copy, false, wraps);
    if (result)
        return result;
    return memory_user_copy((Transfer){(void *)to.memory, from.memory, copy.width, copy.rows,
                                       to.pitch, from.pitch, copy.kind, 0, stream ? *stream : NULL,
                                       stream != NULL});
}

#define ROWS(to, from, stream)                                                                     \
    copy_between(to, from, (Transfer){.width = width, .rows = height, .kind = kind}, false, stream)
#define RUN(to, from, stream)                                                                      \
    copy_between(to, from, (Transfer){.width = size, .rows = 1, .kind = kind}, true, stream)

// clang-format off
OWN_CALL_IS(cudaMemcpy2DToArray,
            (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
             size_t height, CopyKind kind),
            ROWS(IN_ARRAY(to, x, y), IN_MEMORY(from, pitch), NULL))
OWN_CALL_IS(cudaMemcpy2DToArrayAsync,
            (cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
             size_t height, CopyKind kind, cudaStream_t stream),
            ROWS(IN_ARRAY(to, x, y), IN_MEMORY(from, pitch), &stream))
OWN_CALL_IS(cudaMemcpy2DFromArray,
            (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
             size_t height, CopyKind kind),
            ROWS(IN_MEMORY(to, pitch), IN_ARRAY(from, x, y), NULL))
OWN_CALL_IS(cudaMemcpy2DFromArrayAsync,
            (void *to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
             size_t height, CopyKind kind, cudaStream_t stream),
            ROWS(IN_MEMORY(to, pitch), IN_ARRAY(from, x, y), &stream))
OWN_CALL_IS(cudaMemcpy2DArrayToArray,
            (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t x, size_t y,
             size_t width, size_t height, CopyKind kind),
            ROWS(IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, x, y), NULL))

OWN_CALL_IS(cudaMemcpyToArray,
            (cudaArray_t to, size_t x, size_t y, const void *from, size_t size, CopyKind kind),
            RUN(IN_ARRAY(to, x, y), IN_MEMORY(from, size), NULL))
OWN_CALL_IS(cudaMemcpyToArrayAsync,
            (cudaArray_t to, size_t x, size_t y, const void *from, size_t size, CopyKind kind,
             cudaStream_t stream),
            RUN(IN_ARRAY(to, x, y), IN_MEMORY(from, size), &stream))
OWN_CALL_IS(cudaMemcpyFromArray,
            (void *to, cudaArray_const_t from, size_t x, size_t y, size_t size, CopyKind kind),
            RUN(IN_MEMORY(to, size), IN_ARRAY(from, x, y), NULL))
OWN_CALL_IS(cudaMemcpyFromArrayAsync,
            (void *to, cudaArray_const_t from, size_t x, size_t y, size_t size, CopyKind kind,
             cudaStream_t stream),
            RUN(IN_MEMORY(to, size), IN_ARRAY(from, x, y), &stream))
OWN_CALL_IS(cudaMemcpyArrayToArray,
            (cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from, size_t x, size_t y,
             size_t size, CopyKind kind),
            RUN(IN_ARRAY(to, to_x, to_y), IN_ARRAY(from, x, y), NULL))
// clang-format on

// ---- Boxes, whose extent counts texels if either end is an array

// `texel` is the size of the other end's texels, or 0, and becomes that of this end's.
static cudaError_t flatten(cudaArray_t *array, struct cudaPitchedPtr *memory, struct cudaPos *at,
                           struct cudaExtent extent, size_t *texel) {
    const SimLevel *level = &(*array)->level;
    size_t own = level->pitch / level->size[0];
    if (memory->ptr || (*texel && *texel != own))
        return cudaErrorInvalidValue;
    if (!fits(at->x, extent.width, level->size[0]) || !fits(at->y, extent.height, level->size[1]) ||
        !fits(at->z, extent.depth, level->size[2]))
        return refuse_overrun(level, "With an array, the extent counts texels and not bytes.");
    *memory =
        (struct cudaPitchedPtr){(*array)->memory, level->pitch, level->size[0], level->size[1]};
    *array = NULL;
    *texel = own;
    at->x *= own;
    return cudaSuccess;
}

// A single row needs no pitch.
static cudaError_t check_pitch(struct cudaPitchedPtr *memory, struct cudaExtent extent) {
    if (!memory->pitch && extent.height <= 1 && extent.depth <= 1)
        memory->pitch = extent.width;
    if (extent.width <= memory->pitch)
        return cudaSuccess;
    return call_mistake(
        cudaErrorInvalidValue,
        call_failure("was given a pitch of less than the %zu bytes in a row", extent.width));
}

// Unlike a copy of rows, this ignores a direction that puts the destination's array on the host.
cudaError_t arrays_flatten_copy(struct cudaMemcpy3DParms *box) {
    if (!box->dstArray && !box->srcArray)
        return cudaSuccess;
    if (box->dstArray && (unsigned)box->kind < cudaMemcpyDefault)
        box->kind =
            memory_reads_device(box->kind) ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice;
    size_t texel = 0;
    cudaError_t result = cudaSuccess;
    if (box->dstArray &&
        !(result = check_array(box->dstArray, box->kind, true, cudaErrorInvalidMemcpyDirection)))
        result = flatten(&box->dstArray, &box->dstPtr, &box->dstPos, box->extent, &texel);
    if (!result && box->srcArray &&
        !(result = check_array(box->srcArray, box->kind, false, cudaErrorInvalidValue)))
        result = flatten(&box->srcArray, &box->srcPtr, &box->srcPos, box->extent, &texel);
    box->extent.width *= texel;
    result = result ? result : check_pitch(&box->dstPtr, box->extent);
    return result ? result : check_pitch(&box->srcPtr, box->extent);
}
