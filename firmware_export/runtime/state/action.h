typedef struct {
    int16_t evidence; /* for the nearest class */
    uint8_t wins;     /* how many times in a row that has won */
    uint8_t gesture;  /* the last one acted on, counted from 1 so that 0 is none */
    uint8_t unseen;   /* decisions since it won */
    uint8_t speed;    /* 0 if there is no action */
    bool due;         /* a window has come that has not been counted */
} erbf_action_t;
