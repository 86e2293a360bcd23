// Counts Collatz steps and bits. It needs no C library, so that every build stays tiny.
unsigned steps(unsigned long n), bits(unsigned long n), ones(unsigned long n);

// count.c has another function of this name.
static __attribute__((noinline)) unsigned weigh(unsigned long n) { return n % 3 ? bits(n) : ones(n); }

volatile unsigned long limit = 3000, total;

__attribute__((noreturn, force_align_arg_pointer)) void _start(void) {
  for (unsigned long n = 1; n < limit; n++) total += steps(n) + weigh(n);
  __asm__ volatile("syscall" : : "a"(231), "D"(0));  // exit_group(0)
  __builtin_unreachable();
}
