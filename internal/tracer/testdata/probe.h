// probe's third byte is a conditional jump, which is taken when the argument is 0.
// The tests know how often each mode calls it.
void probe(int);
__asm__(".pushsection .text\n.globl probe\n.type probe, @function\n"
        "probe: .cfi_startproc\n test %edi, %edi\n jz 1f\n nop\n1: ret\n .cfi_endproc\n"
        ".size probe, .-probe\n.popsection");

// work calls probe n times, and the jump is taken in a quarter of them.
static void work(int n) {
  for (int i = 0; i < n; i++) probe(i % 4);
}
