/* What a VEBF classifier keeps. Points are Q5 in units of the standard deviation within a class in training,
 * so variances and squared distances are Q10. Covariance 0 is shared; covariance 1 + n is neuron n's own. */

#define ERBF_COVARIANCES (ERBF_OWN_PRIOR ? 1 + ERBF_SLOTS : 1)
#define ERBF_TRIANGLE (ERBF_DIMS * (ERBF_DIMS + 1) / 2)
#define ERBF_MIX_SIZE (ERBF_STRIDE * ERBF_STRIDE / 2)
#define ERBF_HAS_BIAS (ERBF_OWN_PRIOR || ERBF_PRIORS)

#ifdef ERBF_AMOUNT_DECIMALS
/* What lessons have shown of one class's amounts, as logs in Q10. */
typedef struct {
    int32_t products, squares; /* of the samples' deviations, in Q14 */
    int32_t spread;            /* and the squares of the estimates' */
    int16_t estimate, truth;   /* their means */
    int16_t low, high;         /* the range that the class has been seen in */
    int16_t count;             /* -1 as trained, and 0 if it has no amount */
    int16_t fresh;             /* not 0 once a lesson has started it afresh */
} erbf_amount_line_t;
#endif

#if ERBF_LEARNS
/* All that has been learned. It has no padding, so its bytes are the same on every little-endian chip.
 * Whatever is not in use is zero. */
typedef struct {
    int32_t scatter[ERBF_COVARIANCES][ERBF_TRIANGLE]; /* sums of residual products: the lower triangle, by rows */
#if ERBF_FOLLOWS_LEVEL
    int32_t level_shift; /* how much louder the quiet class is than in training */
#endif
#ifdef ERBF_AMOUNT_DECIMALS
    erbf_amount_line_t amount_lines[ERBF_MAX_CLASSES];
#endif
    int16_t centre[ERBF_SLOTS][ERBF_STRIDE];
    uint16_t weight[ERBF_COVARIANCES]; /* how many residuals each scatter holds */
    uint16_t count[ERBF_SLOTS];
    int8_t fraction[ERBF_SLOTS][ERBF_DIMS]; /* 256ths of a centre's last bit: without them it stalls */
    uint8_t label[ERBF_SLOTS];
    uint8_t neurons, classes;
#if ERBF_HAS_RING
    uint8_t turn; /* how the band sat at the last lesson */
#endif
    uint8_t name_index[ERBF_MAX_CLASSES]; /* into the trained names, ERBF_TAUGHT_NAME or ERBF_NEW_NAME */
    uint8_t names[ERBF_NAME_BYTES];       /* the taught names in class order, each ending in 0 */
} erbf_memory_t;

/* The lesson under way, or the last one. */
typedef struct {
#if ERBF_FOLLOWS_LEVEL
    int32_t rise; /* how much louder than in training all but the quiet class are: a mean of `loud` windows */
    uint16_t loud;
#endif
    int16_t suspect; /* the channel that was last out of its limits */
    uint16_t windows, wrong;
    uint8_t strikes;
    uint8_t stage;
    bool reshaped;                                 /* the shared covariance has had a sample */
    uint8_t bank;                                  /* where the memory from before it is stored */
    uint8_t misses[ERBF_MAX_CLASSES];              /* samples in a row that no neuron covered, or ERBF_UNTAUGHT */
    uint8_t forgotten[(ERBF_MAX_CLASSES + 7) / 8]; /* a bit for each class from before it */
#if ERBF_WATCHES_REPEATS
    uint8_t first[ERBF_CHANNELS], repeats[ERBF_CHANNELS]; /* the low byte of each first reading, and its repeats */
#endif
} erbf_lesson_t;
#endif

typedef struct {
    int16_t white[ERBF_STRIDE] ERBF_ALIGNED; /* the point, whitened by the shared covariance */
#if ERBF_LEARNS
    /* Caches, which follow from the memory. Learning never reads them. */
    int16_t mix[ERBF_COVARIANCES][ERBF_MIX_SIZE];
    int16_t white_centre[ERBF_SLOTS][ERBF_STRIDE];
#if ERBF_EFFORT_STEPS
    int16_t white_effort[ERBF_STRIDE];
    int32_t effort_size[1]; /* its squared length */
#endif
    int32_t gain[ERBF_COVARIANCES][ERBF_DIMS];
#if ERBF_HAS_BIAS
    int32_t bias[ERBF_SLOTS];
#endif
    bool fresh;
#endif
} erbf_head_t;
