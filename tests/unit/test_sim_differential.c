// The simulator against a real GPU, on every instruction, with each code path.
//
// tests/sim/recorded.txt has a line for each kernel of tests/sim/forms.txt: a hash of the GPU's
// results, or for an approximate instruction a sample of them. Given the file that
// tests/sim/record.c writes, this shows the first differences and writes recorded.txt anew.
#include "../sim/cases.h"
#include "../sim/random.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "device/sim/lanes/floats.h"
#include "expect.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define RECORDED "tests/sim/recorded.txt"
enum { SAMPLE_STEP = 13, DIFFERENCES_SHOWN = 4, LARGEST_FILE = 1 << 28 };

static Inputs inputs;

// ---- Comparing

// Which double-precision NaN comes out may differ from the GPU's, though not between our paths.
static void settle_nans(const Case *test, Results results) {
    for (size_t slot = 0; slot < RESULTS; slot++)
        for (size_t thread = 0; test->results[slot] == T_F64 && thread < THREADS; thread++)
            if (isnan(double_of(results[thread][slot])))
                results[thread][slot] = INT64_MAX;
}

static bool is_close(const Case *test, uint64_t got, uint64_t want) {
    if (got == want || !test->approximate)
        return got == want;
    Type type = test->results[0];
    double x = float_value(type, got), y = float_value(type, want);
    double ulps = fabs((double)(int64_t)(got - want));
    return (isnan(x) && isnan(y)) || fabs(x - y) <= test->margin ||
           (!isnan(x) && !isnan(y) && ulps <= test->ulps);
}

static void write_line(Buf *out, const Case *test, Results results) {
    buf_printf(out, "%s\t", test->text);
    if (!test->approximate)
        buf_printf(out, "%08" PRIx64, hash_bytes(results, sizeof(Results)) >> 32);
    for (size_t thread = 0; test->approximate && thread < THREADS; thread += SAMPLE_STEP)
        buf_printf(out, "%s%" PRIx64, thread ? " " : "", results[thread][0]);
    buf_putc(out, '\n');
}

static bool matches_line(const Case *test, Results results, const char *line) {
    size_t length = strlen(test->text);
    if (strncmp(line, test->text, length) != 0 || line[length] != '\t')
        return false;
    char *next = (char *)line + length;
    if (!test->approximate)
        return strtoull(next, NULL, 16) == hash_bytes(results, sizeof(Results)) >> 32;
    for (size_t thread = 0; thread < THREADS; thread += SAMPLE_STEP)
        if (!is_close(test, results[thread][0], strtoull(next, &next, 16)))
            return false;
    return true;
}

static void show_differences(const Case *test, Results got, Results want) {
    unsigned count = 0;
    for (size_t thread = 0; thread < THREADS; thread++) {
        if (is_close(test, got[thread][0], want[thread][0]) && got[thread][1] == want[thread][1])
            continue;
        if (!count++)
            printf("%s\n", test->text);
        for (size_t slot = 0; count <= DIFFERENCES_SHOWN && slot < INPUTS; slot++)
            if (test->inputs[slot])
                printf("  %c=%" PRIx64, (int)('a' + slot),
                       inputs[test->inputs[slot]][slot][thread]);
        if (count <= DIFFERENCES_SHOWN)
            printf("  gives %" PRIx64 " %" PRIx64 ", not %" PRIx64 " %" PRIx64 "\n", got[thread][0],
                   got[thread][1], want[thread][0], want[thread][1]);
    }
    if (!EXPECT_INT(count, 0))
        fflush(stdout);
}

// ---- Running

typedef struct {
    SimProgram *program;
    Sim *sim;
    SimModule *module;
    uint64_t parameters[3];
    Results results;
} Bench;

static Bench *bench_create(const Suite *suite) {
    Bench *bench = mem_alloc(sizeof *bench);
    char *error = NULL;
    bench->program = sim_program_parse(suite->ptx.data, suite->ptx.length, &error);
    if (!EXPECT_TEXT(error ? error : "", ""))
        exit(1);
    bench->sim = sim_create(1 << 20);
    bench->module = sim_module_load(bench->sim, bench->program, 0);
    bench->parameters[0] = sim_borrow(bench->sim, inputs, sizeof inputs, 1ULL << 40)->address;
    bench->parameters[1] =
        sim_borrow(bench->sim, bench->results, sizeof(Results), 1ULL << 41)->address;
    bench->parameters[2] = sim_alloc(bench->sim, SIM_REGION_DEVICE, 0, sizeof(Results))->address;
    return bench;
}

static void bench_destroy(Bench *bench) {
    sim_module_unload(bench->module);
    sim_destroy(bench->sim);
    sim_program_free(bench->program);
    free(bench);
}

// Returns a hash of every bit of the results.
static uint64_t run_case(Bench *bench, const Case *test, size_t index) {
    memset(bench->results, 0, sizeof(Results));
    SimFault *fault =
        sim_launch(&(SimLaunch){.module = bench->module,
                                .kernel = sim_program_kernel_at(bench->program, index),
                                .grid = {THREADS / BLOCK_THREADS, 1, 1},
                                .block = {BLOCK_THREADS, 1, 1},
                                .parameters = bench->parameters});
    if (!EXPECT(!fault))
        fprintf(stderr, "  fault %d in %s\n", fault->kind, test->text);
    sim_fault_free(fault);
    uint64_t exact = hash_bytes(bench->results, sizeof(Results));
    settle_nans(test, bench->results);
    return exact;
}

// `exact` has the first path's hash for each case.
static void check_against_recorded(const Suite *suite, const char *line, uint64_t *exact) {
    Bench *bench = bench_create(suite);
    while (*line == '#')
        line = text_next_line(line);
    for (size_t i = 0; i < suite->cases.count; i++, line = text_next_line(line)) {
        const Case *test = &suite->cases.at[i];
        uint64_t hash = run_case(bench, test, i);
        if (!exact[i])
            exact[i] = hash;
        if (!EXPECT(matches_line(test, bench->results, line)) || !EXPECT(exact[i] == hash))
            fprintf(stderr, "  on the %s path: %s\n", sim_path_name(), test->text);
    }
    EXPECT_TEXT(line, "");
    bench_destroy(bench);
}

// The file has each case's text on a line, and then its Results.
static void check_against_gpu(const Suite *suite, const Buf *file) {
    static Results want;
    Bench *bench = bench_create(suite);
    Buf recorded = {0};
    buf_puts(&recorded, "# Version 1. Results from a real GPU: see docs/simulator.md.\n");
    size_t at = 0;
    for (size_t i = 0; i < suite->cases.count; i++, at += sizeof want) {
        const Case *test = &suite->cases.at[i];
        size_t length = strlen(test->text);
        if (!EXPECT(at + length + sizeof want < file->length &&
                    memcmp(file->data + at, test->text, length) == 0))
            exit(1);
        at += length + 1;
        memcpy(want, file->data + at, sizeof want);
        settle_nans(test, want);
        run_case(bench, test, i);
        show_differences(test, bench->results, want);
        write_line(&recorded, test, want);
    }
    EXPECT(file_replace(RECORDED, recorded.data, recorded.length));
    buf_free(&recorded);
    bench_destroy(bench);
}

int main(int argc, char **argv) {
    Buf forms = {0}, expected = {0};
    EXPECT(file_read("tests/sim/forms.txt", LARGEST_FILE, &forms));
    EXPECT(file_read(argc > 1 ? argv[1] : RECORDED, LARGEST_FILE, &expected));
    Suite suite = suite_generate(buf_text(&forms));
    inputs_generate(inputs);
    uint64_t *exact = mem_alloc(suite.cases.count * sizeof *exact);

    static const char *const paths[] = {"scalar", "portable", "avx2", "eager-avx2", "eager-avx512"};
    for (size_t i = 0; i < COUNT_OF(paths) && argc == 1; i++) {
        setenv("WARPBOOK_SIM_PATH", paths[i], 1);
        if (strcmp(sim_path_name(), paths[i]) == 0)
            check_against_recorded(&suite, buf_text(&expected), exact);
    }
    if (argc > 1)
        check_against_gpu(&suite, &expected);
    free(exact);
    suite_free(&suite);
    buf_free(&forms);
    buf_free(&expected);
    return expect_status();
}
