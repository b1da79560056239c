// Reads declarations out of the user's text, from its tokens alone.
#include "device/check/declaration.h"

#include "common/base/lex.h"
#include "common/base/spelling.h"
#include "common/base/text.h"
#include "device/check/sizes.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// ---- Names

Name name_from(const char *text, size_t length) {
    Name name = {{0}};
    if (length >= sizeof name.text)
        for (length = sizeof name.text - 1; length && (text[length] & 0xC0) == 0x80;)
            length--;
    memcpy(name.text, text, length);
    return name;
}

// A mangled variable ends with its name's length, its name, and perhaps "E" or "_0". A function's
// own follows an "E", after parameters whose digits need not be lengths, as in S3_ or A16_.
Name name_unmangled(const char *symbol) {
    bool is_local = text_starts(symbol, "_ZZ");
    size_t length = strcspn(symbol, "$");
    Name best = name_from(symbol, length);
    for (const char *at = symbol; text_starts(symbol, "_Z") && at < symbol + length; at++) {
        if (is_local && (at == symbol || at[-1] != 'E'))
            continue;
        char *name = NULL;
        size_t size = isdigit((unsigned char)*at) ? strtoul(at, &name, 10) : 0;
        if (size && at[-2] == 'L' && islower((unsigned char)at[-1]) && *name == 'E') {
            at = name; // a template's argument, as in Li512E
            continue;
        }
        if (!size || size > (size_t)(symbol + length - name))
            continue;
        const char *rest = name + size;
        if (rest == symbol + length || text_equal(rest, "E") ||
            (*rest == '_' && rest[1] && !rest[strspn(rest, "_0123456789")]))
            best = name_from(name, size);
        at = is_local ? at : rest - 1;
    }
    return best;
}

static Name name_of(const Token *token) {
    return name_from(token->text, (size_t)token->length);
}

// The variable that starts at `first`, with its members and, unless its address is taken,
// subscripts.
static Name variable_at(const Token *first, bool address_taken) {
    const Token *last = first;
    for (;;) {
        if (token_among(last + 1, ". ->") && last[2].kind == TOKEN_NAME && !token_is(last + 3, "("))
            last += 2;
        else if (token_is(last + 1, "[") && last[1].partner->kind != TOKEN_END && !address_taken)
            last = last[1].partner;
        else
            return name_from(first->text, (size_t)(token_after(last) - first->text));
    }
}

Name declaration_argument(const char *arguments, size_t index) {
    Arena arena = {0};
    Name name = {{0}};
    bool address_taken = false, in_template = false;
    for (const Token *token = lex(&arena, arguments ? arguments : "", false).first;
         token->kind != TOKEN_END && !*name.text; token++) {
        if ((size_t)token->line != index + 1)
            continue;
        if (token_is(token, "(") && token->partner->kind != TOKEN_END &&
            token_is(token->partner - 1, "*"))
            token = token->partner; // a cast
        else if (token_among(token, "< >"))
            in_template = token_is(token, "<");
        else if (token_is(token, "&"))
            address_taken = true;
        else if (token->kind == TOKEN_NAME && !in_template && !token_among(token + 1, "( < ::") &&
                 !token_among(token, "NULL nullptr"))
            name = variable_at(token, address_taken);
    }
    arena_free(&arena);
    return name;
}

// ---- Declarations

static bool is_qualifier(const Token *token) {
    return token_among(token,
                       "const volatile static extern struct constexpr __restrict__ __restrict "
                       "__shared__ __device__ __constant__ __managed__ __align__ alignas");
}

static Declaration declared(const SourceMap *sources, const Source *source, const Token *type,
                            const Token *name) {
    Declaration found = {.name = name_of(name),
                         .type = name_of(type),
                         .element_size = sizes_of_type(sources, source, type),
                         .place = {source, name->line, 0}};
    for (const Token *open = name + 1; token_is(open, "[") && found.rank < DECLARATION_MAX_RANK;
         open = token_skip(open))
        found.extents[found.rank++] = sizes_of_bound(sources, source, open);
    return found;
}

// If `name` is declared by "qualifiers type a[..], b = .., name", gives the last word of the type.
// The statement must have `keyword`, unless that is NULL.
static const Token *type_of(const Token *name, const char *keyword) {
    const Token *first = name, *type = NULL;
    if (!token_among(name + 1, "[ , ; ="))
        return NULL;
    while (first[-1].kind != TOKEN_END && first[-1].kind != TOKEN_DIRECTIVE &&
           !token_among(first - 1, "; { } ( ["))
        first = token_among(first - 1, ") ]") && first[-1].partner && first[-1].partner < first
                    ? first[-1].partner
                    : first - 1;
    bool has_keyword = !keyword, in_type = true;
    int angles = 0;
    for (const Token *token = first; token < name; token = token_skip(token)) {
        angles += token_is(token, "<") - token_is(token, ">");
        if (angles && in_type && type) // a template's arguments
            continue;
        has_keyword = has_keyword || token_is(token, keyword);
        in_type = in_type && !token_among(token, "= return else if for while") &&
                  !token_among(token + 1, "[ , =");
        if (in_type && token->kind == TOKEN_NAME && !is_qualifier(token) &&
            !(type && token_among(type, "long short") && token_is(token, "int")))
            type = token;
    }
    return has_keyword && (in_type || token_is(name - 1, ",")) && !token_is(name - 1, "*") ? type
                                                                                           : NULL;
}

static bool find_in(const SourceMap *sources, const Source *source, int last_line, const char *name,
                    const char *keyword, Declaration *found) {
    Arena arena = {0};
    bool any = false;
    for (const Token *token = lex(&arena, source->text, true).first;
         token->kind != TOKEN_END && token->line <= last_line; token++) {
        const Token *type = token_is(token, name) ? type_of(token, keyword) : NULL;
        if (type)
            *found = declared(sources, source, type, token);
        any = any || type;
    }
    arena_free(&arena);
    return any;
}

bool declaration_find(const SourceMap *sources, Place use, const char *name, const char *keyword,
                      Declaration *found) {
    if (use.source && find_in(sources, use.source, use.line, name, keyword, found))
        return true;
    for (size_t i = sources ? sources->count : 0; i--;)
        if (find_in(sources, &sources->sources[i], INT_MAX, name, keyword, found))
            return true;
    return false;
}

static size_t declared_bytes(const Declaration *declaration) {
    size_t bytes = declaration->element_size;
    for (unsigned i = 0; i < declaration->rank; i++)
        bytes *= declaration->extents[i];
    return bytes;
}

static const Token *lex_line(Arena *arena, Place place) {
    size_t length = 0;
    const char *line = source_line(place, &length);
    return lex(arena, arena_strndup(arena, line, length), false).first;
}

static bool is_local_array(const Declaration *array) {
    Place at = array->place;
    return array->rank && !declaration_mentions(at.source, at.line, at.line, "__shared__") &&
           !declaration_mentions(at.source, at.line, at.line, "__constant__");
}

bool declaration_local(const SourceMap *sources, Place use, size_t size, Declaration *found) {
    Arena arena = {0};
    size_t candidates = 0;
    bool exact = false;
    for (const Token *token = lex_line(&arena, use); token->kind != TOKEN_END && !exact; token++) {
        Declaration array;
        if (token->kind != TOKEN_NAME || !token_is(token + 1, "[") ||
            !find_in(sources, use.source, use.line, name_of(token).text, NULL, &array) ||
            !is_local_array(&array))
            continue;
        candidates += !candidates || !text_equal(found->name.text, array.name.text);
        *found = array;
        exact = declared_bytes(&array) == size;
    }
    arena_free(&arena);
    return exact || candidates == 1;
}

static bool read_parameter(const SourceMap *sources, const Source *source, const Token *open,
                           size_t index, Declaration *found) {
    const Token *type = NULL, *name = NULL;
    size_t commas = 0;
    int angles = 0;
    for (const Token *token = open + 1; token < open->partner; token = token_skip(token)) {
        angles += token_is(token, "<") - token_is(token, ">");
        commas += !angles && token_is(token, ",");
        if (!angles && commas == index && token->kind == TOKEN_NAME && !is_qualifier(token)) {
            type = name;
            name = token;
        }
    }
    if (!type)
        return false;
    // A struct that is passed by value is no element, even if it holds a pointer.
    bool points = token_is(name + 1, "[");
    for (const Token *token = type; token < name; token++)
        points |= token_is(token, "*");
    *found = (Declaration){.name = name_of(name),
                           .type = name_of(type),
                           .element_size = sizes_of_type(points ? sources : NULL, source, type),
                           .place = {source, name->line, 0}};
    return true;
}

bool declaration_parameter(const SourceMap *sources, Place start, const char *kernel, size_t index,
                           Declaration *found) {
    Arena arena = {0};
    Phrase name = spelling_bare(kernel);
    const Token *open = NULL;
    for (const Token *token = lex(&arena, start.source ? start.source->text : "", true).first;
         token->kind != TOKEN_END && token->line <= start.line; token++)
        if (token_is(token, name.text) && token_is(token + 1, "("))
            open = token + 1;
    bool known = open && read_parameter(sources, start.source, open, index, found);
    arena_free(&arena);
    return known;
}

bool declaration_mentions(const Source *source, int first, int last, const char *text) {
    Arena arena = {0};
    size_t length = strlen(text);
    bool found = false;
    for (const Token *token = lex(&arena, source && length ? source->text : "", true).first;
         !found && token->kind != TOKEN_END && token->line <= last; token++)
        found = token->line >= first && text_starts(token->text, text) &&
                (size_t)token->length <= length;
    arena_free(&arena);
    return found;
}

bool declaration_has_any(Place place, const char *words) {
    Arena arena = {0};
    bool found = false;
    for (const Token *token = lex_line(&arena, place); token->kind != TOKEN_END; token++)
        found |= token_among(token, words);
    arena_free(&arena);
    return found;
}

bool declaration_only_calculates(Place place) {
    Arena arena = {0};
    bool calculates = false, chooses = false;
    for (const Token *token = lex_line(&arena, place); token->kind != TOKEN_END; token++) {
        calculates |= token_among(token, "/ % /= %=") ||
                      (token->kind == TOKEN_NAME && token_is(token + 1, "("));
        chooses |= token_among(token, "if for while switch assert ? && ||");
    }
    arena_free(&arena);
    return calculates && !chooses;
}

bool declaration_uses_member(Place place, const char *name, bool of_scalar) {
    Arena arena = {0};
    bool is_named = false, of_it = false, of_any = false;
    for (const Token *token = lex_line(&arena, place); token->kind != TOKEN_END; token++) {
        const Token *after = token + 1;
        while (token_is(after, "["))
            after = token_skip(after);
        bool has_member = token->kind == TOKEN_NAME && token_is(after, ".") &&
                          (after > token + 1 || (of_scalar && token_is(after + 2, "[")));
        is_named |= token_is(token, name) && token_among(token + 1, "[ .");
        of_it |= token_is(token, name) && has_member;
        of_any |= has_member;
    }
    arena_free(&arena);
    return is_named ? of_it : of_any;
}

bool declaration_updates(Place place, const char *name) {
    Arena arena = {0};
    bool found = false;
    for (const Token *token = lex_line(&arena, place); !found && token->kind != TOKEN_END;
         token++) {
        if (!token_is(token, name))
            continue;
        const Token *after = token + 1;
        while (token_among(after, "[ )"))
            after = token_skip(after);
        found = *after->text && strchr("+-|", *after->text) &&
                (after->text[1] == '=' || after->text[1] == after->text[0]);
    }
    arena_free(&arena);
    return found;
}

int declaration_second_extern(Place start) {
    const char *first = start.source ? strstr(start.source->text, "extern") : NULL;
    if (!first || !strstr(first + 1, "extern"))
        return 0;
    Arena arena = {0};
    const Token *body = lex(&arena, start.source->text, true).first;
    while (body->kind != TOKEN_END && (body->line < start.line || !token_is(body, "{")))
        body++;
    int seen = 0, line = 0;
    for (const Token *at = body; body->kind != TOKEN_END && at < body->partner; at++)
        if (token_is(at, "extern") && token_is(at + 1, "__shared__") && ++seen == 2)
            line = at->line;
    arena_free(&arena);
    return line;
}
