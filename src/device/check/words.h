// Turns the simulator's facts into the user's terms: lines, variables, elements and threads.
#pragma once

#include "common/base/phrase.h"
#include "device/check/check.h"
#include "device/check/declaration.h"

// ---- Places

// The innermost line of the user's own, looking out through inlined and real calls.
Place words_place(const SourceMap *sources, const SimSite *site, const SimStack *callers);
Place words_launch_place(const CheckLaunch *call);
Place words_kernel_place(const CheckLaunch *call);

// The place of a fault: its own line, or else the launch's.
Place words_fault_place(const CheckLaunch *call, const SimStack *stack);

Phrase words_line(Place place, Place from); // "line 7", with the cell if it is not that of `from`
bool words_line_has(Place place, const char *text);

// Ends an explanation: says how the kernel was launched, and folds the long lines of advice.
void words_finish(Failure *failure, const CheckLaunch *call);

// ---- Threads

Phrase words_position(SimDim at, SimDim shape);                            // "3" or "(3, 1)"
Phrase words_thread(const CheckLaunch *call, SimDim thread, SimDim block); // "thread 3 of block 1"
const char *words_did(SimAccessKind kind); // "read", "wrote", "updated"

// ---- Variables

typedef struct {
    Name name;      // as the line at hand calls it; never empty
    Name host_name; // as the launch calls it, if that differs
    Name type;
    bool named; // `name` is the user's, not a description
    bool scalar;
    bool size_is_guessed; // its elements are taken to be as large as the access
    size_t element_size, count;
    size_t extents[DECLARATION_MAX_RANK];
    unsigned rank; // 1 for a flat array
} NamedArray;

// The variable in `region`, as seen from an access of `access_size` bytes at `use`.
NamedArray words_variable(const CheckLaunch *call, const SimRegion *region, Place use,
                          unsigned access_size);

// The launch's `index`th parameter: its name and type in the kernel.
Declaration words_parameter(const CheckLaunch *call, size_t index);

int64_t words_index(const NamedArray *variable, int64_t byte_offset);
Phrase words_element(const NamedArray *variable, int64_t index); // "tile[3][4]"
Phrase words_both_names(const NamedArray *variable);             // "x (passed as d_x)"
const char *words_host_name(const NamedArray *variable);         // "d_x"; borrowed
const char *words_subscriptable(const NamedArray *variable);     // "x" or "(unnamed)"; borrowed
Phrase words_sizeof(const NamedArray *variable);                 // "sizeof(float)"
