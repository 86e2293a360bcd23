static int twice(int n) { return 2 * n; }

int compute(int n) { return twice(n) / (n + 1); }
