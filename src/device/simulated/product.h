// The one matrix product behind cuBLAS's gemm in all its forms, and cuBLASLt's:
//
//     D = finish(alpha op(A) op(B) + beta C + bias)
#pragma once

#include "device/simulated/elements.h"

// cublasComputeType_t
enum {
    COMPUTE_16F = 64,
    COMPUTE_16F_PEDANTIC,
    COMPUTE_32F = 68,
    COMPUTE_32F_PEDANTIC,
    COMPUTE_64F,
    COMPUTE_64F_PEDANTIC,
    COMPUTE_32I,
    COMPUTE_32I_PEDANTIC,
    COMPUTE_FAST_16F,
    COMPUTE_FAST_16BF,
    COMPUTE_FAST_TF32 = 77,
};

typedef struct {
    const void *device;
    cudaDataType type;
    int rows, columns, pitch; // as it is stored, before any transposing
    bool by_row;
    int op;
} Operand;

typedef enum { FINISH_PLAIN, FINISH_RELU, FINISH_GELU } Finish;

typedef struct {
    Operand a, b, c, d;
    int compute;
    Number alpha, beta;
    const void *bias; // NULL, or a value for each row
    cudaDataType bias_type;
    Finish finish;
} Product;

// Those of op(operand).
int product_rows(const Operand *operand);
int product_columns(const Operand *operand);

bool product_has_room(const Operand *operand); // its pitch is enough

// Whether cuBLAS has a product of these types. Ends the cell at a type that only a GPU has.
bool product_has_types(const Product *product);

// NULL, or why cuBLAS has no kernel for those addresses and sizes, to follow the call's name.
const char *product_misfit(const Product *product);

cudaDataType product_scale_type(const Product *product); // that of alpha and beta

// Within a library's call, for operands that agree in shape.
void product_run(const Product *product);
