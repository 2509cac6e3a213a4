#include "output/tracepoint/print_syntax.h"

#include <ctype.h>

#include "base/text.h"

#define MAX_FORMAT_SIZE (128 * KIB)
#define MAX_NESTING 64
// libtraceevent recurses once for each operator.
#define MAX_OPERATORS 4096

struct scanner {
    const struct tracepoint *tracepoint;
    const char *at; // Never at a space.
    unsigned depth, operators;
    const char *uncopied;
    struct buffer *out;
};

static bool take_expression(struct scanner *scanner);
static bool take_operand(struct scanner *scanner);

static bool advance(struct scanner *scanner, size_t length)
{
    scanner->at += length;
    scanner->at += strspn(scanner->at, " \t");
    return length > 0;
}

static bool take(struct scanner *scanner, const char *text)
{
    return starts_with(scanner->at, text) && advance(scanner, strlen(text));
}

// A name or a number.
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || text[length] == '_')
        length++;
    return length;
}

static bool is_at_word(const struct scanner *scanner, const char *word)
{
    return word_length(scanner->at) == strlen(word) && starts_with(scanner->at, word);
}

static bool take_word(struct scanner *scanner, const char *word)
{
    return is_at_word(scanner, word) && take(scanner, word);
}

static bool take_quoted(struct scanner *scanner, char quote)
{
    if (*scanner->at != quote)
        return false;
    const char *end = scanner->at + 1;
    for (; *end != quote; end++) {
        end += *end == '\\';
        if (!*end || (uint8_t)*end > '~')
            return false;
    }
    return advance(scanner, (size_t)(end + 1 - scanner->at));
}

static bool take_strings(struct scanner *scanner)
{
    bool any = false;
    while (take_quoted(scanner, '"'))
        any = true;
    return any;
}

static bool take_field(struct scanner *scanner, bool is_located)
{
    for (size_t i = 0; i < scanner->tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &scanner->tracepoint->fields[i];
        if (take_word(scanner, field->name))
            return !is_located || field->place != FIELD_INLINE;
    }
    return false;
}

// The `, { VALUE, "name" }` pairs of __print_flags() and __print_symbolic().
static bool take_table(struct scanner *scanner)
{
    while (take(scanner, ",")) {
        if (!take(scanner, "{"))
            return *scanner->at == ')';
        if (!take(scanner, "}") && !(take_expression(scanner) && take(scanner, ",") &&
                                     take_expression(scanner) && take(scanner, "}")))
            return false;
    }
    return true;
}

// In `signature`, e is an expression, s a string, l the name of a located field and t a table.
static bool take_arguments(struct scanner *scanner, const char *signature)
{
    bool is_sound = take(scanner, "(");
    for (const char *kind = signature; *kind && is_sound; kind++) {
        is_sound = *kind == 'e'   ? take_expression(scanner)
                   : *kind == 's' ? take_strings(scanner)
                   : *kind == 'l' ? take_field(scanner, true)
                   : *kind == 't' ? take_table(scanner)
                                  : take(scanner, ",");
    }
    return is_sound && take(scanner, ")");
}

// A type, such as "unsigned long" or "void *", and the closing parenthesis, before an operand.
static bool take_cast(struct scanner *scanner)
{
    struct scanner ahead = *scanner;
    if (isdigit((uint8_t)*ahead.at) || is_at_word(&ahead, "REC") ||
        !advance(&ahead, word_length(ahead.at)))
        return false;
    while (advance(&ahead, word_length(ahead.at)) || take(&ahead, "*"))
        continue;
    if (!take(&ahead, ")") || !(word_length(ahead.at) || strspn(ahead.at, "(\"-~!")))
        return false;
    *scanner = ahead;
    return true;
}

// Some macros leave it in parentheses.
static bool take_record(struct scanner *scanner)
{
    return take_word(scanner, "REC") || take(scanner, "(REC)");
}

static bool take_named(struct scanner *scanner)
{
    static const struct {
        const char *name, *signature;
    } functions[] = {
        {"__print_flags", "e,st"},
        {"__print_symbolic", "et"},
        {"__print_hex", "e,e"},
        {"__print_hex_str", "e,e"},
        {"__print_array", "e,e,e"},
        {"__builtin_expect", "e,e"},
        {"__get_str", "l"},
        {"__get_rel_str", "l"},
        {"__get_bitmask", "l"},
        {"__get_rel_bitmask", "l"},
        {"__get_cpumask", "l"},
        {"__get_rel_cpumask", "l"},
        {"__get_sockaddr", "l"},
        {"__get_dynamic_array", "l"},
        {"__get_rel_dynamic_array", "l"},
        {"__get_dynamic_array_len", "l"},
        {"__get_rel_dynamic_array_len", "l"},
    };
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (take_word(scanner, functions[i].name))
            return take_arguments(scanner, functions[i].signature);
    }
    if (take_word(scanner, "sizeof")) {
        bool is_sound = take(scanner, "(");
        while (advance(scanner, word_length(scanner->at)) || take(scanner, "*"))
            continue;
        return is_sound && take(scanner, ")");
    }
    return advance(scanner, word_length(scanner->at));
}

static bool take_primary(struct scanner *scanner)
{
    if (take_record(scanner))
        return take(scanner, "->") && take_field(scanner, false);
    if (take(scanner, "("))
        return take_cast(scanner) ? ++scanner->operators < MAX_OPERATORS && take_operand(scanner)
                                  : take_expression(scanner) && take(scanner, ")");
    return take_strings(scanner) || take_quoted(scanner, '\'') || take_named(scanner);
}

static bool take_operand(struct scanner *scanner)
{
    while (*scanner->at && strchr("!~-+", *scanner->at) && ++scanner->operators < MAX_OPERATORS)
        advance(scanner, 1);
    bool may_be_indexed = *scanner->at == '(' || is_at_word(scanner, "REC");
    if (!take_primary(scanner))
        return false;
    return !take(scanner, "[") ||
           (may_be_indexed && take_expression(scanner) && take(scanner, "]"));
}

// libtraceevent divides two constants while it parses, whatever their values. A cast stops that.
static bool shield_divisor(struct scanner *scanner)
{
    buffer_append(scanner->out, scanner->uncopied, (size_t)(scanner->at - scanner->uncopied));
    buffer_text(scanner->out, "(u64)");
    scanner->uncopied = scanner->at;
    return *scanner->at == '(' || word_length(scanner->at);
}

static bool take_operator(struct scanner *scanner)
{
    static const char *const operators[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
                                            "<",  ">",  "&",  "|",  "^",  "+",  "-",  "*"};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (take(scanner, operators[i]))
            return true;
    }
    return false;
}

static bool take_expression(struct scanner *scanner)
{
    if (++scanner->depth > MAX_NESTING)
        return false;
    bool is_sound = take_operand(scanner);
    while (is_sound) {
        if (take(scanner, "?"))
            is_sound = take_expression(scanner) && take(scanner, ":");
        else if (take(scanner, "/") || take(scanner, "%"))
            is_sound = shield_divisor(scanner);
        else if (!take_operator(scanner))
            break;
        is_sound = is_sound && ++scanner->operators < MAX_OPERATORS && take_operand(scanner);
    }
    scanner->depth--;
    return is_sound;
}

bool print_syntax_copy(const struct tracepoint *tracepoint, struct buffer *out)
{
    const char *format = tracepoint->print_format;
    struct scanner scanner = {tracepoint, format, .uncopied = format, .out = out};
    if (!scanner.at || strlen(scanner.at) > MAX_FORMAT_SIZE)
        return false;
    advance(&scanner, 0);
    bool is_sound = take_strings(&scanner);
    while (is_sound && take(&scanner, ","))
        is_sound = take_expression(&scanner);
    buffer_text(out, scanner.uncopied);
    return is_sound && !scanner.at[strspn(scanner.at, "\n")];
}
