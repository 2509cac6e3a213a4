#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"

#define MAX_MANGLED_SIZE (4 * KIB)
// libiberty's own limit, which spares the stack.
#define MAX_CXX_MANGLED_SIZE (DEMANGLE_RECURSION_LIMIT / 2)

typedef int demangler(const char *name, int options, demangle_callbackref take, void *opaque);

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

static bool run(demangler *demangle_with, const char *name, int options, struct buffer *out)
{
    struct demangled_text text = {.out = out};
    out->size = 0;
    if (setjmp(text.too_long))
        return false;
    return demangle_with(name, options, take_piece, &text) && out->size;
}

// libiberty counts through the lifetimes of a `for<...>` even where it prints nothing, and
// "FGzzzzzzzzz_" declares 10^16 of them. The same letters may be part of an identifier or a hash:
// they are if the name is still sound once the G is spoilt.
static bool has_huge_binder(const char *name, struct buffer *room)
{
    char trial[MAX_MANGLED_SIZE];
    size_t length = strlen(name);
    memcpy(trial, name, length + 1);
    for (char *at = trial; (at = strchr(at + 1, 'G'));)
        if ((at[-1] == 'F' || at[-1] == 'D') && isalnum((unsigned char)at[1]) &&
            isalnum((unsigned char)at[2]) && isalnum((unsigned char)at[3]))
            *at = 'g';
    return memcmp(trial, name, length) != 0 && !run(rust_demangle_callback, trial, 0, room);
}

struct tree_walk {
    uintptr_t nodes, size; // The array that holds them all.
    size_t steps_left;
};

static void walk_tree(struct tree_walk *walk, const struct demangle_component *node)
{
    if ((uintptr_t)node - walk->nodes >= walk->size || !walk->steps_left)
        return;
    walk->steps_left--;
    switch (node->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        break;
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        walk_tree(walk, node->u.s_ctor.name);
        break;
    default:
        walk_tree(walk, node->u.s_binary.left);
        walk_tree(walk, node->u.s_binary.right);
    }
}

// To expand a parameter pack, libiberty first walks its whole pattern without printing. Shared
// parts are walked each time, so a name of 400 bytes can take years.
static bool has_huge_pack(const char *name)
{
    if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ"))
        return false;
    AUTO_FREE void *nodes = NULL;
    const struct demangle_component *root = cplus_demangle_v3_components(name, DMGL_PARAMS, &nodes);
    struct tree_walk walk = {(uintptr_t)nodes, 2 * strlen(name) * sizeof *root, MAX_DEMANGLED_SIZE};
    walk_tree(&walk, root);
    return !walk.steps_left;
}

static bool demangle_rust_or_cxx(const char *name, struct buffer *out)
{
    if (starts_with(name, "_R"))
        return !has_huge_binder(name, out) && run(rust_demangle_callback, name, 0, out);
    // Rust's older scheme is a subset of C++'s, so it is tried first.
    return run(rust_demangle_callback, name, 0, out) ||
           (strlen(name) <= MAX_CXX_MANGLED_SIZE && !has_huge_pack(name) &&
            run(cplus_demangle_v3_callback, name, DMGL_PARAMS, out));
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

// "Ljava/lang/String;" or a letter. Returns what follows it, or NULL.
static const char *put_java_type(const char *at, struct buffer *out)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *letter = *at ? strchr(letters, *at) : NULL;
    if (letter) {
        buffer_text(out, types[letter - letters]);
        return at + 1;
    }
    const char *end = *at == 'L' ? strchr(at, ';') : NULL;
    while (end && ++at < end)
        buffer_char(out, *at == '/' ? '.' : *at);
    return end ? end + 1 : NULL;
}

// A JVMTI agent logs "Lapp/Main;run([BI)V" for app.Main.run(byte[], int).
static bool demangle_java(const char *name, struct buffer *out)
{
    const char *method = put_java_type(name, out);
    const char *parameters = method ? strchr(method, '(') : NULL;
    if (!parameters)
        return false;
    buffer_char(out, '.');
    buffer_append(out, method, (size_t)(++parameters - method));
    const char *at = parameters;
    while (at && *at != ')') {
        size_t dimensions = strspn(at, "[");
        buffer_text(out, at > parameters ? ", " : "");
        at = put_java_type(at + dimensions, out);
        while (dimensions--)
            buffer_text(out, "[]");
    }
    buffer_char(out, ')');
    return at && at[1];
}

static const char *text_or(struct buffer *room, const char *otherwise)
{
    const char *text = buffer_string(room);
    return room->failed ? otherwise : text;
}

const char *demangle(const char *name, struct buffer *room)
{
    room->size = 0;
    if (strnlen(name, MAX_MANGLED_SIZE) == MAX_MANGLED_SIZE)
        return name;
    if (starts_with(name, "caml") && isupper((unsigned char)name[strlen("caml")])) {
        demangle_ocaml(name, room);
        return text_or(room, name);
    }
    if (name[0] == 'L' && strcspn(name, ";") < strcspn(name, " ("))
        return demangle_java(name, room) ? text_or(room, name) : name;
    if (!starts_with(name, "_Z") && !starts_with(name, "_R") && !starts_with(name, "_GLOBAL_"))
        return name;
    char mangled[MAX_MANGLED_SIZE];
    size_t length = strcspn(name, "@");
    memcpy(mangled, name, length);
    mangled[length] = 0;
    if (!demangle_rust_or_cxx(mangled, room))
        return name;
    buffer_text(room, name + length);
    return text_or(room, name);
}
