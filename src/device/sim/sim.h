// The simulator: device memory, PTX modules, and launches that run on the CPU a warp at a time.
//
// It gives facts and leaves the wording to its callers. One Sim is used by one thread at a time;
// separate Sims share nothing. Every callback is made on the thread that called sim_launch, and
// must return: never leave one by longjmp.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SIM_WARP_SIZE = 32,
    SIM_MAX_DEVICES = 8,
    SIM_MAX_BLOCK_THREADS = 1024,
    SIM_MAX_SHARED_BYTES = 256 * 1024, // for a block, static and dynamic together
    SIM_MAX_STACK_BYTES = 512 * 1024,  // of local memory for a thread
    SIM_MAX_CALL_DEPTH = 1024,
    SIM_MAX_ACCESS_BYTES = 32, // for one lane
};

typedef struct {
    unsigned x, y, z;
} SimDim;

static inline uint64_t sim_volume(SimDim shape) {
    return (uint64_t)shape.x * shape.y * shape.z;
}

// The coordinates of the `index`th thread of a block, or block of a grid; x varies fastest.
static inline SimDim sim_coordinates(uint64_t index, SimDim shape) {
    return (SimDim){(unsigned)(index % shape.x), (unsigned)(index / shape.x % shape.y),
                    (unsigned)(index / shape.x / shape.y)};
}

static inline uint64_t sim_index(SimDim at, SimDim shape) { // the reverse
    return ((uint64_t)at.z * shape.y + at.y) * shape.x + at.x;
}

// ---- Memory

// One address space, which all its devices share, as with CUDA's unified addressing.
typedef struct Sim Sim;

Sim *sim_create(size_t bytes_per_device);
void sim_destroy(Sim *sim); // with its memory; unload its modules first

typedef enum {
    SIM_REGION_DEVICE,   // cudaMalloc: the host gets SIGSEGV at `address`
    SIM_REGION_MANAGED,  // `address` is `host`
    SIM_REGION_PINNED,   // the same, and not counted against a device
    SIM_REGION_BORROWED, // the caller's own memory, from sim_borrow
    SIM_REGION_VARIABLE, // a __device__ variable, or a string or table that the compiler made
    SIM_REGION_CONSTANT, // a __constant__ variable
    SIM_REGION_HEAP,     // from malloc in a kernel
    SIM_REGION_SHARED,   // a __shared__ variable; these three belong to a kernel, not to a Sim
    SIM_REGION_LOCAL,    // an array, or another variable whose address a thread takes
    SIM_REGION_PARAM,    // a kernel's parameter, when its address is taken
} SimRegionKind;

// An allocation or a variable. Wide gaps lie between them, so an overrun lands in none.
typedef struct {
    SimRegionKind kind;
    uint64_t address; // as kernels see it
    size_t size;
    unsigned char *host; // its bytes, zero at first; NULL once freed, and for a kernel's own
    int device;
    bool freed;
    bool reserved;    // shared memory that CUDA sets aside for its libraries; not the user's
    bool dynamic;     // `extern __shared__`
    uint32_t offset;  // of a shared variable: where hardware would put it in the block's memory
    const char *name; // a variable's PTX symbol, which may be mangled; NULL for others and locals
    void *user;       // the caller's, for names and shadow state
} SimRegion;

// These return NULL when the device or the host is out of memory. Pages are committed when first
// touched. Addresses are aligned to 256 bytes at least and not used again soon.
SimRegion *sim_alloc(Sim *sim, SimRegionKind kind, int device, size_t size);
// The same at a chosen address, for tests. Also NULL if it overlaps a live region.
SimRegion *sim_alloc_at(Sim *sim, SimRegionKind kind, int device, size_t size, uint64_t address);
// Lets kernels reach the caller's `host` bytes at `address`, which is usually (uintptr_t)host.
SimRegion *sim_borrow(Sim *sim, void *host, size_t size, uint64_t address);

// The region is remembered as freed, with its `user`, until some thousands more have been.
void sim_free(Sim *sim, SimRegion *region);
// `forget` is called for every region with a `user` just before the SimRegion itself goes away.
void sim_on_forget(Sim *sim, void (*forget)(SimRegion *region));

SimRegion *sim_find(const Sim *sim, uint64_t address); // the live region that holds it, or NULL
// The live or freed region that holds it or whose gap it lies in; NULL for a wild address.
// Safe in a signal handler.
SimRegion *sim_nearest(const Sim *sim, uint64_t address);

// The live regions in order of address. Freeing one moves those after it.
size_t sim_region_count(const Sim *sim);
SimRegion *sim_region_at(const Sim *sim, size_t index);
size_t sim_bytes_in_use(const Sim *sim, int device);
uint64_t sim_count_changes(const Sim *sim); // it grows when a region is freed or a module loaded

// ---- Code

typedef struct SimProgram SimProgram; // parsed PTX: no state, so any number of modules share it
typedef struct SimModule SimModule;   // a program with storage for its variables

// A place in the CUDA source, from -lineinfo.
typedef struct SimLocation {
    const char *file; // as in the .file directive; "" when unknown
    int line;
    const struct SimLocation *inlined_at; // the call that this code was inlined into, or NULL
} SimLocation;

enum { SIM_THREAD_X = 1, SIM_THREAD_Y = 2, SIM_BLOCK_X = 4, SIM_BLOCK_Y = 8 };

// One PTX instruction. Its address identifies it for as long as its program lives.
typedef struct {
    const SimLocation *location; // never NULL; the last real line where the compiler gives 0
    const char *opcode;          // in full: "ld.global.f32"
    uint32_t index;              // from 0, in its program
    uint32_t ptx_line;
    uint16_t flops;     // for each lane: 1 for add or mul, 2 for fma, more for mma
    uint8_t float_bits; // 16, 32 or 64 where `flops` is not 0

    const struct SimMatrix *matrix; // for the tensor cores' instructions; see matrix/matrix.h

    uint32_t statement;   // the same for neighbours with no label or .loc between them
    uint8_t indexes_read; // by its function, above it: SIM_THREAD_X for threadIdx.x, and so on
    bool stays_rolled;    // it begins a loop that the assembler is told not to unroll

    bool only_compared; // a load whose value is tested, as by an if, and has no other use
    bool has_sibling;   // a store whose statement has another to the same base, as for a struct
} SimSite;

typedef struct {
    uint32_t offset, size;
} SimParameter;

typedef struct {
    const char *name; // mangled
    const SimParameter *parameters;
    size_t parameter_count, parameter_bytes;
    size_t shared_bytes, local_bytes; // static
    unsigned max_threads;             // from __launch_bounds__; 0 when it has none
    unsigned registers;               // an estimate: the most 32-bit values that are live at once
    const SimLocation *location;      // of its first instruction

    // What it, or any function that it may call, has an instruction for.
    bool prints, calls_pointers;
    bool polls;          // reads global memory in a way that can wait for another thread
    bool loads_pointers; // or any other value as wide, from memory other than its parameters
    bool signals;        // outside its block: a fence, or a volatile, acquiring or releasing access
    bool calls_runtime;  // as to launch a kernel

    bool address_taken; // by device code, which may launch it
} SimKernel;

typedef struct {
    const char *name; // mangled
    size_t size;
    SimRegionKind kind; // VARIABLE, CONSTANT or MANAGED
} SimVariable;

// `ptx` may be several files of relocatable code, one after another, which are then linked.
// Copies what it needs. On bad syntax returns NULL and sets `error`, which the caller frees.
// An instruction that the simulator lacks is no error here: it faults if it is executed.
SimProgram *sim_program_parse(const char *ptx, size_t length, char **error);
void sim_program_free(SimProgram *program); // after its modules

const SimKernel *sim_program_kernel(SimProgram *program, const char *name); // NULL if it has none
size_t sim_program_kernel_count(const SimProgram *program);
const SimKernel *sim_program_kernel_at(SimProgram *program, size_t index);
size_t sim_program_variable_count(const SimProgram *program);
const SimVariable *sim_program_variable_at(const SimProgram *program, size_t index);
int sim_program_target(const SimProgram *program); // 80 for sm_80

// Cheap: a variable gets its storage and initial value when it is first asked for or launched.
SimModule *sim_module_load(Sim *sim, SimProgram *program, int device);
void sim_module_unload(SimModule *module); // frees the variables that it still owns

// A variable's storage. NULL if there is no such variable, or no memory for it.
SimRegion *sim_module_variable(SimModule *module, const char *name);
// The same, but the caller now owns it: it outlives the module (and the program), until sim_free.
SimRegion *sim_module_take_variable(SimModule *module, const char *name);
// Makes the module use `storage`, as it is, which stays the caller's and must outlive launches.
// False if there is no such variable or `storage` is too small.
bool sim_module_bind_variable(SimModule *module, const char *name, SimRegion *storage);

// ---- Faults

typedef enum { SIM_GLOBAL, SIM_SHARED, SIM_LOCAL, SIM_CONST, SIM_PARAM } SimSpace;
typedef enum { SIM_READ, SIM_WRITE, SIM_ATOMIC } SimAccessKind;

// An instruction, and the calls that were not inlined on the way to it, innermost first.
typedef struct SimStack {
    const SimSite *site;
    const struct SimStack *caller;
} SimStack;

typedef enum {
    SIM_FAULT_OUT_OF_BOUNDS, // near `region`, but not wholly in it
    SIM_FAULT_BAD_POINTER,   // near nothing (null, host, wild), or a call through a bad pointer
    SIM_FAULT_FREED,         // in or near the freed `region`
    SIM_FAULT_OTHER_DEVICE,  // in `region`, of a device that is not a peer
    SIM_FAULT_READ_ONLY,     // a write to the constant `region`
    SIM_FAULT_MISALIGNED,    // `address` is no multiple of `size`
    SIM_FAULT_BAD_FREE,      // free() in a kernel, of an `address` that malloc did not give
    SIM_FAULT_BARRIER,       // threads of one block wait at `stack` and others at `other`
    SIM_FAULT_DEADLOCK,      // threads wait at `stack` for some that can never come (see `other`)
    SIM_FAULT_ASSERT,        // `text` is the condition
    SIM_FAULT_PART_OF_WARP,  // came to an instruction of the tensor cores
    SIM_FAULT_NO_TEXTURE,    // the handle is not that of a live texture object
    SIM_FAULT_NO_SURFACE,
    SIM_FAULT_TEXTURE_SHAPE,      // one is read by a fetch for another shape; `text` has its own
    SIM_FAULT_TEXTURE_TYPE,       // one that gives integers is read as floats, or the reverse
    SIM_FAULT_OUTSIDE_SURFACE,    // `text` has the place, and the surface's size
    SIM_FAULT_SURFACE_MISALIGNED, // likewise; its x is no multiple of `size`
    SIM_FAULT_TRAP,
    SIM_FAULT_STACK_OVERFLOW,
    SIM_FAULT_UNSUPPORTED,   // `text` names the instruction, function or limit
    SIM_FAULT_OUT_OF_MEMORY, // no room for the module's variables or for threads; no `stack`
    SIM_FAULT_INTERRUPTED,   // by interrupt_pending(); `stack` is where a thread was, or NULL
} SimFaultKind;

// The first fault of the lowest block that had one. A thread that faults stops, and the others
// go on for a moment, so that those that do likewise can be counted.
// Its sites belong to the program and its region to the Sim or the fault: use it before they go.
typedef struct {
    SimFaultKind kind;
    const SimStack *stack;
    SimDim thread, block;
    uint64_t thread_count; // that had this kind of fault at this instruction; or that wait here
    bool count_is_partial; // the launch was cut short, so there may be more

    SimSpace space;
    SimAccessKind access;
    uint64_t address; // comparable with the region's
    unsigned size;
    const SimRegion *region;                  // or NULL
    uint64_t lowest_address, highest_address; // over all the threads counted

    const SimStack *other; // or NULL
    SimDim other_thread;
    unsigned other_count;

    const char *text;        // or NULL
    const char *assert_file; // as the assert macro gave it
    int assert_line;
} SimFault;

void sim_fault_free(SimFault *fault);

// ---- Launches

typedef struct SimWatch SimWatch;             // see observer.h
typedef struct SimTextures SimTextures;       // see texture.h
typedef struct SimRuntimeCall SimRuntimeCall; // see runtime_call.h

// How much the blocks that ran had to do, in Ops for a whole warp. Most instructions are one Op.
typedef struct {
    uint64_t blocks, ops, longest_block, longest_warp;
} SimTotals;

typedef struct {
    SimModule *module;
    const SimKernel *kernel;
    SimDim grid, block; // the caller has checked these against its device's limits
    size_t dynamic_shared_bytes;
    const void *parameters;   // kernel->parameter_bytes, laid out by kernel->parameters
    bool cooperative;         // every block is resident at once, and grid.sync() works
    unsigned peers;           // a bit for each other device whose memory it may touch
    size_t heap_bytes;        // the limit of malloc in kernels; 0 means CUDA's 8 MiB
    unsigned multiprocessors; // for %smid and %nsmid; 0 means 1
    double deadline_ms;       // by clock_ms, when it stops as if interrupted; 0 means never
    const bool *abandon;      // or NULL: an observer sets it to stop the launch likewise

    const SimTextures *textures; // NULL makes textures and surfaces unsupported

    void *runtime; // for this, which may be NULL, and returns false for a call that it lacks
    bool (*call_runtime)(void *runtime, SimRuntimeCall *call);

    void *self; // for these two, which may be NULL
    // Device printf: whole calls, block after block, and as they were executed within a block.
    void (*print)(void *self, const char *text, size_t length);
    // About ten times a second, in a launch that lasts so long.
    void (*progress)(void *self, uint64_t blocks_done, uint64_t blocks);

    const SimWatch *watch; // NULL to run unobserved
    SimTotals *totals;     // or NULL; added to
    bool *is_idempotent;   // or NULL; set if running it again at once is sure to change nothing
} SimLaunch;

// Runs the kernel to its end. Returns NULL, or a fault that the caller frees.
SimFault *sim_launch(const SimLaunch *launch);

// How many threads run blocks: WARPBOOK_SIM_THREADS, or what CPU affinity and quota allow.
unsigned sim_thread_count(void);
// At most `cores`. `mount` is where control groups are, and `groups` the text of /proc/self/cgroup.
long sim_cores_within_quota(long cores, const char *mount, const char *groups);
// The code path for programs parsed now, from "native-avx512" to "scalar", which is the slowest.
// WARPBOOK_SIM_PATH may name one (see docs/environment.md); else it is the host's fastest.
const char *sim_path_name(void);
