// warpbook.kernel(NAME)[grid, block](...): Python's arguments become a kernel's. The request is
//
//   {"kernel", "signature", "grid": [x, y, z], "block": [x, y, z], "shared",
//    "buffers": [{"at", "bytes"}]: runs of the exchange, one for each set of arrays that overlap,
//    "arguments": [{"type": "None"},
//                  {"type": "int" or "float", "number": as text},
//                  {"type": "tuple", "parts": such numbers},
//                  {"type", "element_size", "buffer", "offset", "bytes", "read_only",
//                   "parts": if it has no dimensions, its number, or two for a complex one}]}
//
// and the answer is {"written": the indices of the arguments that the kernel may have changed}.
#include "warpbook/python.h"

#include "common/base/mem.h"
#include "common/base/text.h"
#include "device/check/declaration.h"
#include "device/runtime/buffers.h"
#include "warpbook/abi.h"
#include "worker/arrays/node.h"
#include "worker/python/exchange.h"
#include "worker/python/signature.h"

enum { WIDEST_ALIGNMENT = 64 };

typedef struct {
    size_t index;
    const json_t *given;
    const char *type; // of what was given
    Slot slot;
    Name name;
    const json_t *buffer; // of an array
    char *device;         // of one that is passed by its address
} Argument;

static struct {
    const json_t *request;
    Arena arena;
    Argument *arguments;
    unsigned count;
    size_t mark; // the device's buffers are Arrays' temporaries, so a failed cell frees them
} call;

static const char *request_text(const char *field) {
    return text_field(call.request, field, "");
}

static _Noreturn void fail(Failure *failure, const char *cure) {
    failure_note(failure, "    %s", request_text("signature"));
    if (cure)
        failure_note(failure, "Fix: %s.", cure);
    host_fail(failure);
}

static _Noreturn void refuse(const Argument *argument, Phrase given, const char *cure) {
    fail(failure_new(FAIL_USAGE_ERROR, NO_PLACE, "argument %zu of %s is %s%s%s, but was given %s",
                     argument->index + 1, request_text("kernel"), argument->slot.type.text,
                     argument->slot.pointers || !*argument->name.text ? "" : " ",
                     argument->name.text, given.text),
         cure);
}

static Phrase described(const Argument *argument) {
    const char *number = text_field(argument->given, "number", NULL);
    size_t parts = json_array_size(json_object_get(argument->given, "parts"));
    if (number)
        return phrase("the %s %s", argument->type, number);
    if (argument->buffer && text_equal(argument->type, "struct"))
        return phrase(parts ? "one struct of %zu bytes" : "an array of structs of %zu bytes",
                      (size_t)exchange_field(argument->given, "element_size"));
    if (argument->buffer)
        return phrase(parts ? "one %s" : "an array of %s", argument->type);
    return parts ? phrase("a tuple of %zu", parts) : phrase("None");
}

// ---- Values

static void convert_number(const Argument *argument, const json_t *given, void *value, size_t at) {
    const Slot *slot = &argument->slot;
    const char *text = text_field(given, "number", "");
    long double number = strtold(text, NULL);
    if (text_equal(text_field(given, "type", ""), "float") && number_kind(slot->number) != 'f')
        refuse(argument, phrase("the float %s", text),
               "check the order of the arguments. To divide whole numbers in Python, use //");
    if (!number_holds(slot->number, number))
        refuse(argument, phrase("%.100s, which it cannot hold", text), NULL);
    number_set(slot->number, value, at, number);
}

static void check_elements(const Argument *argument) {
    const Slot *slot = &argument->slot;
    if (slot_takes(slot, argument->type, exchange_field(argument->given, "element_size")))
        return;
    const char *wanted = exchange_type_name(slot->number);
    Phrase cure =
        phrase("give it a structured dtype of %zu bytes, made with align=True", slot->size);
    if (slot->is_number || slot->is_vector)
        cure =
            slot->number == WB_BFLOAT
                ? phrase("convert a tensor first, with .to(torch.bfloat16)")
                : phrase("convert it first, with .astype(np.%s) or .to(torch.%s)", wanted, wanted);
    refuse(argument, described(argument), cure.text);
}

static void *shared_bytes(const Argument *argument) {
    return exchange_bytes(exchange_field(argument->buffer, "at") +
                              exchange_field(argument->given, "offset"),
                          exchange_field(argument->given, "bytes"));
}

static void convert_value(const Argument *argument, void *value) {
    const Slot *slot = &argument->slot;
    const json_t *parts = json_object_get(argument->given, "parts");
    size_t wanted = slot->is_number || slot->is_vector ? slot->size / number_size(slot->number) : 0;
    if (slot->is_number && json_object_get(argument->given, "number")) {
        convert_number(argument, argument->given, value, 0);
    } else if (parts && json_array_size(parts) == wanted) {
        for (size_t i = 0; i < wanted; i++)
            convert_number(argument, json_array_get(parts, i), value, i);
    } else if (argument->buffer && exchange_field(argument->given, "bytes") == slot->size) {
        check_elements(argument);
        memcpy(value, shared_bytes(argument), slot->size);
    } else {
        Phrase cure =
            phrase("pass an array of one element, of a structured dtype of %zu bytes", slot->size);
        if (wanted)
            cure = slot->is_number ? phrase("check the order of the arguments")
                                   : phrase("pass a tuple of %zu numbers", wanted);
        refuse(argument, described(argument), cure.text);
    }
}

// ---- Pointers

static void check_pointer(const Argument *argument) {
    if (text_equal(argument->type, "None"))
        return;
    if (!argument->buffer)
        refuse(argument, described(argument),
               "pass an array. For a result of one number, that is an array of one element");
    if (argument->slot.pointers > 1)
        refuse(argument, described(argument),
               "Python has no addresses on the device, so take one flat array and index it");
    check_elements(argument);
    if (!argument->slot.is_const && json_is_true(json_object_get(argument->given, "read_only")))
        refuse(argument, phrase("an array that is read-only"),
               "declare the parameter const, or pass a copy");
}

static char *copy_to_device(const Argument *argument) {
    size_t bytes = exchange_field(argument->buffer, "bytes"), each = argument->slot.size;
    Node *node = node_stored(WB_UCHAR, (Shape){1, {bytes ? bytes : 1}});
    char *device = storage_device(node->storage, REPLACE);
    if (argument->slot.is_number) // and not a row of them
        each = number_size(argument->slot.number);
    rt_buffer_describe(device, argument->name.text, argument->slot.element.text, each, bytes);
    if (bytes)
        rt_copy_to_device(device, exchange_bytes(exchange_field(argument->buffer, "at"), bytes),
                          bytes);
    return device;
}

static char *place_on_device(const Argument *argument) {
    size_t offset = exchange_field(argument->given, "offset");
    for (const Argument *earlier = call.arguments; earlier < argument; earlier++)
        if (earlier->device && earlier->buffer == argument->buffer)
            return earlier->device - exchange_field(earlier->given, "offset") + offset;
    return copy_to_device(argument) + offset;
}

// ---- The call

static Argument argument_at(size_t index, const WbParameter *parameter) {
    const json_t *given = json_array_get(json_object_get(call.request, "arguments"), index);
    Argument argument = {.index = index,
                         .given = given,
                         .type = text_field(given, "type", ""),
                         .slot = slot_of(parameter)};
    if (json_object_get(given, "buffer"))
        argument.buffer = json_array_get(json_object_get(call.request, "buffers"),
                                         exchange_field(given, "buffer"));
    Source signature = {.text = (char *)request_text("signature")};
    Declaration declaration;
    if (declaration_parameter(NULL, (Place){&signature, 1, 0}, request_text("kernel"), index,
                              &declaration))
        argument.name = declaration.name;
    return argument;
}

static void configure(void) {
    unsigned grid[3], block[3];
    for (size_t axis = 0; axis < COUNT_OF(grid); axis++) {
        grid[axis] =
            json_integer_value(json_array_get(json_object_get(call.request, "grid"), axis));
        block[axis] =
            json_integer_value(json_array_get(json_object_get(call.request, "block"), axis));
    }
    wb_configure((WbSite){0}, grid, block, exchange_field(call.request, "shared"), NULL);
}

void wb_python_begin(WbParameter *parameters, unsigned count) {
    rt_set_dialect(DIALECT_CALL);
    arena_free(&call.arena);
    call.request = exchange_request();
    call.arguments = arena_alloc(&call.arena, (count + 1) * sizeof(Argument));
    call.count = count;
    size_t given = json_array_size(json_object_get(call.request, "arguments"));
    if (given != count)
        fail(failure_new(FAIL_USAGE_ERROR, NO_PLACE, "%s takes %s, but was given %zu",
                         request_text("kernel"), phrase_count(count, "argument").text, given),
             NULL);
    for (size_t i = 0; i < count; i++) {
        char *room = arena_alloc(&call.arena, parameters[i].size + WIDEST_ALIGNMENT);
        parameters[i].value = room + -(uintptr_t)room % WIDEST_ALIGNMENT;
        call.arguments[i] = argument_at(i, &parameters[i]);
        if (call.arguments[i].slot.pointers)
            check_pointer(&call.arguments[i]);
        else
            convert_value(&call.arguments[i], parameters[i].value);
    }
    call.mark = node_mark();
    for (Argument *each = call.arguments; each < call.arguments + count; each++)
        if (each->slot.pointers && each->buffer)
            *(char **)parameters[each->index].value = each->device = place_on_device(each);
    configure();
}

void wb_python_end(void) {
    rt_synchronize();
    for (const Argument *each = call.arguments; each < call.arguments + call.count; each++)
        if (each->device && !each->slot.is_const && exchange_field(each->given, "bytes"))
            rt_copy_to_host(shared_bytes(each), each->device, exchange_field(each->given, "bytes"));
    node_sweep(call.mark);
    json_t *written = json_array();
    for (const Argument *each = call.arguments; each < call.arguments + call.count; each++)
        if (each->device && !each->slot.is_const)
            json_array_append_new(written, json_integer((json_int_t)each->index));
    exchange_answer(json_pack("{so}", "written", written));
}
