#define CHIP_BASE 0x30000000
#define CHIP_EEPROM 0x4004

enum { ESP_OK };
typedef void (*esp_timer_handle_t)(void *);
struct esp_timer_create_args_t {
    esp_timer_handle_t callback;
    const char *name;
};

static inline int esp_timer_create(const esp_timer_create_args_t *settings, esp_timer_handle_t *timer) {
    *timer = settings->callback;
    return ESP_OK;
}

/* Callbacks run in a task, and one that is late is followed by those that were missed. */
static inline int esp_timer_start_periodic(esp_timer_handle_t timer, uint64_t period) {
    assert(period >= 50);
    const auto in_task = [timer] {
        chip_in_interrupt = false;
        timer(0);
    };
    chip_start_timer(in_task, (uint32_t)period, true);
    return ESP_OK;
}

/* NVS writes a new value beside the old one, and then switches. At worst, each page that it needs is erased first.
 * Here a key is 8 KB of the flash: a size, and the bytes. */
static bool nvs_fails;

class Preferences {
    bool open = false, writable = false;
    uint8_t *find(const char *key) {
        assert(open && strlen(key) <= 15);
        return chip_flash + (!strcmp(key, "eeprom") ? 0x4000 : !strcmp(key, "bank1") ? 0x2000 : 0);
    }

  public:
    bool begin(const char *space, bool read_only = false) {
        assert(strlen(space) <= 15);
        writable = !read_only;
        return open = !nvs_fails;
    }
    void end() {
        open = false;
    }
    bool isKey(const char *key) {
        return *(int32_t *)find(key) > 0;
    }
    size_t getBytesLength(const char *key) {
        return isKey(key) ? *(uint32_t *)find(key) : 0;
    }
    size_t getBytes(const char *key, void *value, size_t room) {
        assert(room >= getBytesLength(key));
        memcpy(value, find(key) + 4, getBytesLength(key));
        return getBytesLength(key);
    }
    size_t putBytes(const char *key, const void *value, size_t size) {
        assert(writable);
        for (size_t page = 0; page < (size + 3999) / 4000 + 1; page++) {
            chip_erase(chip_flash + 0x7000, 4096, 45000);
        }
        memcpy(find(key) + 4, value, size);
        *(uint32_t *)find(key) = (uint32_t)size;
        chip_step(chip_flash + 0x7000, 0); /* retiring the old value */
        return size;
    }
};
