// Calls a function through a PLT slot that is filled in at load time. It is linked and never run.
static int twice(int n) { return 2 * n; }
static void *choose(void) { return twice; }
int scale(int n) __attribute__((ifunc("choose")));

int _start(int n) { return scale(n) + 1; }
