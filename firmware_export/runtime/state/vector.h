#define ERBF_STRIDE ((ERBF_DIMS + 1) / 2 * 2) /* a point, with a zero at the end if its length is odd */
#if defined(__GNUC__)
#define ERBF_ALIGNED __attribute__((aligned(4)))
#else
#define ERBF_ALIGNED
#endif
