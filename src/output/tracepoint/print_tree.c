#include "output/tracepoint/print_tree.h"

#include <inttypes.h>
#include <stdio.h>

#define LENGTH_MASK (MAX_TRACEPOINT_SIZE - 1)
_Static_assert(MAX_TRACEPOINT_SIZE * sizeof(uint64_t) < PRINT_TREE_SLACK, "slack for any length");

// These keep the work and the text for one sample small.
#define MAX_COST 1024
#define MAX_MASKED_LENGTHS 32
#define MAX_FREE_LENGTH 255

void *tree_alloc(struct tree_builder *builder, size_t size)
{
    void *memory = builder->scanner.failed ? NULL : arena_alloc(builder->arena, 1, size);
    builder->lacks_memory |= !memory && !builder->scanner.failed;
    if (!memory)
        scan_fail(&builder->scanner);
    return memory;
}

char *tree_text(struct tree_builder *builder, const char *text, size_t length)
{
    char *copy = tree_alloc(builder, length + 1);
    return copy && length ? memcpy(copy, text, length) : "";
}

static struct tep_print_arg *keep(struct tree_builder *builder, struct tep_print_arg node)
{
    struct tep_print_arg *kept = tree_alloc(builder, sizeof *kept);
    if (kept)
        *kept = node;
    return kept;
}

struct tep_print_arg *tree_value(struct tree_builder *builder, struct term part, struct term *whole)
{
    whole->cost += part.cost + 1;
    if (whole->cost > MAX_COST || part.node.type == TEP_PRINT_DYNAMIC_ARRAY)
        scan_fail(&builder->scanner);
    return keep(builder, part.node);
}

struct tep_print_arg *tree_array(struct tree_builder *builder, struct term part)
{
    if (part.node.type != TEP_PRINT_FIELD && part.node.type != TEP_PRINT_DYNAMIC_ARRAY)
        scan_fail(&builder->scanner);
    return keep(builder, part.node);
}

struct term term_number(struct tree_builder *builder, uint64_t value)
{
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%" PRIu64, value);
    return (struct term){{.type = TEP_PRINT_ATOM, .atom.atom = tree_text(builder, digits, length)},
                         .is_constant = true,
                         .value = value};
}

struct term term_field(struct tree_builder *builder, enum tep_print_arg_type type,
                       const struct tracepoint_field *field)
{
    if (type != TEP_PRINT_FIELD && field->place == FIELD_INLINE)
        scan_fail(&builder->scanner);
    struct tep_format_field *described = tree_alloc(builder, sizeof *described);
    if (!described)
        return (struct term){0};
    // libtraceevent crashes when it takes the length of a relative field, which needs no offset.
    bool is_relative = field->place == FIELD_REL_LOC && type != TEP_PRINT_DYNAMIC_ARRAY_LEN;
    char *name = (char *)field->name;
    *described = (struct tep_format_field){
        .name = name,
        .offset = field->offset,
        .size = field->size,
        .elementsize = field->element_size,
        .flags = (field->is_array ? TEP_FIELD_IS_ARRAY : 0) |
                 (field->place != FIELD_INLINE ? TEP_FIELD_IS_DYNAMIC : 0) |
                 (is_relative ? TEP_FIELD_IS_RELATIVE : 0)};
    struct term term = {{.type = type}};
    if (type == TEP_PRINT_FIELD)
        term.node.field = (struct tep_print_arg_field){name, described};
    else if (type == TEP_PRINT_STRING)
        term.node.string = (struct tep_print_arg_string){name, field->offset, described};
    else if (type == TEP_PRINT_BITMASK || type == TEP_PRINT_CPUMASK)
        term.node.bitmask = (struct tep_print_arg_bitmask){name, field->offset, described};
    else
        term.node.dynarray.field = described;
    builder->needs_contents |= type == TEP_PRINT_CPUMASK;
    return term;
}

static uint64_t calculate(uint64_t a, const char *sign, uint64_t b)
{
    bool is_doubled = sign[1] == sign[0];
    switch (sign[0]) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return b ? a / b : 0;
    case '%':
        return b ? a % b : 0;
    case '^':
        return a ^ b;
    case '&':
        return is_doubled ? a && b : a & b;
    case '|':
        return is_doubled ? a || b : a | b;
    case '<':
        return is_doubled ? a << (b & 63) : sign[1] ? a <= b : a < b;
    case '>':
        return is_doubled ? a >> (b & 63) : sign[1] ? a >= b : a > b;
    default:
        return (a == b) == is_doubled;
    }
}

static struct term join(struct tree_builder *builder, struct term left, const char *sign,
                        struct term right)
{
    struct term whole = {{.type = TEP_PRINT_OP, .op.op = (char *)sign}};
    whole.node.op.left = tree_value(builder, left, &whole);
    whole.node.op.right = tree_value(builder, right, &whole);
    return whole;
}

struct term term_operation(struct tree_builder *builder, struct term left, const char *sign,
                           struct term right)
{
    if (left.is_constant && right.is_constant)
        return term_number(builder, calculate(left.value, sign, right.value));
    // libtraceevent has no exclusive or.
    if (*sign == '^')
        return join(builder, join(builder, left, "|", right), "-", join(builder, left, "&", right));
    struct term result = join(builder, left, sign, right);
    bool divides = *sign == '/' || *sign == '%';
    return divides ? term_choice(builder, right, result, term_number(builder, 0)) : result;
}

struct term term_choice(struct tree_builder *builder, struct term condition, struct term if_true,
                        struct term if_false)
{
    if (condition.is_constant)
        return condition.value ? if_true : if_false;
    return join(builder, condition, "?", join(builder, if_true, ":", if_false));
}

struct term term_element(struct tree_builder *builder, struct term array, struct term index)
{
    if (array.node.type != TEP_PRINT_FIELD)
        scan_fail(&builder->scanner);
    return join(builder, array, "[",
                term_operation(builder, index, "&", term_number(builder, LENGTH_MASK)));
}

struct term term_length(struct tree_builder *builder, struct term length)
{
    if (length.is_constant && length.value <= MAX_FREE_LENGTH)
        return length;
    if (++builder->masked_lengths > MAX_MASKED_LENGTHS)
        scan_fail(&builder->scanner);
    return term_operation(builder, length, "&", term_number(builder, LENGTH_MASK));
}

struct term term_character(struct tree_builder *builder, struct term code)
{
    struct term text = {{.type = TEP_PRINT_SYMBOL}};
    code = term_operation(builder, code, "&", term_number(builder, UINT8_MAX));
    text.node.symbol.field = tree_value(builder, code, &text);
    for (char character = '~'; character >= ' '; character--) {
        struct tep_print_flag_sym *entry = tree_alloc(builder, sizeof *entry);
        if (!entry)
            break;
        *entry = (struct tep_print_flag_sym){
            text.node.symbol.symbols, term_number(builder, (uint8_t)character).node.atom.atom,
            tree_text(builder, &character, 1)};
        text.node.symbol.symbols = entry;
    }
    return text;
}
