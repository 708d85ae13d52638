/* Part of link_protocol.c: everything that changes the memory.
 *
 * Between lessons the memory equals what is stored. So a lesson is taken back by loading, and there is no
 * second copy in RAM. */

#if ERBF_LEARNS

static bool link_saves(void) {
    return port_bank_bytes() >= ERBF_BANK_BYTES;
}

/* A save to EEPROM takes seconds, so the sensor is served between its words. The bound keeps a sensor that
 * is too fast from stalling the save. */
static void link_keep_sensing(void *context) {
#if LINK_SENSES
    erbf_link_t *link = (erbf_link_t *)context;
    for (uint8_t i = 0; link->saving && i < 32u; i++) {
        const uint8_t sensed = link_sense(link);
        if (sensed == LINK_NO_FRAME) {
            break;
        }
        if (sensed == LINK_WINDOW) {
            link_decide(link);
        }
    }
#else
    (void)context;
#endif
}

static bool link_erase_bank(void *context, uint8_t bank) {
    (void)context;
    return link_saves() && port_bank_erase(bank);
}

static bool link_write_bank(void *context, uint8_t bank, uint32_t offset, const void *data, uint32_t size) {
    for (size_t at = 0; at < (size_t)size; at += ERBF_PROGRAM_BYTES) {
        link_keep_sensing(context);
        if (!port_bank_write(bank, (uint32_t)((size_t)offset + at), (const uint8_t *)data + at, ERBF_PROGRAM_BYTES)) {
            return false;
        }
    }
    return true;
}

static bool link_read_bank(void *context, uint8_t bank, uint32_t offset, void *data, uint32_t size) {
    link_keep_sensing(context);
    for (size_t at = 0; at < (size_t)size; at += 4u) {
        if (!link_saves() || !port_bank_read(bank, (uint32_t)((size_t)offset + at), (uint8_t *)data + at, 4u)) {
            return false;
        }
    }
    return true;
}

static erbf_storage_t link_storage(erbf_link_t *link) {
    const erbf_storage_t storage = {link, link_erase_bank, link_write_bank, link_read_bank};
    return storage;
}

static void link_end_lesson(erbf_link_t *link) {
    link->lesson = LINK_NO_LESSON;
    link->label = ERBF_UNKNOWN;
}

static void link_load(erbf_link_t *link) {
    const erbf_storage_t storage = link_storage(link);
    (void)erbf_load(&link->model, &storage);
}

static void link_abort_lesson(erbf_link_t *link) {
    if (link->lesson != LINK_NO_LESSON) {
        link_end_lesson(link);
        link_load(link);
    }
}

static uint8_t link_save(erbf_link_t *link) {
    const erbf_storage_t storage = link_storage(link);
    erbf_head_refresh(&link->model); /* for the decisions that are made meanwhile */
    link->saving = true;
    const bool saved = !link_saves() || erbf_save(&link->model, &storage);
    link->saving = false;
    if (!saved) {
        link_load(link);
    }
    return saved ? LINK_OK : LINK_STORAGE_FAILED;
}

ERBF_SHARED void link_answer_counts(erbf_link_t *link) {
    link_answer(link, link->learned, 4);
    link_answer(link, link->refused, 4);
}

static uint8_t link_finish(erbf_link_t *link) {
    if (link->lesson == LINK_PUSHING && (link->learned != ERBF_MEMORY_BYTES || !erbf_adopt(&link->model))) {
        link_abort_lesson(link);
        return LINK_REFUSED;
    }
    link_end_lesson(link);
    link->saving = true;
    const bool kept = erbf_finish(&link->model);
    link->saving = false;
    if (!kept) {
        return LINK_REFUSED;
    }
    link_answer_counts(link);
    return link_save(link);
}

/* The next bytes of a pushed memory. */
static uint8_t link_write_memory(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    const size_t written = (size_t)link->learned;
    if (size > ERBF_MEMORY_BYTES - written) {
        return LINK_BAD_REQUEST;
    }
    erbf_copy((uint8_t *)&link->model.memory + written, in, size);
    link->learned = (uint32_t)(written + size);
    return LINK_OK;
}

/* A command that only a lesson of teaching takes. */
static uint8_t link_teach(erbf_link_t *link, uint8_t command, const uint8_t *in, link_size_t size) {
    if (command == LINK_ADD_CLASS) {
        if (size < 2u || in[size - 1u]) {
            return LINK_BAD_REQUEST;
        }
        const int added = erbf_add_class(&link->model, (const char *)in);
        link_answer(link, (uint32_t)added, 2);
        return added < 0 ? LINK_REFUSED : LINK_OK;
    }
#ifdef ERBF_AMOUNT_DECIMALS
    link->amount = ERBF_NO_AMOUNT;
    if (command == LINK_LEARN && size == 6u) {
        link->amount = link_get_signed(in + 2, 4);
        size = 2u;
    }
#endif
    if (size != 2u) {
        return LINK_BAD_REQUEST;
    }
    const int label = (int)link_get_signed(in, 2);
    if (label < ERBF_UNKNOWN || label >= erbf_class_count(&link->model)) {
        return LINK_REFUSED;
    }
    if (command == LINK_LEARN) {
        link->label = label;
        if (label != ERBF_UNKNOWN) { /* so that no window holds frames from before the class began */
            link_skip_gap(link);
        }
        link_answer_counts(link);
#if LINK_SENSES
        link_answer(link, link->frames, 4);
#else
        link_answer(link, 0, 4);
#endif
        return LINK_OK;
    }
    link->label = ERBF_UNKNOWN; /* forgetting renumbers the classes */
    return label != ERBF_UNKNOWN && erbf_forget(&link->model, label) ? LINK_OK : LINK_REFUSED;
}

static uint8_t link_begin(erbf_link_t *link, const uint8_t *in, link_size_t size) {
    enum { TEACH, RECALIBRATE, PUSH };
    if (size != 1u || in[0] > PUSH) {
        return LINK_BAD_REQUEST;
    }
    link->lesson = in[0] == PUSH ? LINK_PUSHING : LINK_TEACHING;
    link->learned = 0;
    link->refused = 0;
    if (in[0] != PUSH) {
        erbf_open_lesson(&link->model);
    }
    if (in[0] == RECALIBRATE) {
        erbf_recalibrate(&link->model);
    }
    return LINK_OK;
}

/* One bit for each class that a recalibration has had no window of. */
static uint8_t link_needed(erbf_link_t *link) {
    for (int first = 0; first < ERBF_MAX_CLASSES && link_has_room(link, 1); first += 8) {
        uint8_t bits = 0;
        for (int i = 7; i >= 0; i--) {
            bits = (uint8_t)(bits << 1 | erbf_still_needed(&link->model, first + i));
        }
        link_answer(link, bits, 1);
    }
    return LINK_OK;
}

static uint8_t link_undo(erbf_link_t *link) {
    const erbf_storage_t storage = link_storage(link);
    const erbf_status_t status = link_saves() ? erbf_undo_status(&link->model, &storage) : ERBF_STORE_EMPTY;
    return status == ERBF_STORE_OK ? LINK_OK : status == ERBF_STORE_FAILED ? LINK_STORAGE_FAILED : LINK_REFUSED;
}

static uint8_t link_lesson(erbf_link_t *link, uint8_t command, const uint8_t *in, link_size_t size) {
    const bool between = link->lesson == LINK_NO_LESSON;
    switch (command) {
    case LINK_BEGIN:
        return between ? link_begin(link, in, size) : (uint8_t)LINK_OUT_OF_TURN;
    case LINK_ADD_CLASS:
    case LINK_LEARN:
    case LINK_FORGET:
        return link->lesson == LINK_TEACHING ? link_teach(link, command, in, size) : (uint8_t)LINK_OUT_OF_TURN;
    case LINK_WRITE:
        return link->lesson == LINK_PUSHING ? link_write_memory(link, in, size) : (uint8_t)LINK_OUT_OF_TURN;
    case LINK_FINISH:
        return between ? (uint8_t)LINK_OUT_OF_TURN : link_finish(link);
    case LINK_ABORT:
        link_abort_lesson(link);
        return LINK_OK;
    case LINK_UNDO:
        return between ? link_undo(link) : (uint8_t)LINK_OUT_OF_TURN;
    case LINK_NEEDED:
        return link->lesson == LINK_TEACHING ? link_needed(link) : (uint8_t)LINK_OUT_OF_TURN;
    case LINK_BROKEN:
        link_answer(link, (uint32_t)erbf_broken_channel(&link->model), 2);
        return LINK_OK;
    default: /* LINK_FACTORY */
        if (!between) {
            return LINK_OUT_OF_TURN;
        }
        erbf_reset(&link->model);
        return link_save(link);
    }
}

#else

static void link_abort_lesson(const erbf_link_t *link) {
    (void)link;
}

#endif
