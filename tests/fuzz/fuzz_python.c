// The memory of a Python process: the BPF program's walk, run natively, and all that the recorder
// makes of its messages. An input is a version, and steps that each damage a small Python or take a
// sample of it. The first sample is of the Python as it was made, and must be right.
#include <sys/mman.h>

#include "harness.h"
#include "runtimes/python/build.h"
#include "runtimes/python/stack.h"
#include "symbols/binaries.h"

typedef struct fake_python context;
#define STEP static
#include "runtimes/python/bpf/walker.h"

#define MOST_STEPS 48
#define OBJECT_SIZE 256
#define FRAME_COUNT 3
#define CAPACITY 64
#define THREAD_POINTER 0x7000
#define INTERPRETER_CODE 0x400000

// The objects' places in the memory, whose first page is not mapped.
enum {
    RUNTIME = SMALLEST_PAGE / OBJECT_SIZE,
    INTERPRETER,
    OTHER_THREAD,
    THREAD,
    C_STACK, // One C frame for each call of the evaluator, and then the first _PyCFrame.
    FRAMES = C_STACK + FRAME_COUNT + 1, // Outermost first.
    CODES = FRAMES + FRAME_COUNT,
    NAMES = CODES + FRAME_COUNT,
    FILE_NAME = NAMES + FRAME_COUNT,
    LINE_TABLE,
    OBJECT_COUNT
};
#define AT(object) ((uint64_t)(object)*OBJECT_SIZE)

struct fake_python {
    uint8_t memory[AT(OBJECT_COUNT)];
    uint64_t fields[128]; // The addresses that were written.
    size_t field_count;

    struct walk walk;
    struct code_copy copy;
    struct known_shapes shapes;
    uint64_t described[64];
    bool is_ring_full;

    struct runtime runtime;
    struct python_codes codes;
    struct buffer state;
};

// The walk has no way to pass it.
static struct fake_python *fake;

static struct walk *own_walk(void)
{
    return &fake->walk;
}

static struct code_copy *own_code_copy(void)
{
    return &fake->copy;
}

static struct known_shapes *own_shapes(void)
{
    return &fake->shapes;
}

static long read_target(void *to, __u32 size, __u64 address)
{
    memset(to, 0, size);
    if (address < SMALLEST_PAGE || address > sizeof fake->memory ||
        size > sizeof fake->memory - address)
        return -1;
    memcpy(to, fake->memory + address, size);
    return 0;
}

static long send_bytes(context *sample, const void *bytes, __u64 size)
{
    if (sample->is_ring_full)
        return -1;
    struct cursor message = cursor_over((struct span){bytes, size}, false);
    FUZZ_REQUIRE(cursor_u32(&message) == PROBE_MAGIC && size < MAX_RECORD_SIZE / 2);
    uint32_t kind = cursor_u32(&message);
    cursor_u32(&message);
    if (kind == PROBE_STATE)
        buffer_append_span(&sample->state, cursor_rest(&message));
    else
        FUZZ_REQUIRE(fuzz_succeeded(
            python_codes_take(&sample->codes, sample->runtime.functions, cursor_rest(&message))));
    return 0;
}

static __u64 described_at(__u64 digest)
{
    return fake->described[digest % COUNT_OF(fake->described)] == digest;
}

static void set_described(__u64 digest, __u64 time)
{
    (void)time;
    fake->described[digest % COUNT_OF(fake->described)] = digest;
}

static void put(unsigned object, uint32_t offset, uint64_t value)
{
    memcpy(fake->memory + AT(object) + offset, &value, sizeof value);
    fake->fields[fake->field_count++] = AT(object) + offset;
}

static void put_string(const struct python_layout *layout, unsigned object, const char *text)
{
    put(object, OBJECT_TYPE * 8, AT(RUNTIME));
    put(object, OBJECT_LENGTH * 8, strlen(text));
    put(object, STRING_STATE * 8, STRING_IS_COMPACT | STRING_IS_ASCII | 1 << 2);
    memcpy(fake->memory + AT(object) + layout->ascii_size, text, strlen(text) + 1);
}

// Each frame has a call of the evaluator to itself.
static void put_frame(const struct python_layout *layout, unsigned depth)
{
    unsigned frame = CODES - 1 - depth;
    unsigned code = CODES + depth;
    uint64_t outer = depth + 1 < FRAME_COUNT ? AT(frame - 1) : 0;
    put_string(layout, NAMES + depth, (const char[]){(char)('a' + depth), 0});
    put(code, layout->code_first_line, 10);
    put(code, layout->code_name, AT(NAMES + depth));
    put(code, layout->code_file, AT(FILE_NAME));
    put(code, layout->code_line_table, AT(LINE_TABLE));
    if (layout->code_version)
        put(code, layout->code_version, depth + 1);
    put(frame, layout->frame_code, AT(code));
    put(frame, layout->frame_instruction,
        layout->code_instructions ? AT(code) + layout->code_instructions + 2 : 1);
    put(C_STACK + depth, layout->cframe_frame, AT(frame));
    if (layout->linkage == PYTHON_ENTRY_FRAMES) {
        put(frame, layout->frame_previous, AT(C_STACK + depth));
        put(C_STACK + depth, layout->frame_previous, outer);
        put(C_STACK + depth, layout->frame_owner, FRAME_OWNED_BY_EVALUATOR);
    } else {
        put(frame, layout->frame_previous, outer);
        put(C_STACK + depth, layout->cframe_previous, AT(C_STACK + depth + 1));
    }
}

static void put_python(const struct python_layout *layout)
{
    put(RUNTIME, layout->interpreters_head, AT(INTERPRETER));
    put(INTERPRETER, layout->interpreter_next, 0);
    put(INTERPRETER, layout->threads_head, AT(OTHER_THREAD));
    put(OTHER_THREAD, layout->thread_id, 1);
    put(OTHER_THREAD, layout->thread_next, AT(THREAD));
    put(THREAD, layout->thread_id, THREAD_POINTER);
    put(THREAD, layout->thread_cframe, AT(C_STACK));
    if (layout->thread_frame)
        put(THREAD, layout->thread_frame, AT(CODES - 1));
    put_string(layout, FILE_NAME, "/lib/python3.9/site-packages/m/__init__.py");
    // One instruction on the first line, and one on the next.
    put(LINE_TABLE, OBJECT_LENGTH * 8, 4);
    put(LINE_TABLE, BYTES_CONTENTS, layout->minor_version == 10 ? 0x01020002 : 0x02e800e8);
    for (unsigned depth = 0; depth < FRAME_COUNT; depth++)
        put_frame(layout, depth);
}

// Gives the frames as text.
static void sample(const struct python_merge *merge, const struct address_space *space,
                   uint64_t end_marker, struct buffer *out)
{
    fake->state.size = 0;
    if (find_thread(fake->walk.found_thread))
        send_frames(fake);
    uint64_t native[FRAME_COUNT + 3] = {PERF_CONTEXT_USER};
    uint64_t stack_pointers[COUNT_OF(native)] = {0};
    for (unsigned depth = 0; depth <= FRAME_COUNT; depth++) {
        native[depth + 1] = INTERPRETER_CODE + 1;
        stack_pointers[depth + 1] = AT(C_STACK + depth);
    }
    native[FRAME_COUNT + 2] = end_marker;
    struct runtime_sample taken = {.space = space,
                                   .native = {native, stack_pointers, COUNT_OF(native)},
                                   .state = buffer_span(&fake->state)};
    uint64_t chain[CAPACITY] = {PERF_CONTEXT_USER};
    struct runtime_stack stack = {chain, 1, CAPACITY, .stack_pointers = (uint64_t[CAPACITY]){0}};
    FUZZ_REQUIRE(fuzz_succeeded(python_stack_merge(merge, &taken, &stack)));
    out->size = 0;
    for (size_t i = 1; i < stack.count; i++) {
        const struct symbol *symbol = binary_find_symbol(fake->runtime.functions, chain[i], 0);
        const struct source_place *place = binary_find_source(fake->runtime.functions, chain[i], 0);
        FUZZ_REQUIRE(symbol);
        buffer_printf(out, "%s:%u ", symbol->raw_name, place ? place->line : 0);
    }
}

// Any number, or one that leads somewhere.
static uint64_t take_value(struct cursor *input)
{
    uint8_t kind = cursor_u8(input) % 4;
    return kind == 0   ? cursor_u8(input)
           : kind == 1 ? cursor_u16(input)
           : kind == 2 ? AT(RUNTIME + cursor_u8(input) % (OBJECT_COUNT - RUNTIME))
                       : cursor_u64(input);
}

static void run_steps(struct cursor *input, const struct python_merge *merge,
                      const struct address_space *space)
{
    SCOPED(buffer_free) struct buffer text = {0};
    sample(merge, space, CHAIN_END_COMPLETE, &text);
    FUZZ_REQUIRE(strcmp(buffer_string(&text), "m:a:11 m:b:11 m:c:11 ") == 0);
    for (unsigned steps = 0; steps < MOST_STEPS && cursor_left(input); steps++) {
        uint8_t action = cursor_u8(input);
        uint16_t place = cursor_u16(input);
        uint64_t value = take_value(input);
        uint32_t *layout = &fake->walk.target.layout.minor_version;
        if (action % 8 < 4) {
            memcpy(fake->memory + fake->fields[place % fake->field_count], &value, sizeof value);
        } else if (action % 8 < 6) {
            memcpy(fake->memory + place % (sizeof fake->memory - WORD), &value, sizeof value);
        } else if (action % 8 == 6) { // From 3.13 the layout is foreign too.
            memcpy(layout + place % (sizeof(struct python_layout) / sizeof *layout), &value,
                   sizeof *layout);
        } else {
            fake->is_ring_full = place == UINT16_MAX;
            fake->walk.time += (place & 1) * PYTHON_DESCRIPTION_LIFETIME;
            sample(merge, space, place & 2 ? CHAIN_END_CUT : CHAIN_END_COMPLETE, &text);
        }
    }
    sample(merge, space, CHAIN_END_BROKEN, &text);
}

static struct binary *map(struct binaries *binaries, const char *path, uint64_t start)
{
    struct mmap_record mmap = {.start = start,
                               .file_offset = start,
                               .protection = PROT_EXEC,
                               .mode = PERF_RECORD_MISC_USER,
                               .path = path};
    struct placed_binary placed;
    FUZZ_REQUIRE(fuzz_succeeded(binaries_for_mapping(binaries, &mmap, &placed)));
    return placed.binary;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over((struct span){bytes, size}, false);
    const struct header header = {0};
    OWNED(binaries) *binaries = NULL;
    FUZZ_REQUIRE(fuzz_succeeded(
        binaries_create(&header, NULL, &(struct symbol_options){0}, NULL, &binaries)));
    struct mapping interpreter = {INTERPRETER_CODE, INTERPRETER_CODE + KIB,
                                  .binary = map(binaries, "/nonexistent/python", INTERPRETER_CODE)};
    struct address_space *space = NULL;
    SCOPED(spare_nodes_free) struct spare_nodes spares = {0};
    FUZZ_REQUIRE(fuzz_succeeded(address_space_map(NULL, &interpreter, &spares, &space)));

    struct python_build build = {.minor_version = 10 + cursor_u8(&input) % 3};
    AUTO_FREE struct role_cache *cache = role_cache_create();
    FUZZ_REQUIRE(cache && (fake = calloc(1, sizeof *fake)) &&
                 python_build_find_layout(&build, (struct span){0}));
    fake->runtime =
        (struct runtime){.options = &(struct runtime_options){0},
                         .functions = map(binaries, "[python]", FIRST_FUNCTIONS_ADDRESS)};
    fake->walk.target = (struct python_target){AT(RUNTIME), build.layout};
    fake->walk.thread_pointer = THREAD_POINTER;
    put_python(&build.layout);
    run_steps(&input,
              &(struct python_merge){&fake->runtime, &fake->codes, interpreter.binary,
                                     &(struct python_builtins){0}, cache},
              space);

    // The same bytes, as the note that gives the functions' files.
    FUZZ_REQUIRE(fuzz_succeeded(functions_take_note(
        fake->runtime.functions, cursor_over((struct span){bytes, size}, false))));
    address_space_release(space, &spares);
    python_codes_free(&fake->codes);
    buffer_free(&fake->state);
    free(fake);
    return 0;
}
