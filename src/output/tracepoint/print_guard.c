#include "output/tracepoint/print_guard.h"

#include <string.h>

// One below MAX_TRACEPOINT_SIZE. So many elements of 8 bytes fit in PRINT_GUARD_SLACK.
#define LENGTH_MASK "8191"
// These keep the text of one sample to a few megabytes.
#define MAX_LENGTHS 16
#define MAX_WIDTH_DIGITS 3
#define MAX_CONVERSIONS 256

struct walk {
    struct tep_event *event;
    struct print_guard *guard;
    unsigned lengths;
};

static bool guard_value(struct walk *walk, struct tep_print_arg *value);

// Turns `value` into `value & LENGTH_MASK`, in place. libtraceevent frees the new parts.
static bool limit(struct walk *walk, struct tep_print_arg *value)
{
    if (!guard_value(walk, value))
        return false;
    if (value->type == TEP_PRINT_ATOM && strlen(value->atom.atom) <= MAX_WIDTH_DIGITS)
        return true;
    AUTO_FREE struct tep_print_arg *left = malloc(sizeof *left);
    AUTO_FREE struct tep_print_arg *right = malloc(sizeof *right);
    AUTO_FREE char *sign = strdup("&");
    AUTO_FREE char *mask = strdup(LENGTH_MASK);
    if (!left || !right || !sign || !mask || ++walk->lengths > MAX_LENGTHS)
        return false;
    *left = *value;
    left->next = NULL;
    *right = (struct tep_print_arg){.type = TEP_PRINT_ATOM, .atom.atom = MOVE(mask)};
    value->type = TEP_PRINT_OP;
    value->op =
        (struct tep_print_arg_op){.op = MOVE(sign), .left = MOVE(left), .right = MOVE(right)};
    return true;
}

static bool is_operation(const struct tep_print_arg *value, const char *sign)
{
    return value && value->type == TEP_PRINT_OP && strcmp(value->op.op, sign) == 0;
}

// The value of a constant such as `(1000 * 1000)`, or 0 if it is not plainly one.
static uint64_t constant_value(const struct tep_print_arg *value)
{
    if (value->type == TEP_PRINT_ATOM)
        return strtoull(value->atom.atom, NULL, 0);
    if (value->type == TEP_PRINT_TYPE) {
        const char *type = value->typecast.type;
        uint64_t number = constant_value(value->typecast.item);
        bool is_narrow = strpbrk(type, "81") || strstr(type, "char") || strstr(type, "short");
        return number <= (is_narrow ? INT8_MAX : INT32_MAX) ? number : 0;
    }
    if (is_operation(value, "*"))
        return constant_value(value->op.left) * constant_value(value->op.right);
    uint64_t shift = is_operation(value, "<<") ? constant_value(value->op.right) : 0;
    return shift && shift < 64 ? constant_value(value->op.left) << shift : 0;
}

// What is indexed, or printed by its address: a field that is there.
static bool is_array(const struct walk *walk, const struct tep_print_arg *value)
{
    if (value && value->type == TEP_PRINT_DYNAMIC_ARRAY)
        return value->dynarray.field && !value->dynarray.index;
    return value && value->type == TEP_PRINT_FIELD &&
           tep_find_any_field(walk->event, value->field.name);
}

static const struct tep_print_arg *without_casts(const struct tep_print_arg *value)
{
    while (value && value->type == TEP_PRINT_TYPE)
        value = value->typecast.item;
    return value;
}

static bool guard_operation(struct walk *walk, struct tep_print_arg *value)
{
    struct tep_print_arg *left = value->op.left;
    struct tep_print_arg *right = value->op.right;
    if (is_operation(value, "["))
        return is_array(walk, without_casts(left)) && limit(walk, right);
    if (!guard_value(walk, left) || !guard_value(walk, right))
        return false;
    if (value->op.op[0] == '?')
        return is_operation(right, ":");
    return !strchr("/%", value->op.op[0]) || constant_value(right);
}

static bool has_names(const struct tep_print_flag_sym *table)
{
    while (table && table->value && table->str)
        table = table->next;
    return !table;
}

static bool guard_value(struct walk *walk, struct tep_print_arg *value)
{
    if (!value)
        return false;
    switch (value->type) {
    case TEP_PRINT_NULL:
        return true;
    case TEP_PRINT_ATOM:
        return value->atom.atom != NULL;
    case TEP_PRINT_FIELD:
        return is_array(walk, value);
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
        return value->dynarray.field != NULL;
    case TEP_PRINT_STRING:
        return tep_find_any_field(walk->event, value->string.string);
    case TEP_PRINT_CPUMASK:
        walk->guard->needs_contents = true;
        return tep_find_any_field(walk->event, value->bitmask.bitmask);
    case TEP_PRINT_BITMASK:
        return tep_find_any_field(walk->event, value->bitmask.bitmask);
    case TEP_PRINT_TYPE:
        return guard_value(walk, value->typecast.item);
    case TEP_PRINT_FLAGS:
        return guard_value(walk, value->flags.field) && has_names(value->flags.flags);
    case TEP_PRINT_SYMBOL:
        return guard_value(walk, value->symbol.field) && has_names(value->symbol.symbols);
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        return is_array(walk, value->hex.field) && limit(walk, value->hex.size);
    case TEP_PRINT_INT_ARRAY:
        return is_array(walk, value->int_array.field) && limit(walk, value->int_array.count) &&
               guard_value(walk, value->int_array.el_size);
    case TEP_PRINT_OP:
        return value->op.op && guard_operation(walk, value);
    default:
        // Among these is a located array used as a number, which would be an address of ours.
        return false;
    }
}

// Steps over a width or a precision. One that is an argument is limited and used up.
static bool guard_width(struct walk *walk, const char **at, struct tep_print_arg **argument)
{
    if (**at == '*') {
        (*at)++;
        if (!limit(walk, *argument))
            return false;
        *argument = (*argument)->next;
        return true;
    }
    size_t digits = strspn(*at, "0123456789");
    *at += digits;
    return digits <= MAX_WIDTH_DIGITS;
}

// `at` is just past a "%". Conversions reach printf() as they are, so only plain ones may pass.
static bool guard_conversion(struct walk *walk, const char **at, struct tep_print_arg **argument)
{
    *at += strspn(*at, "#0-+");
    if (!guard_width(walk, at, argument))
        return false;
    if (**at == '.' && (++*at, !guard_width(walk, at, argument)))
        return false;
    size_t modifiers = strspn(*at, "hlLzZ");
    *at += modifiers;
    char kind = **at;
    struct tep_print_arg *value = *argument;
    if (!kind || !value || modifiers > 2 || !strchr(modifiers ? "diuoxX" : "diuoxXcsp", kind))
        return false;
    *argument = value->next;
    char form = (*at)[1];
    bool reads_array = kind == 's' || (kind == 'p' && form && strchr("MmIiUh", form));
    return (reads_array && is_array(walk, without_casts(value))) || guard_value(walk, value);
}

bool print_guard_apply(struct tep_event *event, struct print_guard *ret)
{
    *ret = (struct print_guard){0};
    struct walk walk = {event, ret};
    struct tep_print_arg *argument = event->print_fmt.args;
    if ((event->flags & TEP_EVENT_FL_FAILED) || !event->print_fmt.format)
        return false;
    unsigned conversions = 0;
    for (const char *at = event->print_fmt.format; *at;) {
        char character = *at++;
        if (character == '\\' || (character == '%' && *at == '%')) {
            if (!*at++)
                return false;
        } else if (character == '%') {
            if (++conversions > MAX_CONVERSIONS || !guard_conversion(&walk, &at, &argument))
                return false;
        }
    }
    return true;
}
