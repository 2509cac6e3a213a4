#include "output/tracepoint/print_format.h"

#include "output/tracepoint/print_parser.h"

#define MAX_FORMAT_SIZE (128 * KIB)
#define MAX_ARGUMENTS 256
#define MAX_WIDTH_DIGITS 3

struct reading {
    struct print_parser parser;
    struct print_format *format;
    char *at; // In the format's string.
};

static struct term next_argument(struct reading *reading)
{
    scan_expect(&reading->parser.builder.scanner, ",");
    return parse_print_argument(&reading->parser);
}

static bool add_argument(struct reading *reading, struct term term)
{
    struct print_format *format = reading->format;
    reading->parser.builder.lacks_memory |= !vector_push(&format->arguments, term.node);
    return format->arguments.count <= MAX_ARGUMENTS;
}

// A width or a precision.
static bool take_width(struct reading *reading)
{
    size_t digits = strspn(reading->at, "0123456789");
    reading->at += digits;
    if (digits || *reading->at != '*')
        return digits <= MAX_WIDTH_DIGITS;
    reading->at++;
    return add_argument(reading, term_length(&reading->parser.builder, next_argument(reading)));
}

// What follows a "%". It reaches printf() as it is, so only plain conversions may pass.
static bool take_conversion(struct reading *reading)
{
    const char *start = reading->at;
    reading->at += strspn(reading->at, "#0-");
    if (reading->at - start > MAX_WIDTH_DIGITS || !take_width(reading))
        return false;
    // libtraceevent passes one such argument at most.
    if (reading->at[0] == '.' && reading->at[1] == '*' && reading->at[-1] == '*')
        return false;
    if (*reading->at == '.' && (reading->at++, !take_width(reading)))
        return false;
    size_t modifiers = strspn(reading->at, "hlLzZ");
    reading->at += modifiers;
    char kind = *reading->at;
    if (!kind || modifiers > 2 || !strchr(modifiers ? "diuoxX" : "diuoxXcsp", kind))
        return false;
    char form = reading->at[1];
    bool takes_array = kind == 's' || (kind == 'p' && form && strchr("MmIiUh", form));
    struct term value = next_argument(reading);
    // libtraceevent 1.7 does not know %c, and would give its argument to the next conversion.
    if (kind == 'c') {
        *reading->at = 's';
        value = term_character(&reading->parser.builder, value);
    }
    return (takes_array || value.node.type != TEP_PRINT_DYNAMIC_ARRAY) &&
           add_argument(reading, value);
}

static bool take_arguments(struct reading *reading)
{
    while (*reading->at) {
        char character = *reading->at++;
        if (character == '\\' || (character == '%' && *reading->at == '%'))
            reading->at += *reading->at != 0;
        else if (character == '%' && !take_conversion(reading))
            return false;
    }
    const struct scanner *scanner = &reading->parser.builder.scanner;
    return !scanner->failed && (!*scanner->at || *scanner->at == ',');
}

// libtraceevent takes a byte above 127 for the end of its input.
static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

struct error *print_format_parse(const struct tracepoint *tracepoint, unsigned long_size,
                                 struct arena *arena, struct print_format *ret)
{
    const char *text = tracepoint->print_format;
    if (!text || strlen(text) > MAX_FORMAT_SIZE)
        return NULL;
    struct reading reading = {{{{text}, arena}, tracepoint, long_size}, ret};
    struct tree_builder *builder = &reading.parser.builder;
    scan_skip(&builder->scanner, 0);
    scan_strings(&builder->scanner, &ret->string);
    buffer_char(&ret->string, 0);
    TRY(buffer_check(&ret->string));
    reading.at = (char *)ret->string.bytes;
    ret->is_usable = is_ascii(reading.at) && take_arguments(&reading);
    ret->needs_contents = builder->needs_contents;
    TRY_ALLOC(!builder->lacks_memory);
    return NULL;
}

void print_format_free(struct print_format *format)
{
    buffer_free(&format->string);
    vector_free(&format->arguments);
}
