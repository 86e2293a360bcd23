// Looks at its own code, makes more, and is interrupted in it. The first argument names the mode, and the second is library.so.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "probe.h"

extern unsigned char etext[];
static char **args;

static void on(int signal, void (*handler)(int, siginfo_t *, void *)) {
  sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART}, 0);
}

// gauntlet takes every kind of branch with known values in the registers that the tracer borrows,
// and with the flags in use across each. It returns 0 if none was lost.
long gauntlet(long rounds);
extern char gauntlet_end[];
__asm__(".text\n.globl gauntlet\n.type gauntlet, @function\n"
        "gauntlet: .cfi_startproc\n push %rbx\n mov %rdi, %rbx\n jmp 2f\n"
        ".macro check\n jno 9f\n jns 9f\n .endm\n"
        "1: check\n ret\n"                                 // called backward, with the flags in use
        "0: cmp %rax, %rax\n ret\n"                         // and without
        "2: mov %ebx, %edi\n and $3, %edi\n call probe\n"
        " mov $39, %eax\n test $1023, %ebx\n jnz 3f\n syscall\n"
        "3: mov $1, %eax\n mov $2, %ecx\n mov $3, %edx\n mov $4, %r11d\n call 0b\n"
        " mov $0x7fffffff, %esi\n inc %esi\n call 1b\n check\n call 8f\n check\n"
        " lea 8f(%rip), %rsi\n call *%rsi\n check\n lea 4f(%rip), %rsi\n jmp *%rsi\n"
        "4: check\n jo 5f\n jmp 9f\n"
        "5: check\n lea (%rax,%rcx,4), %rax\n lea (%rax,%rdx,8), %rax\n lea (%rax,%r11,2), %rax\n cmp $41, %rax\n jne 9f\n"
        " dec %rbx\n jnz 2b\n xor %eax, %eax\n pop %rbx\n ret\n"
        "8: check\n ret\n"
        "9: ud2\n"
        "gauntlet_end: .cfi_endproc\n.size gauntlet, .-gauntlet");

// A handler finds the thread in some object's code, and never in the tracer's.
static volatile int signals;
static void inspect(int signal, siginfo_t *info, void *context) {
  struct dl_find_object where;
  assert(!_dl_find_object((void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP], &where));
  signals++;
}

// Three timers interrupt the thread, and each other's handlers, at any instruction.
static void storm(void) {
  timer_t timers[3];
  for (int i = 0; i < 3; i++) {
    struct timespec period = {0, 61000 + 1700 * i};
    on(SIGRTMIN + i, inspect);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + i}, &timers[i]);
    timer_settime(timers[i], 0, &(struct itimerspec){period, period}, 0);
  }
  printf("%ld\n", gauntlet(2000000));
  for (int i = 0; i < 3; i++) timer_delete(timers[i]);
  assert(signals > 0);
}

static void checksum(void) {
  unsigned sum = 0;
  work(4);
  for (volatile unsigned char *p = (void *)((uintptr_t)probe & -4096); p < etext; p++) sum = sum * 31 + *p;
  printf("%x\n", sum);
}

// Code that is hardened against speculation reads the return address after the return.
static void return_address(void) {
  char *found, *wanted;
  __asm__ volatile("sub $128, %%rsp\n call 2f\n1: mov -8(%%rsp), %0\n lea 1b(%%rip), %1\n jmp 3f\n2: ret\n3: sub $-128, %%rsp"
                   : "=r"(found), "=r"(wanted) : : "memory", "cc");
  printf("%d\n", found == wanted);
}

static unsigned char *page(int protection) { return mmap(0, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

// The generated function calls back into the program, and returns a constant that changes each time.
static void four(void) { work(4); }
static void generated(void) {
  unsigned char *code = page(PROT_READ | PROT_WRITE | PROT_EXEC);
  long sum = 0;
  memcpy(code, "\x50\xff\xd7\x58\x90\x90\x90\x90\xb8....\x90\x90\xc3", 16); // push %rax; call *%rdi; pop %rax; mov $..., %eax; ret
  int child = fork() == 0;
  for (int i = 0; i < 50; i++) {
    int value = child ? i : i % 7;
    memcpy(code + 9, &value, 4);
    sum += ((int (*)(void (*)(void)))code)(four);
  }
  if (!child) wait(0);
  printf("%ld\n", sum);
}

// Sixty jumps make each version of the function large, and there are more than the tracer has room for at once.
static void rewritten(void) {
  unsigned char *code = page(PROT_READ | PROT_WRITE | PROT_EXEC);
  long sum = 0;
  code[0] = 0xb8; // mov $..., %eax
  for (int i = 0; i < 60; i++) memcpy(code + 5 + 2 * i, "\x70\0", 2); // jo, to the next instruction
  code[125] = 0xc3;
  for (int i = 0; i < 15000; i++) {
    memcpy(code + 1, &i, 4);
    sum += ((int (*)(void))code)();
  }
  printf("%ld\n", sum);
}

// The generated function runs at an odd address, with the flag set that makes an unaligned load fault.
static void alignment_check(void) {
  unsigned char *code = page(PROT_READ | PROT_WRITE | PROT_EXEC) + 1;
  long result;
  memcpy(code, "\x48\xb8\x07\0\0\0\0\0\0\0\xc3", 11); // movabs $7, %rax; ret
  __asm__ volatile("sub $128, %%rsp\n pushf\n pushf\n orl $0x40000, (%%rsp)\n popf\n call *%1\n popf\n sub $-128, %%rsp"
                   : "=a"(result) : "r"(code) : "memory", "cc");
  printf("%ld\n", result);
}

static void allow(int signal, siginfo_t *info, void *context) {
  printf("%d\n", (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] == info->si_addr);
  mprotect(info->si_addr, 1, PROT_READ | PROT_EXEC);
}
static void not_executable(void) {
  unsigned char *code = page(PROT_READ | PROT_WRITE);
  memcpy(code, "\xb8\x07\0\0\0\xc3", 6);
  on(SIGSEGV, allow);
  printf("%d\n", ((int (*)(void))code)());
}

// The program moves a copy of its code over the original, as one does that wants it on huge pages.
static void huge_pages(void) {
  unsigned char *start = (void *)((uintptr_t)probe & -4096);
  size_t size = (etext - start + 4095) & -4096;
  unsigned char *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  work(4);
  memcpy(copy, start, size);
  mprotect(copy, size, PROT_READ | PROT_EXEC);
  printf("%d\n", mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
  work(4);
}

// The library lands with gigabytes taken below it, so its translation cannot be within reach.
static void crowded(void) {
  const size_t taken = 4L << 30, gap = 16 << 20;
  char *reserved = mmap(0, taken, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  munmap(reserved + taken - gap, gap);
  double (*function)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "tgamma");
  printf("%.12g\n", function(7.3));
  ((void (*)(int))dlsym(dlopen(args[2], RTLD_NOW | RTLD_DEEPBIND), "library_work"))(100);
}

// 300 calls go to each of 300 targets, which is more edges than a thread has room for at once.
static void many_edges(void) {
  for (long target = 0; target < 300; target++)
    __asm__ volatile("sub $128, %%rsp\n lea 1f(%%rip), %%rax\n add %0, %%rax\n.rept 300\n call *%%rax\n.endr\n jmp 2f\n"
                     "1: .rept 300\n ret\n.endr\n2: sub $-128, %%rsp" : : "r"(target) : "rax", "cc", "memory");
  work(1000);
}

#define MODE(name) if (!strcmp(argv[1], #name)) { void (*volatile mode)(void) = name; mode(); return 0; }
int main(int argc, char **argv) {
  args = argv;
  MODE(storm) MODE(checksum) MODE(return_address) MODE(generated) MODE(not_executable)
  MODE(rewritten) MODE(alignment_check) MODE(huge_pages) MODE(crowded) MODE(many_edges)
  return 2;
}
