/* For ThreadSanitizer: one thread pushes, and the other does everything that a main loop may. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>

#include "fake_flash.h"
#include "noise.h"

#define WINDOWS 150

static erbf_t state, alone;
static fake_flash_t flash;
static const erbf_storage_t storage = {&flash, fake_flash_erase, fake_flash_write, fake_flash_read};
/* Relaxed, so that these order nothing and cannot hide a race. */
static int completed, done;

static void *push(void *unused) {
    static erbf_sample_t frames[ERBF_HOP * ERBF_CHANNELS];
    uint32_t random = 1;
    for (int round = 0; !__atomic_load_n(&done, __ATOMIC_RELAXED); round++) {
        for (int i = 0; i < ERBF_HOP * ERBF_CHANNELS; i++) {
            frames[i] = (erbf_sample_t)noise_sample(&random, 9);
        }
        if (round % 2 ? (round % 4096 > 2048 ? erbf_watch : erbf_push)(&state, frames)
                      : erbf_push_block(&state, frames, ERBF_HOP)) {
            __atomic_fetch_add(&completed, 1, __ATOMIC_RELAXED);
            sched_yield();
        } else if (erbf_idle(&state)) {
            erbf_restart(&state);
        }
        if (round % 101 == 0) {
            erbf_skip_gap(&state);
        }
    }
    return unused;
}

int main(void) {
    pthread_t pusher;
    erbf_votes_t votes = {{0}, 0, 0};
    fake_flash_new(&flash, false, 0xFF);
    erbf_init(&state);
    assert(!pthread_create(&pusher, 0, push, 0));
    for (int decided = 0, seen = 0; decided < WINDOWS; seen = __atomic_load_n(&completed, __ATOMIC_RELAXED)) {
        while (seen == __atomic_load_n(&completed, __ATOMIC_RELAXED)) {
            sched_yield();
        }
#ifdef ERBF_INTERRUPTS
        (void)erbf_waiting(&state);
#endif
        (void)erbf_predict(&state);
        if (erbf_novelty(&state) == ERBF_NO_WINDOW) {
            continue;
        }
        (void)(erbf_vote(&votes, &state, 3) + erbf_confidence(&state) + erbf_strength(&state) + erbf_idle(&state));
        (void)erbf_learn(&state, decided % 2);
        decided++;
        if (decided % 7 == 0) {
            erbf_restart(&state);
        }
        if (decided % 11 == 0) {
            erbf_skip_gap(&state);
        }
        if (decided % 50 == 0) {
            const bool kept = erbf_finish(&state);
            assert(erbf_save(&state, &storage) == kept);
            (void)erbf_undo(&state, &storage);
        }
    }
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    pthread_join(pusher, 0);

    /* After all that, it answers as a state that was never shared does. */
    erbf_init(&alone);
    alone.memory = state.memory;
    assert(erbf_adopt(&alone));
    noise_window(&state, 9);
    noise_window(&alone, 9);
    assert(erbf_predict(&state) == erbf_predict(&alone) && erbf_novelty(&state) == erbf_novelty(&alone));
    return 0;
}
