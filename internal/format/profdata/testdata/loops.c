// Counts that are easy to tell by eye, with a static function and both kinds of value profile.
#include <string.h>

static int odd(int n) { return n & 1; }
static int never(int n) { return -n; }

int main(int argc, char **argv) {
  int (*volatile test)(int) = argc > 1 ? never : odd;
  char from[8] = "", to[8];
  volatile int found = 0;
  for (int i = 0; i < 1000; i++)
    if (test(i))
      found++;
  memcpy(to, from, found / 100);
  return to[0];
}
