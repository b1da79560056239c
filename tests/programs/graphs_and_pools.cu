// Graphs, memory pools, and the calls that only tune speed. The expected output is an H200's, with
// CUDA 13.0.
#include <stdint.h>
#include <stdio.h>

void show(const char *call, cudaError_t result) {
    cudaGetLastError();
    printf("%s: %s\n", call, cudaGetErrorName(result));
}
#define TRY(...) show(#__VA_ARGS__, __VA_ARGS__)
#define VALUE(x) printf("%s = %lld\n", #x, (long long)(x))

const cudaMemcpyKind H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost;
const cudaMemcpyKind D2D = cudaMemcpyDeviceToDevice;

cudaStream_t stream;
int *number;

__global__ void append(int *n, int digit) { *n = *n * 10 + digit; }
__global__ void move(int *to, const int *from) { *to = *from; }
__global__ void repeat_below(cudaGraphConditionalHandle again, const int *n, int limit) {
    cudaGraphSetConditional(again, *n < limit);
}

cudaGraphNode_t add_digit(cudaGraph_t graph, int digit, cudaGraphNode_t after = NULL) {
    void *arguments[] = {&number, &digit};
    cudaKernelNodeParams kernel = {(void *)append, 1, 1, 0, arguments};
    cudaGraphNode_t node;
    cudaGraphAddKernelNode(&node, graph, &after, after != NULL, &kernel);
    return node;
}

int run(cudaGraphExec_t instance) {
    int got = -1;
    cudaMemsetAsync(number, 0, sizeof(int), stream);
    cudaGraphLaunch(instance, stream);
    cudaStreamSynchronize(stream);
    cudaMemcpy(&got, number, sizeof got, D2H);
    return got;
}

cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0) {
    cudaGraphExec_t instance = NULL;
    cudaGraphInstantiateWithFlags(&instance, graph, flags);
    return instance;
}

cudaGraph_t create() {
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
    return graph;
}

#if CUDART_VERSION >= 13000
#define EDGE_DATA NULL,
#else
#define EDGE_DATA
#endif

void editing() {
    cudaGraph_t graph = create(), inner = create(), clone, held;
    add_digit(inner, 3, add_digit(inner, 2));
    cudaGraphNode_t first = add_digit(graph, 1), child, found, from[4], to[4];
    TRY(cudaGraphAddChildGraphNode(&child, graph, &first, 1, inner));
    cudaGraphDestroy(inner);
    cudaGraphNode_t last = add_digit(graph, 4, child), spare = add_digit(graph, 5, last);
    size_t count = 4;
    TRY(cudaGraphGetEdges(graph, from, to, EDGE_DATA &count));
    VALUE(count);
    VALUE(from[0] == first && to[0] == child && !from[3]);
    TRY(cudaGraphAddDependencies(graph, &first, &child, EDGE_DATA 1));
    TRY(cudaGraphRemoveDependencies(graph, &first, &last, EDGE_DATA 1));
    TRY(cudaGraphRemoveDependencies(graph, &last, &spare, EDGE_DATA 1));
    TRY(cudaGraphGetRootNodes(graph, NULL, &count));
    VALUE(count);
    TRY(cudaGraphDestroyNode(spare));
    TRY(cudaGraphNodeGetDependentNodes(first, to, EDGE_DATA &count));
    VALUE(count == 1 && to[0] == child);
    TRY(cudaGraphNodeGetDependencies(last, from, EDGE_DATA &count));
    VALUE(from[0] == child);
    TRY(cudaGraphChildGraphNodeGetGraph(child, &held));
    TRY(cudaGraphGetNodes(held, NULL, &count));
    VALUE(count);
    TRY(cudaGraphClone(&clone, graph));
    TRY(cudaGraphNodeFindInClone(&found, last, clone));
    cudaKernelNodeParams kernel;
    TRY(cudaGraphKernelNodeGetParams(found, &kernel));
    VALUE(kernel.func == (void *)append && *(int *)kernel.kernelParams[1] == 4);

    cudaGraphExec_t instance;
    cudaGraphInstantiateParams how = {};
    TRY(cudaGraphInstantiateWithParams(&instance, graph, &how));
    TRY(cudaGraphUpload(instance, stream));
    VALUE(run(instance));
    TRY(cudaGraphNodeSetEnabled(instance, first, 0));
    TRY(cudaGraphNodeSetEnabled(instance, child, 0));
    VALUE(run(instance));
}

void count_call(void *calls) { ++*(int *)calls; }

void changing() {
    static int sources[2] = {7, 8}, calls[2];
    cudaGraph_t graph = create();
    cudaGraphNode_t fill, copy, host, mark, wait;
    cudaMemsetParams bytes = {number, 0, 1, 1, 1, 1}, seen;
    cudaHostNodeParams call = {count_call, &calls[0]};
    cudaEvent_t event, told;
    cudaEventCreate(&event);
    cudaGraphAddMemcpyNode1D(&copy, graph, NULL, 0, number, &sources[0], 4, H2D);
    bytes.dst = (char *)number + 1;
    cudaGraphAddMemsetNode(&fill, graph, &copy, 1, &bytes);
    cudaGraphAddHostNode(&host, graph, &fill, 1, &call);
    TRY(cudaGraphAddEventRecordNode(&mark, graph, &host, 1, event));
    TRY(cudaGraphAddEventWaitNode(&wait, graph, &mark, 1, event));
    TRY(cudaGraphEventRecordNodeGetEvent(mark, &told));
    TRY(cudaGraphEventRecordNodeGetEvent(wait, &told));
    cudaGraphExec_t instance = instantiate(graph);
    VALUE(run(instance));
    TRY(cudaEventQuery(event));
    bytes.value = 2, call.userData = &calls[1];
    TRY(cudaGraphExecMemsetNodeSetParams(instance, fill, &bytes));
    TRY(cudaGraphExecMemsetNodeSetParams(instance, copy, &bytes));
    TRY(cudaGraphExecMemcpyNodeSetParams1D(instance, copy, number, &sources[1], 4, H2D));
    TRY(cudaGraphExecHostNodeSetParams(instance, host, &call));
    VALUE(run(instance));
    VALUE(calls[0] * 10 + calls[1]);
    TRY(cudaGraphMemsetNodeGetParams(fill, &seen));
    VALUE(seen.value);
    TRY(cudaGraphMemsetNodeSetParams(fill, &bytes));
    cudaMemcpy3DParms box;
    TRY(cudaGraphMemcpyNodeGetParams(copy, &box));
    VALUE(box.dstPtr.ptr == number && box.extent.width == 4);
    VALUE(run(instantiate(graph)));
}

size_t pool_value(cudaMemPool_t pool, cudaMemPoolAttr which) {
    uint64_t value = 0;
    cudaMemPoolGetAttribute(pool, which, &value);
    return value;
}

void pools() {
    cudaMemPoolProps properties = {};
    cudaMemPool_t pool, usual, current;
    TRY(cudaMemPoolCreate(&pool, &properties));
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    TRY(cudaMemPoolCreate(&pool, &properties));
    TRY(cudaDeviceGetDefaultMemPool(&usual, 99));
    TRY(cudaDeviceGetDefaultMemPool(&usual, 0));
    TRY(cudaMemPoolDestroy(usual));
    VALUE(pool_value(pool, cudaMemPoolReuseAllowOpportunistic));
    void *a, *b;
    TRY(cudaMallocFromPoolAsync(&a, 1 << 20, pool, stream));
    TRY(cudaDeviceSetMemPool(0, pool));
    TRY(cudaDeviceGetMemPool(&current, 0));
    VALUE(current == pool);
    TRY(cudaMallocAsync(&b, 8 << 20, stream));
    VALUE(pool_value(pool, cudaMemPoolAttrUsedMemCurrent) >> 20);
    VALUE(pool_value(pool, cudaMemPoolAttrReservedMemCurrent) >= 9 << 20);
    VALUE(pool_value(usual, cudaMemPoolAttrUsedMemCurrent));
    cudaFreeAsync(a, stream), cudaFreeAsync(b, stream), cudaStreamSynchronize(stream);
    VALUE(pool_value(pool, cudaMemPoolAttrUsedMemCurrent));
    VALUE(pool_value(pool, cudaMemPoolAttrUsedMemHigh) >> 20);
    VALUE(pool_value(pool, cudaMemPoolAttrReservedMemCurrent));
    uint64_t everything = UINT64_MAX, zero = 0;
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &zero));
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &everything));
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero));
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything));
    cudaMallocAsync(&a, 100, stream), cudaFreeAsync(a, stream), cudaStreamSynchronize(stream);
    VALUE(pool_value(pool, cudaMemPoolAttrReservedMemCurrent) > 0);
    TRY(cudaMemPoolTrimTo(pool, 0));
    VALUE(pool_value(pool, cudaMemPoolAttrReservedMemCurrent));
    cudaMemAccessFlags access;
    TRY(cudaMemPoolGetAccess(&access, pool, &properties.location));
    VALUE(access);
    TRY(cudaMemPoolDestroy(pool));
    cudaDeviceGetMemPool(&current, 0);
    VALUE(current == usual);
}

size_t graph_memory(cudaGraphMemAttributeType which) {
    uint64_t value = 0;
    cudaDeviceGetGraphMemAttribute(0, which, &value);
    return value;
}

void allocating() {
    cudaGraph_t graph, clone;
    int *scratch;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    TRY(cudaMallocAsync(&scratch, 4, stream));
    cudaMemsetAsync(scratch, 0, 4, stream);
    append<<<1, 1, 0, stream>>>(scratch, 6);
    move<<<1, 1, 0, stream>>>(number, scratch);
    TRY(cudaFreeAsync(scratch, stream));
    TRY(cudaFreeAsync(scratch, stream));
    TRY(cudaStreamEndCapture(stream, &graph));
    TRY(cudaGraphClone(&clone, graph));
    cudaGraphExec_t instance = instantiate(graph), second;
    TRY(cudaGraphInstantiateWithFlags(&second, graph, 0));
    VALUE(run(instance) + run(instance));
    VALUE(graph_memory(cudaGraphMemAttrReservedMemCurrent) > 0);
    VALUE(graph_memory(cudaGraphMemAttrUsedMemCurrent) > 0);
    cudaGraphExecDestroy(instance), cudaGraphDestroy(graph);
    TRY(cudaDeviceGraphMemTrim(0));
    VALUE(graph_memory(cudaGraphMemAttrReservedMemCurrent));

    cudaMemAllocNodeParams memory = {};
    memory.poolProps.allocType = cudaMemAllocationTypePinned;
    memory.poolProps.location = {cudaMemLocationTypeDevice, 0};
    memory.bytesize = 64;
    cudaGraphNode_t node, other;
    graph = create();
    TRY(cudaGraphAddMemAllocNode(&node, graph, NULL, 0, &memory));
    TRY(cudaGraphAddMemFreeNode(&other, graph, &node, 1, number));
    TRY(cudaGraphDestroyNode(node));
    instance = instantiate(graph);
    TRY(cudaGraphLaunch(instance, stream));
    TRY(cudaGraphLaunch(instance, stream));
    TRY(cudaMemsetAsync(memory.dptr, 0, 64, stream));
    TRY(cudaFreeAsync(memory.dptr, stream));
    TRY(cudaGraphLaunch(instance, stream));
    cudaGraphExecDestroy(instance);
    cudaStreamSynchronize(stream);
    TRY(cudaFree(memory.dptr));
    instance = instantiate(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
    TRY(cudaGraphLaunch(instance, stream));
    TRY(cudaGraphLaunch(instance, stream));
    cudaStreamSynchronize(stream);
    TRY(cudaFree(memory.dptr));
}

void looping() {
    cudaGraph_t graph;
    cudaStream_t inside;
    cudaStreamCreate(&inside);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    append<<<1, 1, 0, stream>>>(number, 1);
    cudaStreamCaptureStatus status;
    const cudaGraphNode_t *after;
    size_t count;
    TRY(cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, &after, EDGE_DATA &count));
    VALUE(status * 10 + count);
    cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
    TRY(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
    cudaGraphNode_t node;
    TRY(cudaGraphAddNode(&node, graph, after, EDGE_DATA count, &loop));
    TRY(cudaStreamUpdateCaptureDependencies(stream, &node, EDGE_DATA 1,
                                            cudaStreamSetCaptureDependencies));
    append<<<1, 1, 0, stream>>>(number, 3);
    TRY(cudaStreamEndCapture(stream, &graph));
    TRY(cudaStreamBeginCaptureToGraph(inside, loop.conditional.phGraph_out[0], NULL, NULL, 0,
                                      cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, inside>>>(number, 2);
    repeat_below<<<1, 1, 0, inside>>>(loop.conditional.handle, number, 1000);
    TRY(cudaStreamEndCapture(inside, NULL));
    cudaGraphExec_t instance = instantiate(graph);
    VALUE(run(instance));
    VALUE(run(instance));
    cudaGraph_t other;
    TRY(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    TRY(cudaGraphClone(&other, graph));
    TRY(cudaGraphAddNode(&node, graph, NULL, EDGE_DATA 0, &loop));
    cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph = create());
    TRY(cudaGraphInstantiateWithFlags(&instance, graph, 0));
    TRY(cudaGraphAddNode(&node, graph, NULL, EDGE_DATA 0, &loop));
    cudaHostNodeParams call = {count_call};
    TRY(cudaGraphAddHostNode(&node, loop.conditional.phGraph_out[0], NULL, 0, &call));
    TRY(cudaGraphInstantiateWithFlags(&instance, graph, 0));
}

#define IN_CAPTURE(...)                                                                            \
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);                                   \
    TRY(__VA_ARGS__);                                                                              \
    show("  and its end", cudaStreamEndCapture(stream, &graph))

void misusing_captures() {
    cudaGraph_t graph = create();
    cudaGraphExec_t instance = instantiate(graph);
    cudaEvent_t event;
    float ms;
    cudaEventCreate(&event);
    IN_CAPTURE(cudaGraphLaunch(instance, stream));
    IN_CAPTURE(cudaStreamWaitEvent(stream, event));
    TRY(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    cudaEventRecord(event, stream);
    IN_CAPTURE(cudaStreamWaitEvent(stream, event));
    IN_CAPTURE(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
    IN_CAPTURE((cudaEventRecord(event, stream), cudaEventQuery(event)));
    IN_CAPTURE(cudaEventRecord(event, stream));
    TRY(cudaEventSynchronize(event));
    TRY(cudaEventElapsedTime(&ms, event, event));
    TRY(cudaStreamWaitEvent(stream, event));
    IN_CAPTURE(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    run(instantiate(graph));
    TRY(cudaEventSynchronize(event));
}

void misusing_nodes() {
    static int source;
    cudaGraph_t chain = create(), fork = create(), graph = create();
    cudaGraphNode_t first = add_digit(fork, 1), twice[] = {first, first}, node;
    add_digit(fork, 2, first), add_digit(fork, 3, first);
    add_digit(chain, 3, add_digit(chain, 2, add_digit(chain, 1)));
    cudaGraphExecUpdateResultInfo info;
    TRY(cudaGraphExecUpdate(instantiate(chain), fork, &info));
    VALUE(info.result);
    size_t count = 0;
    TRY(cudaGraphGetNodes(fork, &node, &count));
    TRY(cudaGraphAddEmptyNode(&node, fork, twice, 2));
    TRY(cudaGraphAddDependencies(fork, &first, &first, EDGE_DATA 1));
    cudaMemsetParams no_height = {number, 0, 0, 4, 1};
    TRY(cudaGraphAddMemsetNode(&node, graph, NULL, 0, &no_height));
    TRY(cudaGraphAddMemcpyNode1D(&node, graph, NULL, 0, number, &source, 0, H2D));
    TRY(cudaGraphAddMemcpyNode1D(&node, graph, NULL, 0, number, &source, 2, H2D));
    TRY(cudaGraphExecMemcpyNodeSetParams1D(instantiate(graph), node, number, (char *)number + 2, 2, D2D));
}

void tuning() {
    cudaStreamAttrValue hint = {}, seen = {};
    hint.accessPolicyWindow = {number, 4, 0.5f, cudaAccessPropertyPersisting,
                               cudaAccessPropertyStreaming};
    TRY(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 20));
    TRY(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &hint));
    TRY(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &seen));
    VALUE(seen.accessPolicyWindow.hitProp);
    TRY(cudaCtxResetPersistingL2Cache());
    cudaKernelNodeAttrValue priority = {};
    TRY(cudaGraphKernelNodeSetAttribute(add_digit(create(), 1), cudaKernelNodeAttributePriority,
                                        &priority));
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    TRY(cudaThreadExchangeStreamCaptureMode(&mode));
    VALUE(mode);
    cudaThreadExchangeStreamCaptureMode(&mode);
}

int main() {
    cudaStreamCreate(&stream);
    cudaMalloc(&number, sizeof(int));
    editing();
    changing();
    pools();
    allocating();
    looping();
    misusing_captures();
    misusing_nodes();
    tuning();
    cudaFree(number);
}
