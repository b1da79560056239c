// Chooses the explanation of a fault, and words those that are not about an address.
#include "device/check/explain.h"

#include "common/base/text.h"

#include "device/check/allocation.h"
#include "device/check/subscript.h"

void explain_others(Failure *failure, uint64_t thread_count, bool at_least) {
    if (thread_count > 1)
        failure_note(failure, "%s%s did likewise.", at_least ? "At least " : "",
                     phrase_count((long long)thread_count - 1, "other thread").text);
}

// The line of host code that allocated the region, or that freed it.
static Place origin_of(const CheckLaunch *call, const SimRegion *region) {
    const RegionRecord *allocation = region->user;
    if (!allocation)
        return NO_PLACE;
    const void *caller = region->freed ? allocation->freed_by : allocation->allocated_by;
    return caller && call->place_of ? call->place_of(caller) : NO_PLACE;
}

void explain_origin(Failure *failure, const CheckLaunch *call, const SimRegion *region) {
    Place place = origin_of(call, region);
    if (!place.source)
        return;
    place.column = 0;
    failure_note(failure, "It was %s at %s:", region->freed ? "freed" : "allocated",
                 words_line(place, NO_PLACE).text);
    failure_quote(&failure->detail, place);
}

bool explain_is_pitched(const CheckLaunch *call, const SimRegion *region) {
    Place place = origin_of(call, region);
    return words_line_has(place, "cudaMallocPitch") || words_line_has(place, "cudaMalloc3D");
}

bool explain_is_cuda_array(const CheckLaunch *call, const SimRegion *region) {
    Place place = origin_of(call, region);
    return words_line_has(place, "cudaMallocArray") || words_line_has(place, "cudaMalloc3DArray");
}

void explain_pitch(Failure *failure, const NamedArray *array, const char *pitch) {
    const char *type = *array->type.text ? array->type.text : "float";
    failure_note(
        failure,
        "Fix: copy with cudaMemcpy2D, and in the kernel step from row to row in bytes:" CODE
        "%s *row = (%s *)((char *)%s + y * %s);",
        type, type, array->named ? array->name.text : "array", pitch);
}

bool explain_slip(Failure *failure, const CheckLaunch *call, Place place, const char *array) {
    Subscript index = subscript_at(words_kernel_place(call), place, array);
    if (index.has_comma) {
        failure_note(failure,
                     "Why: in C, %s[%s] is not a row and a column. A comma throws away what stands "
                     "before it, so only the last number is the index.",
                     array, index.text.text);
        failure_note(failure,
                     "Fix: work out one index from the two:" CODE "%s[row * width + column]",
                     array);
    } else if (index.empty_if_line) {
        Place guard = {place.source, index.empty_if_line, 0};
        failure_note(failure,
                     "Why: the ; straight after the if (...) on %s ends that if, so it guards "
                     "nothing, and every thread runs what follows.",
                     words_line(guard, place).text);
        failure_note(failure, "Fix: take that ; out.");
    }
    return index.has_comma || index.empty_if_line;
}

// The line of the user's that called the function which holds the instruction.
static Place calling_place(const CheckLaunch *call, const SimStack *stack, Place inner) {
    Place outermost = inner;
    for (; stack; stack = stack->caller) {
        for (const SimLocation *at = stack->site->location; at; at = at->inlined_at) {
            const Source *source = source_find(call->sources, at->file);
            if (source && at->line > 0)
                outermost = (Place){source, at->line, 0};
        }
    }
    return outermost;
}

static void note_caller(Failure *failure, const CheckLaunch *call, const SimStack *stack) {
    Place inner = words_fault_place(call, stack), outer = calling_place(call, stack, inner);
    if (source_same_line(inner, outer))
        return;
    failure_note(failure, "The kernel came there from %s:", words_line(outer, inner).text);
    failure_quote(&failure->detail, outer);
}

static Failure *explain_barrier(const CheckLaunch *call, const SimFault *fault) {
    Place here = words_fault_place(call, fault->stack),
          there = words_fault_place(call, fault->other);
    Failure *failure =
        failure_new(FAIL_BARRIER_DIVERGENCE, here,
                    "in block %s, %s waited at this barrier while %s waited at a different one",
                    words_position(fault->block, call->launch.grid).text,
                    phrase_count((long long)fault->thread_count, "thread").text,
                    phrase_number(fault->other_count).text);
    if (source_same_line(here, there))
        there = calling_place(call, fault->other, there);
    failure_note(failure, "Thread %s is one of those here. Thread %s is one of those at %s:",
                 words_position(fault->thread, call->launch.block).text,
                 words_position(fault->other_thread, call->launch.block).text,
                 words_line(there, here).text);
    failure_quote(&failure->detail, there);
    failure_note(
        failure,
        "Why: __syncthreads() is a meeting point, and all the threads of a block must come to the "
        "same one. An if or a loop whose condition differs from thread to thread has sent them to "
        "two. A GPU may hang here, or let threads through too early.");
    failure_note(failure,
                 "Fix: move the barrier out of the if or loop, to where every thread passes:" CODE
                 "if (...) { first part }" CODE "__syncthreads();" CODE "if (...) { second part }");
    return failure;
}

static Failure *explain_deadlock(const CheckLaunch *call, const SimFault *fault, Place place,
                                 const char *who) {
    Failure *failure = failure_new(FAIL_BARRIER_DIVERGENCE, place,
                                   "%s waits here for threads that can never come", who);
    explain_others(failure, fault->thread_count, false);
    if (fault->other) {
        Place there = words_fault_place(call, fault->other);
        failure_note(failure, "Meanwhile thread %s waits at %s:",
                     words_position(fault->other_thread, call->launch.block).text,
                     words_line(there, place).text);
        failure_quote(&failure->detail, there);
    }
    failure_note(
        failure,
        "Why: __syncthreads() waits for the whole block, and __syncwarp() or a function ending in "
        "_sync waits for every lane in its mask. Some of those threads took another path.");
    failure_note(failure, "Fix: move the call out of the if or loop so that they all reach it, or "
                          "give it a mask of just the lanes that do.");
    return failure;
}

static Failure *explain_assert(const CheckLaunch *call, const SimFault *fault, Place place,
                               const char *who) {
    const Source *source = source_find(call->sources, fault->assert_file);
    if (source)
        place = (Place){source, fault->assert_line, 0};
    Failure *failure = failure_new(FAIL_ASSERTION_FAILED, place, "assert(%s) failed in %s",
                                   fault->text ? fault->text : "...", who);
    explain_others(failure, fault->thread_count, fault->count_is_partial);
    failure_note(failure, "Why: an assert states what must be true, and stops the kernel when it "
                          "is not. For this thread the condition was false.");
    failure_note(failure, "Fix: work out the values that this thread had, or printf them just "
                          "above the assert, and trace the wrong one back to where it was made.");
    return failure;
}

static Failure *explain_other_device(const CheckLaunch *call, const SimFault *fault, Place place,
                                     const char *who) {
    NamedArray variable = words_variable(call, fault->region, place, fault->size);
    Failure *failure = failure_new(
        FAIL_BAD_POINTER, place, "%s %s %s, which is in the memory of another GPU, device %d", who,
        words_did(fault->access), words_both_names(&variable).text, fault->region->device);
    failure_note(failure,
                 "Why: memory belongs to the device that was current when it was allocated.");
    failure_note(failure,
                 "Fix: call cudaSetDevice(%d) before the launch, copy the data over with "
                 "cudaMemcpyPeer, or allow it with cudaDeviceEnablePeerAccess.",
                 fault->region->device);
    return failure;
}

static Failure *explain_read_only(const CheckLaunch *call, const SimFault *fault, Place place,
                                  const char *who) {
    NamedArray variable = words_variable(call, fault->region, place, fault->size);
    Failure *failure =
        failure_new(FAIL_BAD_POINTER, place, "%s wrote to %s, which kernels may only read", who,
                    variable.name.text);
    failure_note(failure,
                 "Fix: set __constant__ memory from the host with %s, or "
                 "declare the variable __device__ if kernels must change it.",
                 dialect_say(call->dialect, SAY_SYMBOL_COPIER).text);
    return failure;
}

static Failure *with_note(Failure *failure, const char *note) {
    failure_note(failure, "%s", note);
    return failure;
}

// The instructions that came with compute capability 9.0, and what did their work before.
static const char *before_hopper(const char *opcode) {
    static const struct {
        const char *start, *instead;
    } known[] = {
        {"wgmma.", "Use mma.sync or wmma."},
        {"stmatrix.", "Store each lane's registers with plain stores."},
        {"cp.async.bulk", "Use cp.async."},
        {"cp.reduce.async.bulk", "Use atomics."},
        {"mbarrier.arrive.expect_tx", "Use cp.async.mbarrier.arrive."},
        {"mbarrier.expect_tx", "Use cp.async.mbarrier.arrive."},
        {"elect.", "Test threadIdx.x % 32 == 0."},
        {"setmaxnreg.", "Leave it out."},
        {"fence.proxy.async", "Leave it out."},
        {"barrier.cluster.", "Use a cooperative launch."},
        {"mapa.", "Pass the values through global memory."},
    };
    for (size_t i = 0; opcode && i < COUNT_OF(known); i++)
        if (text_starts(opcode, known[i].start))
            return known[i].instead;
    return NULL;
}

static Failure *explain_hopper(const char *opcode, Place place) {
    Failure *failure =
        failure_new(FAIL_UNSUPPORTED, place, "the simulator cannot run this: %s", opcode);
    failure_note(
        failure,
        "That is an instruction of Hopper (compute capability 9.0), and the simulator runs "
        "those of 8.0, whichever card it times. %s",
        before_hopper(opcode));
    return failure;
}

static Failure *explain_kind(const CheckLaunch *call, const SimFault *fault) {
    Place place = words_fault_place(call, fault->stack);
    Phrase thread = words_thread(call, fault->thread, fault->block);
    const char *who = thread.text;
    switch (fault->kind) {
    case SIM_FAULT_OUT_OF_BOUNDS: return explain_overrun(call, fault, false);
    case SIM_FAULT_BAD_POINTER: return explain_bad_pointer(call, fault);
    case SIM_FAULT_FREED: return explain_freed(call, fault);
    case SIM_FAULT_MISALIGNED: return explain_misaligned(call, fault);
    case SIM_FAULT_OTHER_DEVICE: return explain_other_device(call, fault, place, who);
    case SIM_FAULT_READ_ONLY: return explain_read_only(call, fault, place, who);
    case SIM_FAULT_BARRIER: return explain_barrier(call, fault);
    case SIM_FAULT_DEADLOCK: return explain_deadlock(call, fault, place, who);
    case SIM_FAULT_ASSERT: return explain_assert(call, fault, place, who);
    case SIM_FAULT_NO_TEXTURE:
    case SIM_FAULT_NO_SURFACE:
    case SIM_FAULT_TEXTURE_SHAPE:
    case SIM_FAULT_TEXTURE_TYPE:
    case SIM_FAULT_OUTSIDE_SURFACE:
    case SIM_FAULT_SURFACE_MISALIGNED: return explain_texture(fault, place, who);
    case SIM_FAULT_BAD_FREE:
        return with_note(
            failure_new(FAIL_BAD_POINTER, place, "%s freed memory that was not its to free", who),
            "Fix: in a kernel, free only what malloc gave in a kernel, and only once. Memory from "
            "cudaMalloc is freed by the host, with cudaFree.");
    case SIM_FAULT_PART_OF_WARP:
        return with_note(
            with_note(
                failure_new(FAIL_BARRIER_DIVERGENCE, place,
                            "%s came to this matrix operation without the rest of its warp", who),
                "Why: each of the 32 lanes holds a part of the matrix, so all must take part."),
            "Fix: launch blocks of a multiple of 32 threads, and let any if around this line "
            "depend on the warp (threadIdx.x / 32), never on the lane.");
    case SIM_FAULT_TRAP:
        return with_note(
            failure_new(FAIL_CRASH, place, "%s stopped the kernel with a trap", who),
            "Why: __trap() was called, by this line or by a library that it uses. grid.sync() does "
            "so when the kernel was not launched by cudaLaunchCooperativeKernel. The compiler also "
            "puts a trap where a pointer is used that was never given a value.");
    case SIM_FAULT_STACK_OVERFLOW:
        return with_note(failure_new(FAIL_CRASH, place, "%s ran out of stack", who),
                         "Fix: check that the recursion has a case that ends it, or write it as a "
                         "loop. A GPU thread's stack is small.");
    case SIM_FAULT_UNSUPPORTED:
        if (before_hopper(fault->text))
            return explain_hopper(fault->text, place);
        return with_note(failure_new(FAIL_UNSUPPORTED, place, "the simulator cannot run this: %s",
                                     fault->text ? fault->text : "an unknown instruction"),
                         "This is a limit of the simulator, and may be no mistake of yours. Run "
                         "the cell on a GPU, or write the line another way.");
    case SIM_FAULT_OUT_OF_MEMORY:
        return with_note(failure_new(FAIL_CUDA_ERROR, place,
                                     "out of memory for the threads and variables of %s",
                                     call->name),
                         "Fix: make the kernel's local and __device__ arrays smaller, or free "
                         "other device memory.");
    case SIM_FAULT_INTERRUPTED: break;
    }
    return with_note(
        failure_new(FAIL_INTERRUPTED, place, "interrupted while %s was running", call->name),
        "If it seemed stuck, look for a loop around this line whose condition never becomes false. "
        "The arrays that it writes may be half done.");
}

Failure *explain_fault(const CheckLaunch *call, const SimFault *fault) {
    bool stray = fault->kind == SIM_FAULT_OUT_OF_BOUNDS || fault->kind == SIM_FAULT_BAD_POINTER ||
                 fault->kind == SIM_FAULT_FREED;
    Failure *failure = stray ? explain_wrapped_index(call, fault) : NULL;
    if (!failure)
        failure = explain_kind(call, fault);
    if (fault->kind != SIM_FAULT_BARRIER)
        note_caller(failure, call, fault->stack);
    words_finish(failure, call);
    return failure;
}

Culprit check_culprit(const CheckLaunch *call, const SimFault *fault) {
    if (!fault || fault->kind == SIM_FAULT_INTERRUPTED || fault->kind == SIM_FAULT_UNSUPPORTED ||
        fault->kind == SIM_FAULT_OUT_OF_MEMORY)
        return (Culprit){0};
    return (Culprit){true, sim_index(fault->block, call->launch.grid),
                     (unsigned)sim_index(fault->thread, call->launch.block)};
}
