// Instructions that valgrind turns into loops, which callgrind then counts in each round.
static char a[4096], b[4096];
int counter;

// A repeat at a function's start looks to callgrind like a call of that function.
void at_start(void *to, void *from, long unused, long n);
asm(".text\n.type at_start, @function\nat_start: rep movsb\nrep ret\n.size at_start, .-at_start");

static void repeat(long rounds) {
  void *to = a, *from = b;
  long n = rounds;
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory");
  n = rounds;
  asm volatile("rep stosq" : "+D"(to), "+c"(n) : "a"(0L) : "memory");
  to = a + 1000, from = b, n = rounds;
  asm volatile("repe cmpsb" : "+D"(to), "+S"(from), "+c"(n) : : "memory", "cc");
  to = b, n = rounds;
  asm volatile("repne scasb" : "+D"(to), "+c"(n) : "a"(1) : "memory", "cc");
  // This one really is a jump to itself.
  n = rounds + 1;
  asm volatile("1: loop 1b" : "+c"(n));
}

int main(void) {
  b[7] = 1; // where the comparisons stop early
  for (int i = 0; i < 1000; i++) {
    repeat(i % 20);
    at_start(a, b, 0, i % 6);
    __atomic_fetch_add(&counter, 1, __ATOMIC_SEQ_CST);
  }
}
