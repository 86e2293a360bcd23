// Virtual calls, for a profile with vtables.
struct Shape { virtual int sides() const = 0; };
struct Square : Shape { int sides() const override { return 4; } };
int main() {
  Square square;
  Shape *volatile shape = &square;
  return shape->sides() - 4;
}
