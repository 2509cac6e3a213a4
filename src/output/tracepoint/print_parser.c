#include "output/tracepoint/print_parser.h"

#define MAX_NESTING 128
#define MAX_TYPE_LENGTH 80

static struct term parse_operand(struct print_parser *parser);

static struct term refuse(struct print_parser *parser)
{
    scan_fail(&parser->builder.scanner);
    return (struct term){0};
}

// NULL after a failure.
static const struct tracepoint_field *take_field(struct print_parser *parser)
{
    for (size_t i = 0; i < parser->tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &parser->tracepoint->fields[i];
        if (scan_take_word(&parser->builder.scanner, field->name))
            return field;
    }
    scan_fail(&parser->builder.scanner);
    return NULL;
}

static struct term parse_field(struct print_parser *parser, enum tep_print_arg_type type)
{
    const struct tracepoint_field *field = take_field(parser);
    return field ? term_field(&parser->builder, type, field) : refuse(parser);
}

static struct term parse_string(struct print_parser *parser)
{
    struct tree_builder *builder = &parser->builder;
    SCOPED(buffer_free) struct buffer text = {0};
    scan_strings(&builder->scanner, &text);
    builder->lacks_memory |= text.failed;
    char *kept = tree_text(builder, (const char *)text.bytes, text.size);
    return (struct term){{.type = TEP_PRINT_BSTRING, .string.string = kept}};
}

static struct term parse_next_argument(struct print_parser *parser)
{
    scan_expect(&parser->builder.scanner, ",");
    return parse_print_argument(parser);
}

// The `, { VALUE, "name" }` pairs of __print_flags() and __print_symbolic().
static struct tep_print_flag_sym *parse_table(struct print_parser *parser)
{
    struct scanner *scanner = &parser->builder.scanner;
    struct tep_print_flag_sym *first = NULL;
    struct tep_print_flag_sym **next = &first;
    while (scan_take(scanner, ",") && scan_take(scanner, "{")) {
        if (scan_take(scanner, "}"))
            continue;
        struct term value = parse_print_argument(parser);
        struct term name = parse_next_argument(parser);
        scan_expect(scanner, "}");
        // Some tables end with a null pointer for a name.
        if (name.is_constant)
            continue;
        if (!value.is_constant || name.node.type != TEP_PRINT_BSTRING)
            scan_fail(scanner);
        if (!(*next = tree_alloc(&parser->builder, sizeof **next)))
            break;
        (*next)->value = value.name ? (char *)value.name : value.node.atom.atom;
        (*next)->str = name.node.string.string;
        next = &(*next)->next;
    }
    return first;
}

static struct term print_array(struct tree_builder *builder, struct term array, struct term count,
                               struct term element_size)
{
    struct term call = {{.type = TEP_PRINT_INT_ARRAY}};
    call.node.int_array.field = tree_array(builder, array);
    call.node.int_array.count = tree_value(builder, term_length(builder, count), &call);
    call.node.int_array.el_size = tree_value(builder, element_size, &call);
    return call;
}

static struct term parse_print_array(struct print_parser *parser)
{
    struct term array = parse_print_argument(parser);
    struct term count = parse_next_argument(parser);
    return print_array(&parser->builder, array, count, parse_next_argument(parser));
}

// __print_dynamic_array(FIELD, ELEMENT_SIZE) is a __print_array() of the whole field.
static struct term parse_print_dynamic_array(struct print_parser *parser)
{
    struct tree_builder *builder = &parser->builder;
    scan_expect(&builder->scanner, "(");
    const struct tracepoint_field *field = take_field(parser);
    struct term element_size = parse_next_argument(parser);
    scan_expect(&builder->scanner, ")");
    if (!field)
        return refuse(parser);
    struct term size = term_field(builder, TEP_PRINT_DYNAMIC_ARRAY_LEN, field);
    return print_array(builder, term_field(builder, TEP_PRINT_DYNAMIC_ARRAY, field),
                       term_operation(builder, size, "/", element_size), element_size);
}

// What is between the parentheses of a function that makes a node of this type.
static struct term parse_call(struct print_parser *parser, enum tep_print_arg_type type)
{
    struct tree_builder *builder = &parser->builder;
    struct term call = {{.type = type}};
    struct tep_print_arg *node = &call.node;
    switch (type) {
    case TEP_PRINT_FLAGS:
        node->flags.field = tree_value(builder, parse_print_argument(parser), &call);
        scan_expect(&builder->scanner, ",");
        node->flags.delim = parse_string(parser).node.string.string;
        node->flags.flags = parse_table(parser);
        return call;
    case TEP_PRINT_SYMBOL:
        node->symbol.field = tree_value(builder, parse_print_argument(parser), &call);
        node->symbol.symbols = parse_table(parser);
        return call;
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        node->hex.field = tree_array(builder, parse_print_argument(parser));
        node->hex.size =
            tree_value(builder, term_length(builder, parse_next_argument(parser)), &call);
        return call;
    case TEP_PRINT_INT_ARRAY:
        return parse_print_array(parser);
    case TEP_PRINT_NULL: // __builtin_expect() is its first argument.
        call = parse_print_argument(parser);
        parse_next_argument(parser);
        return call;
    default:
        return parse_field(parser, type);
    }
}

// Takes a type's name, such as "unsigned long" or "void *", and the parenthesis after it.
// Its size is 0 if unknown.
static bool take_type(const struct print_parser *parser, struct scanner *scanner, size_t *ret_size)
{
    const char *start = scanner->at;
    if (isdigit((uint8_t)*start) || !scan_word_length(scanner))
        return false;
    while (scan_skip(scanner, scan_word_length(scanner)) || scan_take(scanner, "*"))
        continue;
    char type[MAX_TYPE_LENGTH + 1] = "";
    memcpy(type, start, MINIMUM((size_t)(scanner->at - start), MAX_TYPE_LENGTH));
    *ret_size = size_of_type(type, parser->long_size);
    return scan_take(scanner, ")");
}

static struct term parse_sizeof(struct print_parser *parser)
{
    struct scanner *scanner = &parser->builder.scanner;
    scan_expect(scanner, "(");
    struct scanner ahead = *scanner;
    size_t size = 0;
    if (take_type(parser, &ahead, &size)) {
        *scanner = ahead;
    } else {
        struct term operand = parse_print_argument(parser);
        size = operand.node.type == TEP_PRINT_FIELD ? (size_t)operand.node.field.field->size : 0;
        scan_expect(scanner, ")");
    }
    return size ? term_number(&parser->builder, size) : refuse(parser);
}

static struct term parse_word(struct print_parser *parser)
{
    static const struct {
        const char *name;
        enum tep_print_arg_type type;
    } functions[] = {
        {"__print_flags", TEP_PRINT_FLAGS},
        {"__print_symbolic", TEP_PRINT_SYMBOL},
        {"__print_hex", TEP_PRINT_HEX},
        {"__print_hex_str", TEP_PRINT_HEX_STR},
        {"__print_array", TEP_PRINT_INT_ARRAY},
        {"__builtin_expect", TEP_PRINT_NULL},
        {"__get_str", TEP_PRINT_STRING},
        {"__get_rel_str", TEP_PRINT_STRING},
        {"__get_bitmask", TEP_PRINT_BITMASK},
        {"__get_rel_bitmask", TEP_PRINT_BITMASK},
        {"__get_cpumask", TEP_PRINT_CPUMASK},
        {"__get_rel_cpumask", TEP_PRINT_CPUMASK},
        {"__get_sockaddr", TEP_PRINT_DYNAMIC_ARRAY},
        {"__get_rel_sockaddr", TEP_PRINT_DYNAMIC_ARRAY},
        {"__get_dynamic_array", TEP_PRINT_DYNAMIC_ARRAY},
        {"__get_rel_dynamic_array", TEP_PRINT_DYNAMIC_ARRAY},
        {"__get_dynamic_array_len", TEP_PRINT_DYNAMIC_ARRAY_LEN},
        {"__get_rel_dynamic_array_len", TEP_PRINT_DYNAMIC_ARRAY_LEN},
    };
    struct scanner *scanner = &parser->builder.scanner;
    if (scan_take_word(scanner, "sizeof"))
        return parse_sizeof(parser);
    if (scan_take_word(scanner, "__print_dynamic_array"))
        return parse_print_dynamic_array(parser);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (!scan_take_word(scanner, functions[i].name))
            continue;
        scan_expect(scanner, "(");
        struct term call = parse_call(parser, functions[i].type);
        scan_expect(scanner, ")");
        return call;
    }
    const char *word = scanner->at;
    size_t length = scan_word_length(scanner);
    if (!scan_skip(scanner, length))
        return refuse(parser);
    struct term term = term_number(&parser->builder, strtoull(word, NULL, 0));
    if (!isdigit((uint8_t)*word))
        term.name = tree_text(&parser->builder, word, length);
    return term;
}

// After the opening parenthesis.
static struct term parse_cast_or_group(struct print_parser *parser)
{
    struct tree_builder *builder = &parser->builder;
    struct scanner ahead = builder->scanner;
    size_t size = 0;
    // "(NAME) - 1" is a subtraction, unless the name is a known type.
    if (!take_type(parser, &ahead, &size) ||
        !(scan_word_length(&ahead) || strspn(ahead.at, size ? "(\"'~!-" : "(\"'~"))) {
        struct term group = parse_print_argument(parser);
        scan_expect(&builder->scanner, ")");
        return group;
    }
    builder->scanner = ahead;
    struct term operand = parse_operand(parser);
    if (!size || size >= parser->long_size)
        return operand;
    return term_operation(builder, operand, "&",
                          term_number(builder, (UINT64_C(1) << 8 * size) - 1));
}

static struct term parse_primary(struct print_parser *parser)
{
    struct scanner *scanner = &parser->builder.scanner;
    const char *at = scanner->at;
    if (scan_take_word(scanner, "REC") || scan_take(scanner, "(REC)")) {
        scan_expect(scanner, "->");
        return parse_field(parser, TEP_PRINT_FIELD);
    }
    if (scan_take(scanner, "("))
        return parse_cast_or_group(parser);
    if (at[0] == '\'' && at[1] && at[2] == '\'' && scan_skip(scanner, 3))
        return term_number(&parser->builder, (uint8_t)at[1]);
    return *at == '"' ? parse_string(parser) : parse_word(parser);
}

static struct term parse_operand(struct print_parser *parser)
{
    // Each as a binary operation on a constant.
    static const struct {
        const char *unary, *binary;
        uint64_t left;
    } signs[] = {{"-", "-", 0}, {"+", "+", 0}, {"!", "==", 0}, {"~", "-", UINT64_MAX}};
    struct tree_builder *builder = &parser->builder;
    if (++parser->depth > MAX_NESTING)
        scan_fail(&builder->scanner);
    size_t sign = 0;
    while (sign < COUNT_OF(signs) && !scan_take(&builder->scanner, signs[sign].unary))
        sign++;
    struct term term = sign < COUNT_OF(signs) ? parse_operand(parser) : parse_primary(parser);
    if (sign < COUNT_OF(signs)) {
        term = term_operation(builder, term_number(builder, signs[sign].left), signs[sign].binary,
                              term);
    } else if (scan_take(&builder->scanner, "[")) {
        term = term_element(builder, term, parse_print_argument(parser));
        scan_expect(&builder->scanner, "]");
    }
    parser->depth--;
    return term;
}

// Operands joined by operators that bind at least so tightly.
static struct term parse_operations(struct print_parser *parser, unsigned least_binding)
{
    // A sign comes before any shorter one that it begins with.
    static const struct {
        const char *sign;
        unsigned binding;
    } operators[] = {{"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6},
                     {"!=", 6}, {"<<", 8}, {">>", 8}, {"<=", 7}, {">=", 7}, {"<", 7},
                     {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
    struct scanner *scanner = &parser->builder.scanner;
    struct term left = parse_operand(parser);
    for (;;) {
        size_t i = 0;
        while (i < COUNT_OF(operators) && !starts_with(scanner->at, operators[i].sign))
            i++;
        if (i == COUNT_OF(operators) || operators[i].binding < least_binding)
            return left;
        scan_expect(scanner, operators[i].sign);
        struct term right = parse_operations(parser, operators[i].binding + 1);
        left = term_operation(&parser->builder, left, operators[i].sign, right);
    }
}

struct term parse_print_argument(struct print_parser *parser)
{
    struct scanner *scanner = &parser->builder.scanner;
    parser->depth++;
    struct term term = parse_operations(parser, 0);
    if (scan_take(scanner, "?")) {
        struct term if_true = parse_print_argument(parser);
        scan_expect(scanner, ":");
        term = term_choice(&parser->builder, term, if_true, parse_print_argument(parser));
    }
    parser->depth--;
    return term;
}
