// One pass copies a name and skips its bracketed lists. It knows no grammar, only that a list
// follows a name directly, that the brackets in `operator<<` and `->` open and close nothing, and
// that all before the last space ahead of the parameters is a return type. So the brackets of other
// languages stay: Go's `main.(*T).Run`, Python's `<module>`. A name whose brackets do not pair is
// copied whole.
#include "symbols/plain_name.h"

#include <ctype.h>

#include "base/text.h"

#define ANONYMOUS "(anonymous namespace)::"
#define OPERATOR "operator"
#define CALL_OPERATOR "::operator()"
#define THUNK " thunk to "

struct shortener {
    const char *start, *at, *end;
    struct buffer *out;
    size_t name_start;        // In `out`, where a return type would begin.
    size_t word_start;        // In `out`, after the last space that may end a return type.
    const char *lambda_scope; // The first list that holds a lambda, or NULL.
    size_t lambda_place;      // In `out`, where that list was.
    bool is_past_type;
};

size_t length_without_clone_suffix(const char *name)
{
    static const char *const suffixes[] = {" [clone ",   ".constprop.", ".isra.",   ".part.",
                                           ".lto_priv.", ".llvm.",      ".__uniq.", ".cold"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *found = strstr(name, suffixes[i]);
        if (!found || found == name)
            continue;
        const char *rest = found + strlen(suffixes[i]);
        // In other languages a dot also joins a package to its function.
        if (i == 0 || isdigit((unsigned char)*rest) || !*rest || *rest == '.')
            length = MINIMUM(length, (size_t)(found - name));
    }
    return length;
}

static bool is_plain_letter(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static bool is_word_character(char character)
{
    return is_plain_letter(character) || character == '$' || (character & 0x80);
}

// Of `operator` and its signs, or 0 if no operator begins at `at`.
static inline size_t operator_length(const char *start, const char *at)
{
    static const char *const signs[] = {"()", "<=>", "<<=", ">>=", "->*", "<<",
                                        ">>", "<=",  ">=",  "->",  "<",   ">"};
    if (*at != 'o' || at[1] != 'p' || !starts_with(at, OPERATOR) ||
        is_word_character(at[strlen(OPERATOR)]) || (at > start && is_word_character(at[-1])))
        return 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (starts_with(at + strlen(OPERATOR), signs[i]))
            return strlen(OPERATOR) + strlen(signs[i]);
    }
    return strlen(OPERATOR);
}

// Lists of template arguments are most of a long name.
static ALWAYS_INLINE bool may_matter_in_list(const char *at)
{
    static const bool is_sign[256] = {
        ['<'] = true, ['>'] = true, ['('] = true, [')'] = true, ['-'] = true};
    return is_sign[(uint8_t)*at] | (*at == 'o' && at[1] == 'p');
}

// Past the bracket that closes the list in which `at` lies, or NULL. In parentheses, an angle
// bracket may be a comparison.
static const char *end_of_list(const struct shortener *text, const char *at, char opening)
{
    unsigned angles = opening == '<';
    for (unsigned parentheses = opening == '('; at < text->end;) {
        if (LIKELY(!may_matter_in_list(at))) {
            at++;
            continue;
        }
        size_t skipped = starts_with(at, "->") ? 2 : operator_length(text->start, at);
        if (skipped) {
            at += skipped;
            continue;
        }
        char character = *at++;
        parentheses += (character == '(') - (character == ')' && parentheses);
        if (!parentheses)
            angles += (character == '<') - (character == '>' && angles);
        if (!angles && !parentheses)
            return at;
    }
    return NULL;
}

// gcc's `{lambda(int)#1}` or clang's `$_0`.
static const char *find_lambda(const char *start, const char *end)
{
    return memmem(start, (size_t)(end - start), "{lambda", 7)
               ?: memmem(start, (size_t)(end - start), "::$_", 4);
}

static bool skip(struct shortener *text, const char *prefix)
{
    bool is_there = *text->at == *prefix && starts_with(text->at, prefix);
    text->at += is_there ? strlen(prefix) : 0;
    return is_there;
}

// Does nothing unless a list begins here.
static bool skip_list(struct shortener *text)
{
    const char *at = text->at;
    bool is_turbofish = starts_with(at, "::<") && !starts_with(text->start, "py::");
    at += is_turbofish ? 2 : 0;
    if ((*at != '<' && *at != '(') ||
        (!is_turbofish && (at == text->start || strchr(" .:", at[-1]))))
        return false;
    const char *end = end_of_list(text, at + 1, *at);
    if (!end || (end < text->end && !strchr("(: #@*&", *end)))
        return false;
    text->at = end;
    if (*at == '<') {
        if (!text->lambda_scope && find_lambda(at, end)) {
            text->lambda_scope = at;
            text->lambda_place = text->out->size;
        }
        return true;
    }
    while (skip(text, " const") || skip(text, " volatile") || skip(text, " &&") || skip(text, " &"))
        continue;
    if (*text->at == ' ' && text->at < text->end) // `decltype(auto) f<int>()`
        return true;
    size_t type_length = text->word_start - text->name_start;
    if (!text->is_past_type && type_length && !text->out->failed) {
        uint8_t *name = text->out->bytes + text->name_start;
        text->out->size -= type_length;
        memmove(name, name + type_length, text->out->size - text->name_start);
        if (text->lambda_place < text->word_start)
            text->lambda_scope = NULL;
        else
            text->lambda_place -= type_length;
    }
    text->is_past_type = true;
    return true;
}

static void copy(struct shortener *text, size_t length)
{
    buffer_append(text->out, text->at, length);
    text->at += length;
}

static void take_operator(struct shortener *text, size_t length)
{
    copy(text, length);
    if (starts_with(text->at, " <")) // `operator< <int>`
        text->at = end_of_list(text, text->at + 2, '<') ?: text->at;
    // `operator new`, `operator char const*`
    while (text->at < text->end && *text->at != '(' && *text->at != '<' &&
           length == strlen(OPERATOR))
        copy(text, 1);
}

// Rust's `<Type as Trait>::method` is `Type::method`. Returns where the type ends, or NULL.
static const char *enter_qualified_type(struct shortener *text)
{
    const char *end = *text->at == '<' ? end_of_list(text, text->at + 1, '<') : NULL;
    if (!end || !starts_with(end, "::"))
        return NULL;
    text->at++;
    return end;
}

static void shorten(struct shortener *text)
{
    const char *thunk = memmem(text->at, (size_t)(text->end - text->at), THUNK, strlen(THUNK));
    copy(text, thunk ? (size_t)(thunk - text->at) + strlen(THUNK) : 0);
    text->name_start = text->word_start = text->out->size;
    const char *type_end = enter_qualified_type(text);
    for (bool follows_lambda = false; text->at < text->end;) {
        size_t length = operator_length(text->start, text->at);
        // Of the cases below, only "decltype" begins with a letter.
        if (!length && !type_end && *text->at != 'd' && is_plain_letter(*text->at)) {
            copy(text, 1);
        } else if (type_end && (starts_with(text->at, " as ") || text->at + 1 == type_end)) {
            text->at = MOVE(type_end);
        } else if (starts_with(text->at, "[abi:")) {
            text->at += strcspn(text->at, "]");
            skip(text, "]");
        } else if (skip(text, "decltype (")) {
            text->at = end_of_list(text, text->at, '(') ?: text->at;
        } else if (follows_lambda && skip(text, CALL_OPERATOR)) {
            follows_lambda = false;
        } else if (length) {
            take_operator(text, length);
        } else if (!skip(text, ANONYMOUS) && !skip_list(text)) {
            follows_lambda |= starts_with(text->at, "{lambda") || starts_with(text->at, "$_");
            copy(text, 1);
            if (text->at[-1] == ' ')
                text->word_start = text->out->size;
        }
    }
}

static struct shortener shorten_whole(const char *name, struct buffer *out)
{
    size_t length = length_without_clone_suffix(name);
    const char *version = strstr(name, "@@") ?: strstr(name, "@GLIBC");
    if (version && version > name)
        length = MINIMUM(length, (size_t)(version - name));
    struct shortener text = {name, name, name + length, out};
    shorten(&text);
    return text;
}

void plain_name(const char *name, struct buffer *out)
{
    shorten_whole(name, out);
}

// The template argument that is the first lambda of the list at `list`.
static struct shortener lambda_argument(const char *list, const char *end, struct buffer *out)
{
    const char *lambda = find_lambda(list, end);
    const char *start = lambda;
    for (unsigned depth = 0; start > list && (depth || !strchr("<(,", start[-1])); start--)
        depth += (strchr(">)", start[-1]) != NULL) - (strchr("<(", start[-1]) != NULL);
    const char *last =
        *lambda == '{' ? strchrnul(lambda, '}') + 1 : lambda + 4 + strspn(lambda + 4, "0123456789");
    start += strspn(start, " ");
    return (struct shortener){start, start, MINIMUM(last, end), out};
}

void short_name(const char *name, struct buffer *out)
{
    struct shortener text = shorten_whole(name, out);
    if (!text.lambda_scope || !out->bytes || out->failed)
        return;
    SCOPED(buffer_free) struct buffer rest = {0};
    buffer_append(&rest, out->bytes + text.lambda_place, out->size - text.lambda_place);
    out->size = text.lambda_place;
    buffer_char(out, '<');
    struct shortener lambda = lambda_argument(text.lambda_scope, text.end, out);
    shorten(&lambda);
    buffer_char(out, '>');
    buffer_append_span(out, buffer_span(&rest));
    out->failed |= rest.failed;
}
