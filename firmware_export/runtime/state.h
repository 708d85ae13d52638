#define ERBF_FEATURE_STRIDE ((ERBF_FEATURES + 1) / 2 * 2)

#ifdef ERBF_INTERRUPTS
/* All that the interrupt and the main loop share, and the front end's only way out. */
typedef struct {
    int16_t slots[3][ERBF_FEATURES];
    uint8_t newest, held; /* slots, counted from 1 so that 0 is none */
    uint8_t restart, gap; /* asked for, and not yet done */
    uint8_t afresh;       /* a restart that the main loop has yet to do its part of */
    uint8_t idle;
#ifdef ERBF_SEGMENTS
    uint8_t taken; /* the slot that the main loop has finished with */
#endif
} erbf_exchange_t;
#endif

struct erbf_t {
    int16_t features[ERBF_FEATURE_STRIDE] ERBF_ALIGNED; /* of the last complete window */
    int16_t point[ERBF_STRIDE];                         /* those features, projected */
    int32_t novelty;
    uint16_t drift;
    uint8_t nearest;
    bool has_window;
#if ERBF_HAS_ACTION
    erbf_action_t action;
#endif
#if ERBF_HAS_FAULTS || ERBF_HAS_RING || ERBF_ADAPTS
    bool frozen;
#endif
#if ERBF_HAS_FAULTS
    erbf_electrodes_t electrodes;
#endif
    erbf_head_t head;
#if ERBF_LEARNS
    erbf_memory_t memory;
#if ERBF_KEEPS_COPY
    erbf_memory_t before; /* the lesson */
#else
    erbf_storage_t storage; /* as erbf_load was last given it */
#endif
    erbf_lesson_t lesson;
#endif
    erbf_front_t front;
#if ERBF_HAS_RING
    erbf_follower_t follower;
#endif
#if ERBF_ADAPTS
    erbf_adapter_t adapter;
#endif
#ifdef ERBF_INTERRUPTS
    erbf_exchange_t exchange;
#endif
};
