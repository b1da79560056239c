// The tensor cores' instructions, for which a warp holds small matrices between its lanes.
//
// Every such matrix is a set of lines: the rows of A, the columns of B, the rows of C and D. Four
// neighbouring lanes share a line, and each takes a short run of its elements. So one run in each
// of the 32 lanes makes a block of eight lines, and a fragment is a list of blocks.
//
//     lane  0  0  1  1  2  2  3  3      a block of halves, whose runs are of two
//           4  4  5  5  6  6  7  7
//           ...
//
// PTX specifies this for mma. For wmma it is what the hardware does from compute capability 8.0.
#pragma once

#include "device/sim/program.h"

// Compiles a function once for each width of vector, of which the loader picks the host's.
// With the sanitizers that takes too long.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define FOR_EACH_HOST __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_HOST
#endif

enum {
    MAX_FRAGMENT_REGISTERS = 8,
    MAX_FRAGMENT_ELEMENTS = 16 * 256,
    BLOCK_LINES = 8,
    LINE_LANES = 4,
};

// The pairs of quads of mma.m8n8k4 in half precision each make a product of their own.
typedef enum { IN_BLOCKS, QUADS_ALONG, QUADS_ACROSS, QUADS_OF_FLOATS } Arrangement;

typedef struct {
    Type type;              // T_S8 or T_U8 for narrower integers too
    unsigned bits;          // of an element
    unsigned lines, length; // of the matrix
    bool by_columns;        // its lines are columns
    Arrangement arrangement;
    unsigned run;
    unsigned depth;     // 2 where blocks come in pairs, the second eight lines below the first
    unsigned registers; // that the instruction names, which may be the same ones over again
} Fragment;

typedef struct {
    unsigned line, along;
} Element;

static inline unsigned fragment_share(const Fragment *fragment) { // elements in each lane
    return fragment->lines * fragment->length / LANES;
}

static inline unsigned fragment_words(const Fragment *fragment) { // likewise, of 32 bits
    return fragment_share(fragment) * fragment->bits / 32;
}

static inline unsigned fragment_registers_used(const Fragment *fragment) { // without the repeats
    return fragment->bits == 64 ? fragment->registers : fragment_words(fragment);
}

// Which one a lane has at that index, counting from the low end of its first register.
Element fragment_element(const Fragment *fragment, unsigned lane, unsigned index);

// How a matrix lies in memory, and the requests in which the hardware moves it.
typedef struct {
    unsigned rows, row_bytes; // the stretches that are contiguous
    bool crosswise;           // they cross the fragment's lines
    bool by_rows;             // each lane names a row of 16 bytes, as for ldmatrix
    unsigned requests, request_bytes;
    struct {
        uint8_t row, byte;
    } corners[MAX_FRAGMENT_REGISTERS]; // of each block
} Tile;

typedef enum { SUM_PRODUCTS, COUNT_XOR, COUNT_AND } Combination;

// All that decoding works out for one instruction. Its site points to it.
typedef struct SimMatrix {
    // A product is D = A * B + C. The other instructions move one fragment, which is `d`.
    Fragment a, b, c, d;
    Tile tile;
    char role; // of what wmma loads or stores: 'a' to 'd'

    bool swapped;  // the hardware makes D's transpose, so our `a` is the instruction's B
    bool sparse;   // `a` holds half of each line, and the last two inputs say which
    unsigned step; // products that are added in one go, with one rounding
    Combination combination;
} Matrix;

// The Op's inputs are the registers of a, b and c, in that order and without repeats.
static inline const Operand *matrix_b(const Op *op) {
    return op->in + fragment_registers_used(&op->site->matrix->a);
}

static inline const Operand *matrix_c(const Op *op) {
    return matrix_b(op) + fragment_registers_used(&op->site->matrix->b);
}

// ---- forms.c

bool matrix_describe(const Form *form, Matrix *matrix); // false for a form that we lack

// ---- transfer.c

const Op *run_matrix_transfer(Warp *warp, const Op *op); // wmma.load, wmma.store and ldmatrix
const Op *run_matrix_move(Warp *warp, const Op *op);
void matrix_move_unset(Warp *warp, const Op *op);

// The lane whose register has that byte of what `lane` asks for in a request.
unsigned matrix_holder(const Matrix *matrix, unsigned lane, unsigned byte);

// ---- product.c

Handler matrix_choose_product(const Matrix *matrix);
const Op *run_matrix_product(Warp *warp, const Op *op);
void matrix_product_unset(Warp *warp, const Op *op);
const Op *matrix_refuse_part(Warp *warp, const Op *op); // when some of the warp's lanes are absent

// The terms of a sum are cut off KEPT_BITS below the largest exponent among them, which counts as
// at least one of the other two. The figures are those that the MATLAB-tensor-core project measured
// on an H100: github.com/north-numerical-computing/MATLAB-tensor-core, models/H100TC.m.
enum { KEPT_BITS = 25, LEAST_TOP = -133, LEAST_TOP_OF_HALF = -21 };

// ---- quick_product.c, and wide_product.h in its two widths

const Op *run_quick_product(Warp *warp, const Op *op); // of dense f16, bf16 or tf32
Handler matrix_avx2_product(void); // these two are for a host that has the code path of that name
Handler matrix_avx512_product(void);
