// Kernels and device variables on a GPU.
//
// Every module has its own copy of each variable, and the value moves to the copy of whichever
// module launches next. Once its address is known outside the runtime it is pinned: it stays
// there, and another module only borrows it for the length of a launch.
#include "common/toolkit/toolkit.h"
#include "device/gpu/driver.h"
#include "device/gpu/rehearsal.h"
#include "device/gpu/timers.h"
#include "device/runtime/simulate.h"
#include "device/runtime/streams.h"

#include <stdlib.h>

// ---- Loading

static cudaError_t load(RtModule *module, cudaLibrary_t *library) {
    cudaLibrary_t *slot = module->bindings.count ? &module->library : &module->code->library;
    cudaError_t result = module->code->cubin ? driver_enter() : cudaErrorInvalidKernelImage;
    if (!result && !*slot)
        result = (cudaError_t)driver.cuLibraryLoadData(slot, module->code->cubin, NULL, NULL, 0,
                                                       NULL, NULL, 0);
    *library = *slot;
    return result;
}

static void unload_library(cudaLibrary_t library) {
    if (library && !rt.sticky)
        driver.cuLibraryUnload(library);
}

void gpu_unload(RtModule *module) {
    unload_library(module->library);
}

void gpu_unload_code(Code *code) {
    unload_library(code->library);
}

// Drivers before 12.4 cannot say where a kernel's parameters are, so the PTX is read. Toolkits of
// that age do the same under any driver, which lets it be tested.
static Failure *find_parameters(RtKernel *kernel, CUfunction function) {
    if (!driver.cuFuncGetParamInfo || toolkit_version() < 12040) {
        failure_free(modules_read_parameters(kernel));
        if (kernel->code)
            return NULL;
    }
    if (!driver.cuFuncGetParamInfo)
        return failure_new(FAIL_UNSUPPORTED, NO_PLACE,
                           "launching %s needs NVIDIA's driver 550 or newer, since its PTX is "
                           "missing or cannot be read",
                           kernel->name);
    size_t offset = 0, size = 0;
    while (!driver.cuFuncGetParamInfo(function, kernel->parameters.count, &offset, &size)) {
        VEC_PUSH(&kernel->parameters, (SimParameter){(uint32_t)offset, (uint32_t)size});
        kernel->parameter_bytes = offset + size;
    }
    return NULL;
}

// Asking for its function makes the driver load it now, and not inside the first timed launch.
cudaError_t gpu_prepare(RtKernel *kernel, Failure **failure) {
    cudaLibrary_t library = NULL;
    CUkernel handle = NULL;
    CUfunction function = NULL;
    cudaError_t result = load(kernel->module, &library);
    if (!result)
        result = (cudaError_t)driver.cuLibraryGetKernel(&handle, library, kernel->entry);
    if (!result)
        result = driver_function(handle, &function);
    if (!result)
        *failure = find_parameters(kernel, function);
    kernel->handle = handle;
    return result;
}

// ---- Variables

// The module's own copy, or NULL if the compiler dropped it. The first to be asked for becomes the
// variable's home.
static cudaError_t own_copy(Binding *binding, void **address) {
    RtVariable *variable = binding->variable;
    cudaLibrary_t library = NULL;
    CUdeviceptr found = 0;
    size_t size = 0;
    cudaError_t result = load(binding->module, &library);
    if (!result)
        result = (cudaError_t)driver.cuLibraryGetGlobal(&found, &size, library, binding->symbol);
    *address = result ? NULL : rt_pointer(found);
    if (result)
        return result == cudaErrorSymbolNotFound ? cudaSuccess : result;
    if (!variable->on[variables_slot(variable)].address) {
        variable->size = size;
        variable->on[variables_slot(variable)].module = binding->module;
        modules_hold(binding->module);
        variables_move(binding, *address);
    }
    if (size != variable->size)
        *address = NULL;
    return cudaSuccess;
}

cudaError_t gpu_locate(Binding *binding, bool pin, void **address) {
    RtVariable *variable = binding->variable;
    int slot = variables_slot(variable);
    cudaError_t result = variable->on[slot].address ? cudaSuccess : own_copy(binding, address);
    *address = variable->on[slot].address;
    variable->on[slot].pinned |= pin && *address;
    return result || *address ? result : cudaErrorInvalidSymbol;
}

void gpu_release(RtVariable *variable, int device) {
    RtModule *home = variable->on[device].module;
    variable->on[device].module = NULL;
    modules_release(home);
}

static cudaError_t move_home(Binding *binding, void *to) {
    RtVariable *variable = binding->variable;
    int slot = variables_slot(variable);
    cudaError_t result = rt.cuda->cudaDeviceSynchronize();
    if (!result)
        result = gpu.cudaMemcpy(to, variable->on[slot].address, variable->size, cudaMemcpyDefault);
    if (!result)
        result = rt.cuda->cudaDeviceSynchronize();
    if (result)
        return result;
    variables_move(binding, to);
    modules_hold(binding->module);
    gpu_release(variable, slot);
    variable->on[slot].module = binding->module;
    return cudaSuccess;
}

// Moves the variable to the binding's module if it may. Sets `borrowed` to that module's copy if
// it may not, and to NULL otherwise.
static cudaError_t bring(Binding *binding, bool pin, void **borrowed) {
    RtVariable *variable = binding->variable;
    int slot = variables_slot(variable);
    void *own = NULL;
    cudaError_t result =
        variable->on[slot].module == binding->module ? cudaSuccess : own_copy(binding, &own);
    bool elsewhere = own && own != variable->on[slot].address;
    bool stays = variable->on[slot].pinned || rt.captures;
    *borrowed = elsewhere && stays ? own : NULL;
    if (!result && elsewhere && !stays)
        result = move_home(binding, own);
    variable->on[slot].pinned |= pin && variable->on[slot].address;
    return result;
}

cudaError_t gpu_settle_variables(RtModule *module) {
    for (size_t i = 0; i < module->bindings.count; i++) {
        void *borrowed = NULL;
        cudaError_t result = bring(module->bindings.at[i], true, &borrowed);
        if (result || borrowed)
            return result ? result : cudaErrorNotSupported;
    }
    return cudaSuccess;
}

typedef struct {
    char *home, *copy;
    size_t size;
} Loan;
typedef VEC(Loan) Loans;

static void point_at_copy(void *self, size_t parameter, uint64_t *word) {
    const Loan *loan = self;
    (void)parameter;
    if (*word - (uintptr_t)loan->home < loan->size)
        *word = *word - (uintptr_t)loan->home + (uintptr_t)loan->copy;
}

static cudaError_t bring_variables(const RtLaunch *launch, bool captured, Loans *loans) {
    const RtModule *module = launch->kernel->module;
    cudaError_t result = cudaSuccess;
    for (size_t i = 0; i < module->bindings.count && !result; i++) {
        const RtVariable *variable = module->bindings.at[i]->variable;
        void *copy = NULL;
        result = bring(module->bindings.at[i], captured, &copy);
        if (result || !copy)
            continue;
        Loan loan = {variable->on[variables_slot(variable)].address, copy, variable->size};
        launch_each_word(launch, point_at_copy, &loan);
        VEC_PUSH(loans, loan);
        result = gpu.cudaMemcpyAsync(copy, loan.home, loan.size, cudaMemcpyDefault, launch->stream);
    }
    return result;
}

// ---- Launches

static cudaError_t enqueue(const RtLaunch *launch) {
    const RtKernel *kernel = launch->kernel;
    void *values[kernel->parameters.count + 1];
    for (size_t i = 0; i < kernel->parameters.count; i++)
        values[i] = launch->parameters + kernel->parameters.at[i].offset;
    return driver_launch(launch, values);
}

static cudaError_t enqueue_timed(const RtLaunch *launch) {
    Work work = launch_work(launch);
    if (!rehearsal_user_is_timing())
        timers_hold_stream(&work);
    Span span = report_begin(&work);
    cudaError_t result = enqueue(launch);
    rehearsal_end();
    report_end(&span, !result);
    timers_release_stream();
    return result;
}

static cudaError_t launch_rehearsed(const RtLaunch *launch, Failure **failure) {
    bool captured = streams_capturing(launch->stream);
    cudaError_t result = rt.captures ? cudaSuccess : rehearsal_run(launch, failure);
    if (result || *failure)
        return result;
    if (captured)
        modules_keep(launch->kernel->module);
    else
        gpu_remember_launch(launch);
    Loans loans = {0};
    result = bring_variables(launch, captured, &loans);
    if (!result)
        result = enqueue_timed(launch);
    for (size_t i = 0; i < loans.count && !result; i++)
        result = gpu.cudaMemcpyAsync(loans.at[i].home, loans.at[i].copy, loans.at[i].size,
                                     cudaMemcpyDefault, launch->stream);
    free(loans.at);
    return result;
}

cudaError_t gpu_launch(const RtLaunch *launch, Failure **failure) {
    cudaError_t result = launch_rehearsed(launch, failure);
    rehearsal_end(); // if the launch was never made
    return result;
}
