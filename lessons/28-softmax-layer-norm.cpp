// %% [markdown]
// # Softmax and layer norm
//
// Between the matrix products of a language model come two small operations that work on one row at
// a time. They do little arithmetic, so written carelessly they take more than their share of the
// time. You will learn
//
// - how to compute **softmax** without overflow;
// - how a warp takes a whole row, so that several steps fuse into one kernel;
// - how an **online** method finds a maximum and a sum in the same pass;
// - what **layer norm** is, and how a formula from school ruins it.
//
// ## Softmax
//
// A model gives each possible next word a score. **Softmax** turns the scores into probabilities:
// it raises e to the power of each, and divides by the total. The results are positive and add up
// to 1.
//
// A `float` overflows to infinity at about e⁸⁹. But subtracting the same number from every score
// changes no result, since it scales the top and the bottom of each fraction alike. So we subtract
// the largest, and then no power is above 1. **Predict** both lines.

// %%
Array<float> scores = {100, 101, 102};

show(exp(scores) / sum(exp(scores)));
show(exp(scores - max(scores)) / sum(exp(scores - max(scores))));

// %% [markdown]
// Infinity over infinity is NaN, "not a number". The safe way takes three passes over a row: one
// for the maximum, one for the sum, and one to divide.
//
// Our job is many rows of 1,024 scores. Array expressions give the answer to check against.
// `record` does the check, and charts the version's useful bandwidth: one read and one write of the
// matrix, over its time. Taller is better, and the versions still to come show 0.

// %%
const int WIDTH = 1024;
int rows = 8192;
Array<float> x = 10 * randn(rows, WIDTH), y(rows, WIDTH);

Array<float> want = exp(x - reshape(max(x, 1), rows, 1));
want /= reshape(sum(want, 1), rows, 1);

double rate[4] = {};

void record(int version, double ms) {
    assert_close(y, want);
    y = 0;
    rate[version] = 2 * x.bytes() / ms / 1e6;
    printf("%.0f GB/s\n", rate[version]);
    bar({"threads", "warps", "online", "registers"}, rate).ylabel("GB/s");
}

// %% [markdown]
// ## Version 1: a thread for each row
//
// This is how you would write it for a CPU. `__expf` is the hardware's own quick version of `expf`,
// a little less exact. You have met both of this kernel's faults before: **predict** what they are.

// %%
__global__ void softmax_threads(float *y, const float *x) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    x += row * WIDTH; // from here on, both start at this row
    y += row * WIDTH;
    float top = -INFINITY, total = 0;
    for (int k = 0; k < WIDTH; k++)
        top = fmaxf(top, x[k]);
    for (int k = 0; k < WIDTH; k++)
        total += __expf(x[k] - top);
    float scale = 1 / total;
    for (int k = 0; k < WIDTH; k++)
        y[k] = __expf(x[k] - top) * scale;
}

record(0, time_ms([&] { softmax_threads<<<rows / 128, 128>>>(y, x); }));

// %% [markdown]
// Neighbouring lanes are a whole row apart, so nothing is coalesced. And a few thousand threads are
// far too few to hide the waits.
//
// ## Version 2: a warp for each row
//
// Each lane takes every 32nd element, and the warp combines its lanes' results. This time *every*
// lane needs the answer. `__shfl_xor_sync(mask, v, d)` pairs off lanes that are `d` apart, and each
// gets the other's `v`. After five rounds, all 32 hold the result. The criss-cross pattern is
// called a **butterfly**.
//
// ![Eight lanes swap values with the lane 4 away, then 2, then 1, and keep the larger. After three
// rounds every lane holds the maximum.](figures/butterfly.svg)

// %%
__device__ float warp_sum(float v) {
    for (int d = 16; d > 0; d /= 2)
        v += __shfl_xor_sync(0xffffffff, v, d);
    return v;
}

__device__ float warp_max(float v) {
    for (int d = 16; d > 0; d /= 2)
        v = fmaxf(v, __shfl_xor_sync(0xffffffff, v, d));
    return v;
}

// Where this lane's first element is. The next is 32 further on.
__device__ int first_of_lane() {
    return (blockIdx.x * blockDim.x + threadIdx.x) / 32 * WIDTH + threadIdx.x % 32;
}

__global__ void softmax_warps(float *y, const float *x) {
    x += first_of_lane();
    y += first_of_lane();
    float top = -INFINITY, total = 0;
    for (int k = 0; k < WIDTH; k += 32)
        top = fmaxf(top, x[k]);
    top = warp_max(top);
    for (int k = 0; k < WIDTH; k += 32)
        total += __expf(x[k] - top);
    float scale = 1 / warp_sum(total);
    for (int k = 0; k < WIDTH; k += 32)
        y[k] = __expf(x[k] - top) * scale;
}

record(1, time_ms([&] { softmax_warps<<<rows / 4, 128>>>(y, x); }));

// %% [markdown]
// Many times faster. Lesson 7 warned that steps cannot be fused when one needs other threads'
// results. Here they can, because all the threads concerned are in one warp.
//
// ## Version 3: online
//
// Must the sum wait until the maximum is known? Suppose that we go ahead with the largest score *so
// far*. When a larger one turns up, every term that we have added was measured from the wrong top.
// But all are wrong by the same factor, so one multiplication mends the lot:
//
//     total = total × exp(old top − new top) + exp(score − new top)
//
// A method that keeps its answer up to date as the data goes by is called **online**. **Predict**
// the total after each of these scores.

// %%
float top = -INFINITY, total = 0;
for (float next : {1, 1, 3, 2}) {
    float higher = fmaxf(top, next);
    total = total * expf(top - higher) + expf(next - higher);
    top = higher;
    printf("after %g: top %g, total %.3f\n", next, top, total);
}
assert_close(total, 2 * expf(1 - 3) + expf(3 - 3) + expf(2 - 3));

// %% [markdown]
// When the score of 3 arrives, our total of 2 shrinks to 0.271, and the new term adds 1. The same
// correction joins the lanes: each rescales its total from its own top to the warp's.

// %%
__global__ void softmax_online(float *y, const float *x) {
    x += first_of_lane();
    y += first_of_lane();
    float top = -INFINITY, total = 0;
    for (int k = 0; k < WIDTH; k += 32) {
        float higher = fmaxf(top, x[k]);
        total = total * __expf(top - higher) + __expf(x[k] - higher);
        top = higher;
    }
    float row_top = warp_max(top), scale = 1 / warp_sum(total * __expf(top - row_top));
    for (int k = 0; k < WIDTH; k += 32)
        y[k] = __expf(x[k] - row_top) * scale;
}

record(2, time_ms([&] { softmax_online<<<rows / 4, 128>>>(y, x); }));

// %% [markdown]
// It reads the row twice in place of three times, and yet the speed changes little. Our rows are
// short, so the repeated reads came from the caches anyway. The online method pays when a row is
// too long for them, or is never stored at all. The next lesson depends on that.
//
// ## Version 4: the row in registers
//
// A lane's share of a row is only 32 numbers, and those fit in its registers. Then memory is read
// once and written once, and no method can do less.

// %%
const int EACH = WIDTH / 32;

__global__ void softmax_registers(float *y, const float *x) {
    x += first_of_lane();
    y += first_of_lane();
    float mine[EACH], top = -INFINITY, total = 0;
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        mine[i] = x[32 * i];
        top = fmaxf(top, mine[i]);
    }
    top = warp_max(top);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        mine[i] = __expf(mine[i] - top);
        total += mine[i];
    }
    float scale = 1 / warp_sum(total);
#pragma unroll
    for (int i = 0; i < EACH; i++)
        y[32 * i] = mine[i] * scale;
}

record(3, time_ms([&] { softmax_registers<<<rows / 4, 128>>>(y, x); }));

// %% [markdown]
// It is the best of the four, and close to the speed of a plain copy. It gains less than its count
// of reads would suggest, because the caches had already saved many of the trips.
//
// ## Layer norm
//
// As numbers pass through a deep network they drift, and grow or shrink. **Layer norm** brings each
// row back to a standard size. It subtracts the row's **mean**, and divides by the square root of
// its **variance**, which is the mean of the squared distances from the mean. A tiny number is
// added to the variance, in case it is 0.
//
// ## A mistake, on purpose
//
// That seems to need two passes. But a formula from school gives the variance in one: the mean of
// the squares, less the square of the mean. This row is 9,999 and 10,001, again and again.
// **Predict** its variance.

// %%
// %%expect AssertionFailed
__global__ void variance_hasty(float *variance, const float *x) {
    float total = 0, squares = 0;
    for (int k = threadIdx.x; k < WIDTH; k += 32) {
        total += x[k];
        squares += x[k] * x[k];
    }
    float mean = warp_sum(total) / WIDTH;
    *variance = warp_sum(squares) / WIDTH - mean * mean;
}

Array<float> far_out = 9999 + arange<int>(WIDTH) % 2 * 2, variance(1);
variance_hasty<<<1, 32>>>(variance, far_out);
assert_close(variance, 1, 0.1, 0);

// %% [markdown]
// It should be 1. The formula is exact in algebra, but it asks for 100,000,001 less 100,000,000,
// and a `float` keeps only seven digits. Subtracting two nearly equal numbers leaves nothing but
// their rounding errors, which is called **cancellation**.
//
// With the row in registers, a second pass costs almost nothing. So subtract the mean first, and
// square afterwards. A real layer norm ends by multiplying each column by a **gain** and adding a
// **bias**, two numbers that the model has learned. We fuse that in too.

// %%
__global__ void layer_norm(float *y, const float *x, const float *gain, const float *bias) {
    x += first_of_lane();
    y += first_of_lane();
    float mine[EACH], total = 0, squares = 0;
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        mine[i] = x[32 * i];
        total += mine[i];
    }
    float mean = warp_sum(total) / WIDTH;
#pragma unroll
    for (int i = 0; i < EACH; i++)
        squares += (mine[i] - mean) * (mine[i] - mean);
    float scale = rsqrtf(warp_sum(squares) / WIDTH + 1e-5f);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        int column = 32 * i + threadIdx.x % 32;
        y[32 * i] = (mine[i] - mean) * scale * gain[column] + bias[column];
    }
}

auto gain = uniform(WIDTH), bias = uniform(WIDTH);

void norm_in_steps() {
    want = x - reshape(mean(x, 1), rows, 1);
    want = want * rsqrt(reshape(mean(want * want, 1), rows, 1) + 1e-5f) * gain + bias;
}

double steps_ms = time_ms([&] { norm_in_steps(); });
double fused_ms = time_ms([&] { layer_norm<<<rows / 4, 128>>>(y, x, gain, bias); });
assert_close(y, want);

bar({"Array expressions", "one kernel"}, {steps_ms, fused_ms}).ylabel("ms");

// %% [markdown]
// The expressions pass over the matrix six times, and the kernel twice. This is why
// machine-learning libraries ship a kernel of their own for each such operation.
//
// ## An online variance
//
// What if a row is too long for the registers? There is a safe way to take one pass, called
// **Welford's method**. Keep the mean so far, and the sum of the squared distances from it. Each
// new value moves the mean a little, and adds its distance from the old mean times its distance
// from the new. Nothing large is ever squared. **Predict** the result for the row that went wrong.

// %%
float centre = 0, squares = 0;
for (int k = 0; k < WIDTH; k++) {
    float from_old = far_out[k] - centre;
    centre += from_old / (k + 1);
    squares += from_old * (far_out[k] - centre);
}
printf("mean %.1f, variance %.3f\n", centre, squares / WIDTH);

// %% [markdown]
// Right, with the same `float`s. In a kernel each lane would do this for its share of the row, and
// the lanes would then join their results, much as in the online softmax.
//
// ## Recap
//
// - Subtract the maximum before `exp`, and the mean before squaring.
// - Give a row to a warp, or a very long one to a block. A butterfly leaves the result in every
//   lane.
// - Online softmax keeps a running maximum, and rescales its total whenever that rises. Welford's
//   method keeps a running mean.
// - A row that fits in registers need be read only once.
//
// After the exercises, go on to [Attention](29-attention.ipynb).
//
// ## Exercises

// %%
// %exercise join_totals

// %%
// %exercise rms_norm

// %%
// %exercise log_sum_exp
