// Threads on one processor add to a counter in a restartable sequence. The exit status is 0
// if no step is lost, and 77 if the kernel has no such sequences.
//
// With -DAT_RUN_TIME, the file does not hold the sequence's descriptor. SIGNATURE may be defined too.
#define _GNU_SOURCE
#include <linux/rseq.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.h"

#ifndef SIGNATURE
#define SIGNATURE 0x53053053
#endif
#define TEXT(x) #x
#define WORD(x) ".long " TEXT(x) "\n"

enum { THREADS = 4, STEPS = 200000 };
long total;
extern char begin[], committed[], aborted[];

// step returns 0 if the kernel has interrupted it. Nearly all of its time lies between the load and the store.
int step(struct rseq *area, struct rseq_cs *descriptor);
__asm__(".pushsection .text\n.globl step\n.type step, @function\n"
        "step: mov %rsi, 8(%rdi)\n"
        "begin: mov total(%rip), %rax\n mov $100, %ecx\n"
        "1: dec %ecx\n jnz 1b\n"
        " inc %rax\n mov %rax, total(%rip)\n"
        "committed: mov $1, %eax\n ret\n" WORD(SIGNATURE)
        "aborted: xor %eax, %eax\n ret\n"
        ".size step, .-step\n.popsection");

#ifdef AT_RUN_TIME
struct rseq_cs descriptor;
#else
extern struct rseq_cs descriptor;
__asm__(".pushsection .data\n.balign 32\ndescriptor: .quad 0, begin, committed - begin, aborted\n.popsection");
#endif

static void *add(void *unused) {
  static __thread struct rseq area;
  if (syscall(SYS_rseq, &area, 32, 0, SIGNATURE)) exit(77);
  for (int done = 0; done < STEPS;) done += step(&area, &descriptor);
  work(1000);
  return unused;
}

int main(void) {
#ifdef AT_RUN_TIME
  descriptor = (struct rseq_cs){0, 0, (long)begin, committed - begin, (long)aborted};
#endif
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t ids[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], 0, add, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], 0);
  return total != THREADS * STEPS;
}
