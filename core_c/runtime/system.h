// What the runtime asks of the operating system. system.c alone knows which one that is.
#ifndef LK_SYSTEM_H
#define LK_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

// NULL if there is no room. Only lk_system_free may free it.
void *lk_system_allocate(size_t bytes, size_t alignment);
void lk_system_free(void *block);

// Hands back the pages of freed blocks, where the C library would keep them.
void lk_system_trim(void);

// A hint for the parts of a block that have not been touched yet. Only Linux takes it.
void lk_system_use_huge_pages(void *block, size_t bytes, bool wanted);

// Gives the core to another thread, if one is waiting for it.
void lk_system_yield(void);

// Any of the three may be NULL. Windows has no fork, so there they never run.
void lk_system_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

#endif
