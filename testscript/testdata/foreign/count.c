// A program that needs no C library, so that it links for any system.
volatile int sink;

__attribute__((noinline)) int count(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    if (i % 1000 == sink) sum += sink;
  return sum;
}

int main(void) {
  for (int i = 0; i < 100; i++) sink = count(10000);
  return 0;
}
