/* A flash drive: page mapping, one greedy collector, a spare, discard, and an SLC cache.
 *
 * As a library it is the model alone, and counts time instead of spending it. With -DWITH_FUSE it is a program that
 * serves the model as the file `drive`, in real time, and its counters as the file `counters`.
 *
 * A page written to the flash, by the host or by the collector, takes one unit of time. The cache is the hardest kind
 * for a rule to see through: it is empty again when writes turn from sequential to random, takes pages at three times
 * the speed, and they reach the flash unseen. So it adds a step in front of the plateau.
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
    int unused_count, open, used, open_valid, was_random;
    double flash_writes, time;
    uint64_t seed;
} Drive;

static int *filled(int count) { return memset(malloc(count * sizeof(int)), 0xff, count * sizeof(int)); }

Drive *drive_new(int pages, int blocks, int block_pages, int cache_pages, uint64_t seed) {
    Drive *drive = calloc(1, sizeof *drive);
    *drive = (Drive){.pages = pages, .blocks = blocks, .block_pages = block_pages, .cache_pages = cache_pages,
                     .place = filled(pages), .owner = filled(blocks * block_pages), .valid = filled(blocks),
                     .unused = filled(blocks), .seed = seed};
    for (int block = blocks - 1; block > 0; block--) drive->unused[drive->unused_count++] = block;
    return drive;
}

void drive_free(Drive *drive) {
    free(drive->place), free(drive->owner), free(drive->valid), free(drive->unused), free(drive);
}

double drive_flash_writes(Drive *drive) { return drive->flash_writes; }

static void forget(Drive *drive, int page) {
    int old = drive->place[page];
    if (old == NONE) return;
    int block = old / drive->block_pages;
    --*(block == drive->open ? &drive->open_valid : &drive->valid[block]);
    drive->owner[old] = drive->place[page] = NONE;
}

static void program(Drive *drive, int page) {
    int place = drive->open * drive->block_pages + drive->used++;
    drive->owner[drive->place[page] = place] = page;
    drive->open_valid++, drive->flash_writes++;
}

/* Without a free block, the one with the fewest valid pages is erased, and those are written again. */
static void open_next(Drive *drive) {
    drive->valid[drive->open] = drive->open_valid;
    int next = drive->unused_count ? drive->unused[--drive->unused_count] : NONE;
    if (next == NONE) {
        next = 0;
        for (int block = 1; block < drive->blocks; block++)
            if (drive->valid[block] < drive->valid[next]) next = block;
    }
    drive->valid[drive->open = next] = NONE;
    drive->used = drive->open_valid = 0;
    for (int place = next * drive->block_pages; place < (next + 1) * drive->block_pages; place++) {
        int page = drive->owner[place];
        drive->owner[place] = NONE;
        if (page != NONE) program(drive, page), drive->time++;
    }
}

static void write_page(Drive *drive, int page, int is_random) {
    if (is_random && !drive->was_random) drive->cached = 0;
    drive->was_random = is_random;
    forget(drive, page);
    while (drive->used == drive->block_pages) open_next(drive);
    program(drive, page);
    drive->time += drive->cached < drive->cache_pages ? (drive->cached++, 1 / CACHE_SPEEDUP) : 1;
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

#define PAGE 4096
#define READ_COST 0.25
/* The drive may fall this far behind the clock and catch up, so that a pause of this process does not slow it. */
#define SLACK_S 0.05

static Drive *served;
static char *data;
static double unit_s, busy_until;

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
    found->st_size = is_drive(path) ? (off_t)served->pages * PAGE : 0;
    return 0;
}

static int on_open(const char *path, struct fuse_file_info *file) { return file->direct_io = 1, 0; }

static int on_read(const char *path, char *buffer, size_t size, off_t offset, struct fuse_file_info *file) {
    if (!is_drive(path)) return offset ? 0 : snprintf(buffer, size, "%.0f\n", served->flash_writes);
    memcpy(buffer, data + offset, size);
    spend(READ_COST * size / PAGE);
    return size;
}

static int on_write(const char *path, const char *buffer, size_t size, off_t offset, struct fuse_file_info *file) {
    double began = served->time;
    memcpy(data + offset, buffer, size);
    for (off_t page = offset / PAGE; page * PAGE < offset + (off_t)size; page++)
        write_page(served, page, size < 16 * PAGE);
    spend(served->time - began);
    return size;
}

static int on_fallocate(const char *path, int mode, off_t offset, off_t size, struct fuse_file_info *file) {
    memset(data + offset, 0, size);
    for (off_t page = (offset + PAGE - 1) / PAGE; (page + 1) * PAGE <= offset + size; page++) forget(served, page);
    if (size >= (off_t)served->pages * PAGE / 2) served->cached = 0;
    return 0;
}

static int on_statfs(const char *path, struct statvfs *found) { return found->f_bsize = found->f_frsize = PAGE, 0; }

/* flash FOLDER PAGES BLOCKS BLOCK_PAGES CACHE_PAGES PAGES_A_SECOND */
int main(int count, char **words) {
    served = drive_new(atoi(words[2]), atoi(words[3]), atoi(words[4]), atoi(words[5]), 0);
    data = calloc(served->pages, PAGE);
    unit_s = 1 / atof(words[6]);
    struct fuse_operations operations = {.getattr = on_getattr, .open = on_open, .read = on_read, .write = on_write,
                                         .fallocate = on_fallocate, .statfs = on_statfs};
    char *arguments[] = {words[0], "-f", "-s", words[1]};
    return fuse_main(4, arguments, &operations, NULL);
}
#endif
