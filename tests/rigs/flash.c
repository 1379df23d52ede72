/* A flash drive: page mapping, one collector, a spare, discard, an SLC cache, and a sawtooth.
 *
 * As a library it is the model alone, and counts time instead of spending it. With -DWITH_FUSE it is a program that
 * serves the model as the file `drive`, in real time, and its counters as the file `counters`.
 *
 * A page written to the flash, by the host or by the collector, takes one unit of time. The cache is the hardest kind
 * for a rule to see through: it is empty again when writes turn from sequential to random, takes pages at three times
 * the speed, and they reach the flash unseen. So it adds a step in front of the plateau.
 *
 * A page is the indirection unit, so a write to a part of one costs the whole. The collector takes the block with the
 * fewest valid pages. The second kind takes an empty block, or else each in turn, as wear levelling does. While it
 * moves data, the speed can rise from 1 - `swing` to 1 + `swing` of its mean in each `period` that is spent writing.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define NONE (-1)
#define CACHE_SPEEDUP 3.0

typedef struct {
    int pages, blocks, block_pages, cache_pages, cached;
    int *place;  /* for each logical page, its physical one */
    int *owner;  /* for each physical page, its logical one */
    int *valid;  /* for each block, its valid pages, or NONE while it is free or open */
    int *unused; /* the free blocks */
    int *next, *previous; /* rings of the blocks with equally many valid pages, whose heads come after the blocks */
    int unused_count, open, used, open_valid, was_random, takes_oldest, turn, is_collecting;
    double flash_writes, time, swing, period;
    uint64_t seed;
} Drive;

static int *filled(int count) { return memset(malloc(count * sizeof(int)), 0xff, count * sizeof(int)); }

Drive *drive_new(int pages, int blocks, int block_pages, int cache_pages, int takes_oldest, double swing,
                 double period, uint64_t seed) {
    Drive *drive = calloc(1, sizeof *drive);
    *drive = (Drive){.pages = pages, .blocks = blocks, .block_pages = block_pages, .cache_pages = cache_pages,
                     .place = filled(pages), .owner = filled(blocks * block_pages), .valid = filled(blocks),
                     .unused = filled(blocks), .next = filled(blocks + block_pages + 1),
                     .previous = filled(blocks + block_pages + 1), .takes_oldest = takes_oldest, .swing = swing,
                     .period = period, .seed = seed};
    for (int head = blocks; head <= blocks + block_pages; head++) drive->next[head] = drive->previous[head] = head;
    for (int block = blocks - 1; block > 0; block--) drive->unused[drive->unused_count++] = block;
    return drive;
}

void drive_free(Drive *drive) {
    free(drive->place), free(drive->owner), free(drive->valid), free(drive->unused);
    free(drive->next), free(drive->previous), free(drive);
}

double drive_flash_writes(Drive *drive) { return drive->flash_writes; }

/* Give a block another count of valid pages, or NONE, and move it to that ring. */
static void recount(Drive *drive, int block, int valid) {
    int *next = drive->next, *previous = drive->previous, head = drive->blocks + valid;
    if (drive->valid[block] != NONE) next[previous[block]] = next[block], previous[next[block]] = previous[block];
    if ((drive->valid[block] = valid) == NONE) return;
    next[block] = head, previous[block] = previous[head];
    next[previous[head]] = block, previous[head] = block;
}

static void spend_writing(Drive *drive, double units) {
    double turns = drive->time / drive->period;
    int swings = drive->is_collecting && drive->swing;
    drive->time += swings ? units / (1 + drive->swing * (2 * (turns - (int64_t)turns) - 1)) : units;
}

static void forget(Drive *drive, int page) {
    int old = drive->place[page];
    if (old == NONE) return;
    int block = old / drive->block_pages;
    if (block == drive->open) drive->open_valid--;
    else recount(drive, block, drive->valid[block] - 1);
    drive->owner[old] = drive->place[page] = NONE;
}

static void program(Drive *drive, int page) {
    int place = drive->open * drive->block_pages + drive->used++;
    drive->owner[drive->place[page] = place] = page;
    drive->open_valid++, drive->flash_writes++;
}

static int choose_victim(Drive *drive) {
    int head = drive->blocks;
    if (drive->takes_oldest && drive->next[head] == head) {
        while (drive->valid[drive->turn = (drive->turn + 1) % drive->blocks] == drive->block_pages) continue;
        return drive->turn;
    }
    while (drive->next[head] == head) head++;
    return drive->next[head];
}

/* Without a free block, the collector's victim is erased, and its valid pages are written again. */
static void open_next(Drive *drive) {
    recount(drive, drive->open, drive->open_valid);
    int next = drive->unused_count ? drive->unused[--drive->unused_count] : choose_victim(drive);
    drive->is_collecting = drive->valid[next] > 0;
    recount(drive, drive->open = next, NONE);
    drive->used = drive->open_valid = 0;
    for (int place = next * drive->block_pages; place < (next + 1) * drive->block_pages; place++) {
        int page = drive->owner[place];
        drive->owner[place] = NONE;
        if (page != NONE) program(drive, page), spend_writing(drive, 1);
    }
}

static void write_page(Drive *drive, int page, int is_random) {
    if (is_random && !drive->was_random) drive->cached = 0;
    drive->was_random = is_random;
    forget(drive, page);
    while (drive->used == drive->block_pages) open_next(drive);
    program(drive, page);
    spend_writing(drive, drive->cached < drive->cache_pages ? (drive->cached++, 1 / CACHE_SPEEDUP) : 1);
}

static int draw(Drive *drive, int below) {
    drive->seed = drive->seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (drive->seed >> 32) * below >> 32;
}

/* Each of these returns the time that it took. */
double drive_fill(Drive *drive) {
    double began = drive->time;
    for (int page = 0; page < drive->pages; page++) write_page(drive, page, 0);
    return drive->time - began;
}

/* `shares` has the percent of the writes for each of `zones` equal parts. */
double drive_write_randomly(Drive *drive, int count, const int *shares, int zones) {
    double began = drive->time;
    while (count--) {
        int zone = 0;
        for (int left = draw(drive, 100); (left -= shares[zone]) >= 0;) zone++;
        write_page(drive, ((int64_t)zone * drive->pages + draw(drive, drive->pages)) / zones, 1);
    }
    return drive->time - began;
}

/* Write runs of so many pages, one after the other from `first`, or if that is NONE each at a random place. */
double drive_write_runs(Drive *drive, int count, int length, int first) {
    double began = drive->time;
    for (int run = 0; run < count; run++) {
        int start = first == NONE ? draw(drive, drive->pages - length + 1) : first + run * length;
        for (int page = start; page < start + length; page++) write_page(drive, page % drive->pages, first == NONE);
    }
    return drive->time - began;
}

double drive_write_these(Drive *drive, int count, const int *pages) {
    double began = drive->time;
    while (count--) write_page(drive, *pages++, 1);
    return drive->time - began;
}

#ifdef WITH_FUSE
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse3/fuse.h>
#include <stdio.h>
#include <time.h>

#define SECTOR 4096
#define READ_COST 0.25
/* The drive may fall this far behind the clock and catch up, so that a pause of this process does not slow it. */
#define SLACK_S 0.05

static Drive *served;
static char *data;
static double unit_s, busy_until;
static off_t page_bytes;

static void spend(double units) {
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = clock.tv_sec + clock.tv_nsec / 1e9;
    if (busy_until < now - SLACK_S) busy_until = now;
    busy_until += units * unit_s;
    struct timespec until = {busy_until, (busy_until - (time_t)busy_until) * 1e9};
    if (busy_until > now + 0.0005) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static int is_drive(const char *path) { return !strcmp(path, "/drive"); }

static int on_getattr(const char *path, struct stat *found, struct fuse_file_info *file) {
    if (!strcmp(path, "/")) return found->st_mode = S_IFDIR | 0700, 0;
    if (!is_drive(path) && strcmp(path, "/counters")) return -ENOENT;
    found->st_mode = S_IFREG | 0600;
    found->st_size = is_drive(path) ? served->pages * page_bytes : 0;
    return 0;
}

static int on_open(const char *path, struct fuse_file_info *file) { return file->direct_io = 1, 0; }

static int on_read(const char *path, char *buffer, size_t size, off_t offset, struct fuse_file_info *file) {
    if (!is_drive(path)) return offset ? 0 : snprintf(buffer, size, "%.0f\n", served->flash_writes);
    memcpy(buffer, data + offset, size);
    spend(READ_COST * size / page_bytes);
    return size;
}

static int on_write(const char *path, const char *buffer, size_t size, off_t offset, struct fuse_file_info *file) {
    double began = served->time;
    memcpy(data + offset, buffer, size);
    for (off_t page = offset / page_bytes; page * page_bytes < offset + (off_t)size; page++)
        write_page(served, page, size < 16 * SECTOR);
    spend(served->time - began);
    return size;
}

static int on_fallocate(const char *path, int mode, off_t offset, off_t size, struct fuse_file_info *file) {
    memset(data + offset, 0, size);
    for (off_t page = (offset + page_bytes - 1) / page_bytes; (page + 1) * page_bytes <= offset + size; page++)
        forget(served, page);
    if (size >= served->pages * page_bytes / 2) served->cached = 0;
    return 0;
}

static int on_statfs(const char *path, struct statvfs *found) { return found->f_bsize = found->f_frsize = SECTOR, 0; }

/* flash FOLDER PAGES BLOCKS BLOCK_PAGES CACHE_PAGES TAKES_OLDEST SWING PERIOD PAGES_A_SECOND PAGE_BYTES */
int main(int count, char **words) {
    served = drive_new(atoi(words[2]), atoi(words[3]), atoi(words[4]), atoi(words[5]), atoi(words[6]), atof(words[7]),
                       atof(words[8]), 0);
    unit_s = 1 / atof(words[9]), page_bytes = atoi(words[10]);
    data = calloc(served->pages, page_bytes);
    struct fuse_operations operations = {.getattr = on_getattr, .open = on_open, .read = on_read, .write = on_write,
                                         .fallocate = on_fallocate, .statfs = on_statfs};
    char *arguments[] = {words[0], "-f", "-s", words[1]};
    return fuse_main(4, arguments, &operations, NULL);
}
#endif
