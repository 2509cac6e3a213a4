#include "perfdata/read/block.h"

#include <sys/mman.h>

#include "base/pages.h"
#include "perfdata/format.h"

// One of the writer's chunks fits whole.
#define USUAL_CAPACITY (MIB + 256 * KIB)
#define HUGE_PAGE (2 * MIB)
#define HUGE_CAPACITY (HUGE_PAGE - sizeof(struct block))
// A huge page takes memory even for the end of a block that is never filled.
#define MOST_IN_HUGE_PAGES (64 * MIB)

void block_queue_push(struct block_queue *queue, struct block *block)
{
    block->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = block;
    queue->last = block;
}

struct block *block_queue_pop(struct block_queue *queue)
{
    struct block *block = queue->first;
    if (block)
        queue->first = block->next;
    return block;
}

void block_queue_free(struct block_queue *queue)
{
    while (queue->first)
        free(block_queue_pop(queue));
}

struct block *block_pool_take_spent(struct block_pool *pool)
{
    struct block *block = block_queue_pop(&pool->spent);
    if (block)
        pool->spent_bytes -= block->capacity;
    return block;
}

void block_pool_recycle(struct block_pool *pool, struct block *block)
{
    if (block->capacity != USUAL_CAPACITY && block->capacity != HUGE_CAPACITY) {
        free(block);
        return;
    }
    // The last one in is the first out, while it is still in the cache.
    block->next = pool->idle;
    pool->idle = block;
}

void block_pool_trade(struct block_pool *pool, struct block_pool *other)
{
    for (struct block *block; (block = block_pool_take_spent(other));) {
        block_queue_push(&pool->spent, block);
        pool->spent_bytes += block->capacity;
        struct block *idle = pool->idle;
        if (idle) {
            pool->idle = idle->next;
            block_pool_recycle(other, idle);
        }
    }
}

void block_pool_free(struct block_pool *pool)
{
    block_queue_free(&(struct block_queue){pool->idle});
    pool->idle = NULL;
    block_queue_free(&pool->spent);
    pool->spent_bytes = 0;
}

static struct block *make_huge_block(void)
{
    struct block *block = aligned_alloc(HUGE_PAGE, HUGE_PAGE);
    if (!block)
        return NULL;
    madvise(block, HUGE_PAGE, MADV_HUGEPAGE);
    block->capacity = HUGE_CAPACITY;
    return block;
}

// After a block that was full, the next is likely to be filled too.
static struct block *take_block(struct block_pool *pool, size_t capacity, bool follows_full)
{
    struct block *block = pool->idle;
    if (block && capacity <= USUAL_CAPACITY) {
        pool->idle = block->next;
        return block;
    }
    // Blocks pile up while a long round is read, and each would take hundreds of page faults.
    if (pool->spent.first && pool->spent_bytes < MOST_IN_HUGE_PAGES && capacity <= USUAL_CAPACITY)
        return make_huge_block();
    capacity = MAXIMUM(capacity, USUAL_CAPACITY);
    block = malloc(sizeof *block + capacity);
    if (!block)
        return NULL;
    block->capacity = capacity;
    pages_populate(block->bytes, follows_full ? USUAL_CAPACITY : 0);
    return block;
}

struct error *window_make_room(struct window *window, struct block_pool *pool, size_t room)
{
    if (window_room(window) >= room)
        return NULL;
    if (pool->spent_bytes > MAX_UNCLAIMED_INPUT)
        return error_new("more than the limit of %zu MiB of data holds next to no records",
                         MAX_UNCLAIMED_INPUT / MIB);
    size_t size = window_size(window);
    struct block *block = take_block(pool, size + MAXIMUM(size, room), window->block != NULL);
    TRY_ALLOC(block);
    if (size)
        memcpy(block->bytes, window->start, size);
    window_close(window, pool);
    *window = (struct window){block, block->bytes, block->bytes + size};
    return NULL;
}

void window_close(struct window *window, struct block_pool *pool)
{
    if (window->block && window->holds_records && pool->holds) {
        block_queue_push(&pool->spent, window->block);
        pool->spent_bytes += window->block->capacity;
    } else if (window->block) {
        block_pool_recycle(pool, window->block);
    }
    *window = (struct window){0};
}
