#include "device/check/sizes.h"

#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 4, MAX_VALUE = 1 << 24, POINTER_BYTES = 8, WIDEST_ALIGNMENT = 16 };

typedef struct {
    const SourceMap *sources;
    const Source *source; // of the token
    const Token *token;
    int depth;
} Reader;

static Reader reader_within(const Reader *outer, const Token *token) {
    return (Reader){outer->sources, outer->source, token, outer->depth + 1};
}

// If `name` is defined where it stands, gives the first token of what it is defined as.
typedef const Token *Definer(const Token *name);

static const Token *last_definition(Arena *arena, const Source *source, int last_line,
                                    const Token *name, Definer *defines) {
    const Token *found = NULL;
    for (const Token *token = lex(arena, source->text, false).first;
         token->kind != TOKEN_END && token->line <= last_line; token++)
        if (token_same(token, name) && defines(token))
            found = defines(token);
    return found;
}

// At the nearest definition above the name, or else the newest. Its token is NULL if there is none.
static Reader find_definition(Arena *arena, const Reader *from, const Token *name,
                              Definer *defines) {
    Reader found = reader_within(from, NULL);
    if (!from->sources || from->depth > MAX_DEPTH)
        return found;
    found.token = last_definition(arena, from->source, name->line, name, defines);
    for (size_t i = from->sources->count; !found.token && i--;) {
        found.source = &from->sources->sources[i];
        found.token = last_definition(arena, found.source, MAX_VALUE, name, defines);
    }
    return found;
}

// ---- Bounds

static long sum(Reader *reader);

// #define NAME value, or NAME = value
static const Token *value_of(const Token *name) {
    return token_is(name - 1, "define") ? name + 1 : token_is(name + 1, "=") ? name + 2 : NULL;
}

// A value that goes on with an operator which `sum` lacks is not known.
static long constant(const Reader *reader, const Token *name) {
    Arena arena = {0};
    Reader value = find_definition(&arena, reader, name, value_of);
    long result = value.token ? sum(&value) : 0;
    if (result && value.token->line == value.token[-1].line && value.token->kind != TOKEN_END &&
        !token_among(value.token, "; , }"))
        result = 0;
    arena_free(&arena);
    return result;
}

static long bracketed(const Reader *reader, const Token *open) {
    Reader inner = reader_within(reader, open + 1);
    long value = sum(&inner);
    return inner.token == open->partner ? value : 0;
}

// factor = number | name | "(" sum ")"
static long factor(Reader *reader) {
    const Token *token = reader->token;
    if (reader->depth > 2 * MAX_DEPTH || token->kind == TOKEN_END)
        return 0;
    reader->token = token_skip(token);
    long value = token_is(token, "(")        ? bracketed(reader, token)
                 : token->kind == TOKEN_NAME ? constant(reader, token)
                                             : strtol(token->text, NULL, 0);
    return value > 0 && value < MAX_VALUE ? value : 0;
}

// product = factor (("*" | "/") factor)*
static long product(Reader *reader) {
    long value = factor(reader);
    while (value && value < MAX_VALUE && token_among(reader->token, "* /")) {
        bool times = token_is(reader->token++, "*");
        long other = factor(reader);
        value = !other ? 0 : times ? value * other : value / other;
    }
    return value < MAX_VALUE ? value : 0;
}

// sum = product (("+" | "-") product)*
static long sum(Reader *reader) {
    long value = product(reader);
    while (value && token_among(reader->token, "+ -")) {
        bool plus = token_is(reader->token++, "+");
        long other = product(reader);
        value = !other ? 0 : plus ? value + other : value - other;
    }
    return value > 0 && value < MAX_VALUE ? value : 0;
}

size_t sizes_of_bound(const SourceMap *sources, const Source *source, const Token *open) {
    return (size_t)bracketed(&(Reader){sources, source, open, -1}, open);
}

// ---- Types

typedef struct {
    size_t size, alignment;
} Layout;

static size_t size_of_number(const char *name, size_t length) {
    static const char *const numbers[] = {
        "char uchar bool int8_t uint8_t",
        "short ushort half __half __nv_bfloat16 int16_t uint16_t",
        "int unsigned float int32_t uint32_t uint",
        "long ulong longlong ulonglong double size_t int64_t uint64_t",
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (text_among(name, length, numbers[i]))
            return (size_t)1 << i;
    return 0;
}

// A vector of three is aligned as its parts are, and the others as a whole.
static Layout built_in(const Token *type) {
    size_t length = (size_t)type->length, size = size_of_number(type->text, length);
    if (size || !length || !strchr("1234", type->text[length - 1]))
        return (Layout){size, size};
    size_t part = size_of_number(type->text, length - 1);
    size_t count = (size_t)(type->text[length - 1] - '0');
    size = count * part;
    return (Layout){size, count == 3 ? part : size < WIDEST_ALIGNMENT ? size : WIDEST_ALIGNMENT};
}

// struct NAME {...}, or typedef struct [tag] {...} NAME;
static const Token *body_of(const Token *name) {
    if (token_among(name - 1, "struct class") && token_is(name + 1, "{"))
        return name + 1;
    const Token *open = token_is(name - 1, "}") ? name[-1].partner : NULL;
    if (!open || open > name || !token_is(name + 1, ";"))
        return NULL;
    const Token *keyword = token_is(open - 1, "struct") ? open - 1 : open - 2;
    return token_is(keyword, "struct") && token_is(keyword - 1, "typedef") ? open : NULL;
}

static size_t round_up(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static Layout layout_of(const Reader *reader, const Token *type);

// members = type declarator ("," declarator)* ";"
// declarator = "*"* name ("[" sum "]")* ("=" value | "{" values "}")?
// Returns the token after them, or NULL if they are not like that.
static const Token *add_members(const Reader *reader, const Token *at, Layout *whole) {
    const Token *type = NULL;
    for (; at->kind == TOKEN_NAME && (at[1].kind == TOKEN_NAME || token_among(at + 1, "* ::"));
         at += 1 + token_is(at + 1, "::"))
        if (!token_is(at, "const") &&
            !(type && token_among(type, "long short") && token_is(at, "int")))
            type = at;
    for (; type; at++) {
        Layout member =
            token_is(at, "*") ? (Layout){POINTER_BYTES, POINTER_BYTES} : layout_of(reader, type);
        while (token_among(at, "* const __restrict__"))
            at++;
        if (at++->kind != TOKEN_NAME)
            return NULL;
        for (; token_is(at, "[") && member.size < MAX_VALUE; at = token_skip(at))
            member.size *= (size_t)bracketed(reader, at);
        if (!member.size || !token_among(at, "; , = {"))
            return NULL;
        whole->size = round_up(whole->size, member.alignment) + member.size;
        if (member.alignment > whole->alignment)
            whole->alignment = member.alignment;
        while (at->kind != TOKEN_END && !token_among(at, "; ,"))
            at = token_skip(at);
        if (!token_is(at, ","))
            return at + 1;
    }
    return NULL;
}

// The token after a declaration that takes no room, such as a method's. NULL if it is not one.
static const Token *skip_roomless(const Token *at) {
    if (token_among(at, "public private protected ;"))
        return at + (token_is(at, ";") ? 1 : 2);
    bool is_roomless = token_among(at, "static typedef using"), is_initialised = false;
    for (; at->kind != TOKEN_END && !token_among(at, "; { }"); at = token_skip(at)) {
        if (token_among(at, "virtual alignas __align__ __attribute__") ||
            (token_is(at, "(") && token_is(at + 1, "*") && !is_initialised))
            return NULL;
        is_initialised |= token_is(at, "=");
        is_roomless |= token_is(at, "operator") || (token_is(at, "(") && !is_initialised);
    }
    return is_roomless && at->kind != TOKEN_END ? token_skip(at) : NULL;
}

static Layout layout_of(const Reader *reader, const Token *type) {
    Layout whole = built_in(type);
    if (whole.size || token_is(type + 1, "<"))
        return whole;
    Arena arena = {0};
    Reader body = find_definition(&arena, reader, type, body_of);
    const Token *at = body.token ? body.token + 1 : NULL;
    whole.alignment = 1;
    while (at && at < body.token->partner)
        at = skip_roomless(at) ? skip_roomless(at) : add_members(&body, at, &whole);
    whole.size = at && whole.size < MAX_VALUE ? round_up(whole.size, whole.alignment) : 0;
    arena_free(&arena);
    return whole;
}

size_t sizes_of_type(const SourceMap *sources, const Source *source, const Token *type) {
    return layout_of(&(Reader){sources, source, type, 0}, type).size;
}
