static __attribute__((noinline)) unsigned weigh(unsigned long n) {
  unsigned count = 0;
  for (; n > 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}

unsigned steps(unsigned long n) { return n ? weigh(n) + 1 : 0; }

// The linker can fold these two into one.
#define POPULATION(name)                                      \
  __attribute__((noinline)) unsigned name(unsigned long n) {  \
    unsigned count = 0;                                       \
    for (; n; n /= 2) count += n % 2;                         \
    return count;                                             \
  }
POPULATION(bits)
POPULATION(ones)
