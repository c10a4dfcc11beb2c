/* Preloaded, it makes every lock fail as a mount without locks does. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int how) {
  errno = ENOLCK;
  return -1;
}

int fcntl(int file, int command, ...) {
  if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW) {
    return flock(file, 0);
  }
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  return (int)syscall(SYS_fcntl, file, command, argument);
}
