#include "probe.h"

__attribute__((constructor)) static void load(void) { work(4); }

// The loader calls this while it relocates the library, before any constructor.
static void (*choose(void))(int) {
  for (int i = 0; i < 4; i++) __asm__ volatile("call .Lprobe" : : "D"(i) : "cc", "memory");
  return work;
}
__asm__(".set .Lprobe, probe");
static void chosen(int) __attribute__((ifunc("choose")));

void library_work(int n) { chosen(n); }
