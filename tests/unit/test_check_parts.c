// The checker's reading of declarations, and its bitmap of written bytes against a plain model.
#include "../sim/random.h"
#include "common/base/mem.h"
#include "common/base/spelling.h"
#include "device/check/declaration.h"
#include "device/check/subscript.h"
#include "device/check/written.h"
#include "expect.h"

static uint64_t seed = 1;

static void test_names(void) {
    EXPECT_TEXT(name_unmangled("_ZZ4blurPKiPiiE4tile").text, "tile");
    EXPECT_TEXT(name_unmangled("_ZZ1kILi16EEvPfE3a1b_0").text, "a1b");
    EXPECT_TEXT(name_unmangled("_ZZ1kILi512EEvPKfPfiE6shared").text, "shared");
    EXPECT_TEXT(name_unmangled("_ZZN2nb4tileEPfPK6__halfS3_E2sa").text, "sa");
    EXPECT_TEXT(name_unmangled("_ZZ1kPA8_fE4rows").text, "rows");
    EXPECT_TEXT(name_unmangled("_ZN2ns4tapsE").text, "taps");
    EXPECT_TEXT(name_unmangled("table").text, "table");
    EXPECT_TEXT(spelling_bare("demo::scale<std::byte>").text, "scale");
    const char *arguments = "(float *)&d_a[3]\nrows[i] + 4\np->data\nraw_pointer_cast(v.data())\n"
                            "reinterpret_cast<float4 *>(b)\nNULL";
    const char *names[] = {"d_a", "rows[i]", "p->data", "v", "b", "", ""};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        EXPECT_TEXT(declaration_argument(arguments, i).text, names[i]);
}

static const char *const kernel =
    "#define SIDE (2 * 8) // the tile\r\n"
    "const int halo = 1;\n"
    "__global__ void k(Pair<int, int> p, const double *__restrict__ in) {\n"
    "    __shared__ unsigned long long a[4], tile[SIDE][SIDE + 2 * halo];\n"
    "    float own[SIDE / 4]; /* if */\n"
    "    tile[0][a[1]] += own[a[0]];\n"
    "}\n";

static void test_declarations(void) {
    SourceMap map = {0};
    source_map_add(&map, "c", "cell 1", kernel);
    Place use = {map.sources, 6, 0};
    Declaration found = {0};
    EXPECT(declaration_find(&map, use, "tile", "__shared__", &found));
    EXPECT(found.rank == 2 && found.extents[0] == 16 && found.extents[1] == 18);
    EXPECT_INT(found.element_size, 8);
    EXPECT(declaration_local(&map, use, 16, &found));
    EXPECT_TEXT(found.name.text, "own");
    EXPECT(declaration_parameter(&map, use, "k", 1, &found));
    EXPECT_TEXT(found.name.text, "in");
    EXPECT_TEXT(found.type.text, "double");
    EXPECT(!declaration_parameter(&map, use, "k", 2, &found));
    EXPECT(declaration_updates(use, "tile") && !declaration_updates(use, "own"));
    EXPECT(!declaration_mentions(map.sources, 1, 7, "if"));
    source_map_free(&map);
}

// The sizes are those that g++ gives, and 0 where the text is not to be trusted.
static void test_sizes_of_structs(void) {
    static const struct {
        const char *text;
        size_t size;
    } cases[] = {
        {"struct S { char tag; double w; short k[3]; float x; };", 32},
        {"typedef struct tag { unsigned char r, g, b; } S;", 3},
        {"struct V { float x, y, z; }; struct S { int n; V corner[2]; float3 at; };", 40},
        {"class S { public: static const int Z = 3; long long int id = f(); char *p, c[Z];\n"
         "  float len() const { return 1; } S &operator=(int); private: float4 z; };",
         48},
        {"#define K (2 << 2)\nstruct S { int a[K]; };", 0},
        {"#define K 2 << 2\nstruct S { int a[K]; };", 0},
        {"struct S { int a : 3, b : 5; };", 0},
        {"struct S { alignas(16) int a; };", 0},
        {"struct S : Base { int a; };", 0},
        {"struct S { int a; virtual void f(); };", 0},
        {"struct S { int a; void (*f)(int); };", 0},
        {"struct S { int a; union { int b; float c; }; };", 0},
        {"struct S { S inner; };", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SourceMap map = {0};
        source_map_add(&map, "c", "cell 1", phrase("%s\n__shared__ S s[];", cases[i].text).text);
        Declaration found = {0};
        EXPECT(declaration_find(&map, (Place){0}, "s", "__shared__", &found));
        EXPECT_INT(found.element_size, cases[i].size);
        source_map_free(&map);
    }
}

static void test_subscripts(void) {
    Source source = {"c", "cell 1",
                     "int x = p.y <= 3, y = blockIdx.x;\n"
                     "for (int k = -1; k <= 1; k++)\n"
                     "    a[y] = b[3 * (x + k)] + c[n - d[y] % 2] + p.e[0];\n"};
    Place kernel_start = {&source, 1, 0}, use = {&source, 3, 0};
    Subscript a = subscript_at(kernel_start, use, "a"), b = subscript_at(kernel_start, use, "b"),
              c = subscript_at(kernel_start, use, "c");
    EXPECT(a.alone && a.by_block && !a.by_thread && !a.inclusive && !a.loops && !a.from_data);
    EXPECT_TEXT(b.text.text, "3 * (x + k)");
    EXPECT(b.factor == 3 && b.loops && b.around && b.inclusive && !b.by_block);
    EXPECT(c.mirrored && c.from_data && c.folded);
    EXPECT_TEXT(subscript_at(kernel_start, use, "e").text.text, "");
}

// Whatever is done to the text, a declaration that is found lies within it.
static void test_damaged_text(void) {
    for (int round = 0; round < 2000; round++) {
        char text[512];
        size_t length = strlen(kernel);
        memcpy(text, kernel, length + 1);
        for (int i = 0; i < 4; i++)
            text[random_below(&seed, length)] = "[](){},;=*#/< 0"[random_below(&seed, 15)];
        text[length - random_below(&seed, length / 2)] = 0;
        Source source = {"c", "cell 1", text};
        SourceMap map = {&source, 1};
        Place use = {&source, 6, 0};
        Declaration found = {0};
        declaration_find(&map, use, "tile", "__shared__", &found);
        declaration_local(&map, use, 16, &found);
        declaration_parameter(&map, use, "k", 1, &found);
        declaration_updates(use, "tile");
        subscript_at((Place){&source, 3, 0}, use, "tile");
        declaration_argument(text, random_below(&seed, 7));
        EXPECT(found.place.line <= 7 && found.rank <= DECLARATION_MAX_RANK);
    }
}

static void test_written_against_a_model(void) {
    enum { SIZE = 300 };
    bool model[SIZE] = {false};
    Written written = {0};
    written_reset(&written, SIZE, false);
    for (int round = 0; round < 5000; round++) {
        size_t offset = random_below(&seed, SIZE), size = random_below(&seed, SIZE - offset + 1),
               missing = 0, run = 0;
        bool value = random_below(&seed, 4);
        written_set(&written, offset, size, value);
        memset(model + offset, value, size);
        for (size_t i = 0; i < SIZE; i++)
            missing += !model[i];
        offset = random_below(&seed, SIZE);
        while (offset + run < SIZE && model[offset + run] == model[offset])
            run++;
        EXPECT_INT(written.missing, missing);
        EXPECT_INT(written_any(&written, offset, 1), model[offset]);
        EXPECT_INT(written_run(&written, offset, SIZE, model[offset]), run);
    }
    written_reset(&written, 0, true);
}

int main(void) {
    test_names();
    test_declarations();
    test_sizes_of_structs();
    test_subscripts();
    test_damaged_text();
    test_written_against_a_model();
    return expect_status();
}
