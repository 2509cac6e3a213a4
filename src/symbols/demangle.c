#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

#define MAX_MANGLED_SIZE (4 * KIB)

struct demangled_text {
    struct buffer *out;
    jmp_buf too_long;
};

// libiberty's callbacks have no other way to stop it. Its state is all on the stack.
static void take_piece(const char *piece, size_t length, void *opaque)
{
    struct demangled_text *text = opaque;
    if (text->out->failed || text->out->size + length > MAX_DEMANGLED_SIZE)
        longjmp(text->too_long, 1);
    buffer_append(text->out, piece, length);
}

// Rust's older scheme is a subset of C++'s, so it is tried first.
static bool demangle_rust_or_cxx(const char *name, struct buffer *out)
{
    struct demangled_text text = {.out = out};
    if (setjmp(text.too_long))
        return false;
    if (rust_demangle_callback(name, 0, take_piece, &text))
        return true;
    out->size = 0;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS, take_piece, &text);
}

static int hex_digit(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

// "camlList__map_123" is List.map_123, and "$3e" stands for the character of that code.
static void demangle_ocaml(const char *name, struct buffer *out)
{
    for (const char *at = name + strlen("caml"); *at; at++) {
        if (at[0] == '_' && at[1] == '_') {
            buffer_char(out, '.');
            at++;
        } else if (at[0] == '$' && isxdigit((unsigned char)at[1]) &&
                   isxdigit((unsigned char)at[2])) {
            buffer_char(out, (char)(hex_digit(at[1]) * 16 + hex_digit(at[2])));
            at += 2;
        } else {
            buffer_char(out, *at);
        }
    }
}

const char *demangle(const char *name, struct buffer *room)
{
    room->size = 0;
    if (starts_with(name, "caml") && isupper((unsigned char)name[strlen("caml")])) {
        demangle_ocaml(name, room);
        return room->failed ? name : buffer_string(room);
    }
    if (!starts_with(name, "_Z") && !starts_with(name, "_R") && !starts_with(name, "_GLOBAL_"))
        return name;
    char mangled[MAX_MANGLED_SIZE];
    size_t length = strcspn(name, "@");
    if (length >= sizeof mangled)
        return name;
    memcpy(mangled, name, length);
    mangled[length] = 0;
    if (!demangle_rust_or_cxx(mangled, room) || !room->size)
        return name;
    buffer_text(room, name + length);
    const char *shown = buffer_string(room);
    return room->failed ? name : shown;
}
