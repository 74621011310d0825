// The buffer pool: free lists by size class, so that a steady loop never calls the system.
#include <stdlib.h>
#include <string.h>

#include "runtime.h"
#include "system.h"

#define MIB ((int64_t)1 << 20)
#define LARGEST_REQUEST ((int64_t)1 << 48)
#define MOST_IDLE_BYTES (1024 * MIB)
#define HUGE_PAGE (2 * MIB)

enum { CLASSES = 256 };

typedef struct header {
    _Alignas(LK_ALIGNMENT) atomic_int references;
    int size_class;
    int64_t capacity;
    struct header *next_idle;
} header;

static struct {
    lk_lock lock;
    header *idle[CLASSES];
    lk_pool_stats stats;
    int64_t peak_live_bytes, doomed_request;
    bool disabled; // exact sizes and no reuse, for the sanitizers
} pool;

static header *header_of(void *buffer) { return (header *)buffer - 1; }

// Four classes to each doubling, so that at most a fifth of a buffer is slack.
static int classify(int64_t bytes, int64_t *capacity) {
    if (bytes <= 256) {
        *capacity = lk_max(64, (bytes + 63) & ~63);
        return (int)(*capacity / 64 - 1);
    }
    int shift = 61 - __builtin_clzll((unsigned long long)bytes - 1);
    int64_t steps = ((bytes - 1) >> shift) + 1;
    *capacity = steps << shift;
    return 4 * (shift - 5) + (int)steps - 5;
}

// Frees idle buffers, the largest first. The lock is held.
static void shrink_idle_to(int64_t bytes) {
    for (int size_class = CLASSES - 1; size_class >= 0; size_class--) {
        while (pool.idle[size_class] && pool.stats.idle_bytes > bytes) {
            header *block = pool.idle[size_class];
            pool.idle[size_class] = block->next_idle;
            pool.stats.idle_bytes -= block->capacity;
            lk_system_free(block);
        }
    }
}

static bool is_huge(int64_t capacity) { return capacity >= 2 * HUGE_PAGE; }

static void advise(void *block, int64_t capacity, bool huge_pages) {
    if (is_huge(capacity))
        lk_system_use_huge_pages(block, sizeof(header) + (size_t)capacity, huge_pages);
}

static header *ask_system(int64_t capacity) {
    size_t alignment = is_huge(capacity) ? HUGE_PAGE : LK_ALIGNMENT;
    void *block = lk_system_allocate(sizeof(header) + (size_t)capacity, alignment);
    if (block) advise(block, capacity, true);
    return block;
}

// The lock is held.
static header *take(int size_class, int64_t capacity) {
    header *block = pool.idle[size_class];
    if (block) {
        pool.idle[size_class] = block->next_idle;
        pool.stats.idle_bytes -= capacity;
        return block;
    }
    // Sizes that never come again must not pile up: hold at most twice the most ever in use.
    int64_t live = pool.stats.live_bytes + capacity;
    shrink_idle_to(2 * lk_max(pool.peak_live_bytes, live) + 8 * MIB - live);
    pool.stats.system_allocations++;
    if ((block = ask_system(capacity))) return block;
    shrink_idle_to(0);
    return ask_system(capacity);
}

void *lk_buffer_new(int64_t bytes) {
    header *block = NULL;
    int64_t capacity = 0;
    int size_class = 0;
    if (bytes >= 0 && bytes <= LARGEST_REQUEST) {
        size_class = classify(bytes, &capacity);
        if (pool.disabled) capacity = bytes;
        lk_acquire(&pool.lock);
        if (++pool.stats.requests != pool.doomed_request) block = take(size_class, capacity);
        if (block) pool.stats.live_bytes += capacity;
        pool.peak_live_bytes = lk_max(pool.peak_live_bytes, pool.stats.live_bytes);
        lk_unlock(&pool.lock);
    }
    if (!block) {
        lk_set_fault((lk_fault){.status = LK_OUT_OF_MEMORY, .node = -1, .value = bytes});
        return NULL;
    }
    atomic_init(&block->references, 1);
    block->size_class = size_class;
    block->capacity = capacity;
    return block + 1;
}

void lk_buffer_use_huge_pages(void *buffer, int wanted) {
    advise(header_of(buffer), header_of(buffer)->capacity, wanted);
}

void lk_buffer_retain(void *buffer) { atomic_fetch_add(&header_of(buffer)->references, 1); }

bool lk_buffer_is_shared(void *buffer) { return atomic_load(&header_of(buffer)->references) > 1; }

void lk_buffer_release(void *buffer) {
    if (!buffer) return;
    header *block = header_of(buffer);
    if (lk_buffer_is_shared(buffer) && atomic_fetch_sub(&block->references, 1) > 1) return;
    lk_acquire(&pool.lock);
    pool.stats.live_bytes -= block->capacity;
    bool keep = !pool.disabled && pool.stats.idle_bytes + block->capacity <= MOST_IDLE_BYTES;
    if (keep) {
        block->next_idle = pool.idle[block->size_class];
        pool.idle[block->size_class] = block;
        pool.stats.idle_bytes += block->capacity;
    }
    lk_unlock(&pool.lock);
    if (!keep) lk_system_free(block);
}

lk_pool_stats lk_pool_read_stats(void) {
    lk_acquire(&pool.lock);
    lk_pool_stats stats = pool.stats;
    lk_unlock(&pool.lock);
    return stats;
}

void lk_pool_trim(void) {
    lk_acquire(&pool.lock);
    bool frees_much = pool.stats.idle_bytes >= 32 * MIB;
    shrink_idle_to(0);
    pool.peak_live_bytes = pool.stats.live_bytes;
    lk_unlock(&pool.lock);
    if (frees_much) lk_system_trim();
}

void lk_pool_fail_after(int64_t requests) {
    lk_acquire(&pool.lock);
    pool.doomed_request = requests < 0 ? 0 : pool.stats.requests + requests + 1;
    lk_unlock(&pool.lock);
}

// A fork waits for the lock, so that the child never sees a list half changed.
static void before_fork(void) { lk_acquire(&pool.lock); }
static void after_fork(void) { lk_unlock(&pool.lock); }

__attribute__((constructor)) static void start_pool(void) {
    const char *setting = getenv("LAYERKIT_POOL");
    pool.disabled = setting && !strcmp(setting, "off");
    lk_system_at_fork(before_fork, after_fork, after_fork);
}
