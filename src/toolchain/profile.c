/* Saves the counts of an instrumented program when it exits. */

#define _DEFAULT_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC_BYTES = 16 };

static const uint64_t *profile;
static size_t table_bytes, all_bytes;
static char path[2 * PATH_MAX];

/* Adds to the counts of this build, and replaces those of another. Gives what went wrong. */
static const char *merge(int file, uint64_t *sums) {
  struct stat status;
  if (flock(file, LOCK_EX) || fstat(file, &status) || read(file, sums, all_bytes) < 0) return strerror(errno);
  if (status.st_size > 0 && memcmp(sums, profile, MAGIC_BYTES)) return "it is some other file";
  if ((size_t)status.st_size == all_bytes && !memcmp(sums, profile, table_bytes))
    for (size_t at = table_bytes / 8; at < all_bytes / 8; at++) sums[at] += profile[at];
  else
    memcpy(sums, profile, all_bytes);
  errno = ENOSPC;
  if (pwrite(file, sums, all_bytes, 0) != (ssize_t)all_bytes || ftruncate(file, all_bytes)) return strerror(errno);
  return NULL;
}

static void save(void) {
  uint64_t *sums = calloc(all_bytes, 1);
  int file = sums ? open(path, O_RDWR | O_CREAT, 0666) : -1;
  const char *problem = file < 0 ? strerror(errno) : merge(file, sums);
  if (problem) fprintf(stderr, "warning: cannot write the profile %s: %s\n", path, problem);
}

/* The lengths are tagged. The path is settled now, since the program may change its folder. */
intptr_t windrow_profile_start(const uint64_t *counts, intptr_t table, intptr_t all) {
  const char *chosen = getenv("WINDROW_PROFILE");
  char base[PATH_MAX] = "";
  profile = counts, table_bytes = table >> 1, all_bytes = all >> 1;
  if (chosen && *chosen)
    snprintf(path, sizeof path, "%s%s%s", base, *chosen != '/' && getcwd(base, sizeof base) ? "/" : "", chosen);
  else if (readlink("/proc/self/exe", base, sizeof base - 1) > 0)
    snprintf(path, sizeof path, "%s.profile", base);
  atexit(save);
  return 1;
}
