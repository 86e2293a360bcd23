// Does what programs do to make a tracer's life hard. The argument names the mode.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <assert.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "probe.h"

static char **args;
static volatile int seen, *volatile nowhere;
static sigjmp_buf back;

static void on(int signal, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, 0);
}

static void say(const char *line) { puts(line), fflush(stdout); }
static void reap(void) { for (int status; wait(&status) > 0;) assert(status == 0); }
static void plain(void) { work(1000); }

static void echo(void) {
  for (char **arg = args; *arg; arg++) printf("[%s]", *arg);
  for (char **variable = environ; *variable; variable++) printf("{%s}", *variable);
  for (int c; (c = getchar()) != EOF;) putchar(c);
  sigset_t blocked, pending;
  sigprocmask(0, 0, &blocked), sigpending(&pending);
  fprintf(stderr, "next file %d, blocked %d, pending %d\n", dup(0), !sigisemptyset(&blocked), !sigisemptyset(&pending));
  exit(3);
}

static pthread_barrier_t together;
static void *worker(void *unused) { return pthread_barrier_wait(&together), work(1000000), unused; }
static void threads(void) {
  pthread_t ids[8];
  pthread_barrier_init(&together, 0, 8);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 8; i++) pthread_create(&ids[i], 0, worker, 0);
    for (int i = 0; i < 8; i++) pthread_join(ids[i], 0);
  }
}

// The process ends while threads are being born.
static void *idle(void *unused) { return unused; }
static void *breed(void *unused) {
  for (pthread_t id;;)
    if (!pthread_create(&id, 0, idle, 0)) pthread_detach(id);
  return unused;
}
static void hurry(void) {
  pthread_t id;
  for (int i = 0; i < 3; i++) pthread_create(&id, 0, breed, 0);
  work(1000), usleep(5000);
}

// Cancelling unwinds from inside a signal handler.
static void clean_up(int *n) { work(*n); }
static void *block(void *unused) {
  __attribute__((cleanup(clean_up))) int n = 1000;
  return pthread_barrier_wait(&together), pause(), unused;
}
static void cancel(void) {
  pthread_t id;
  pthread_barrier_init(&together, 0, 2), pthread_create(&id, 0, block, 0), pthread_barrier_wait(&together);
  usleep(20000), pthread_cancel(id), pthread_join(id, 0);
}

static void forks(void) {
  work(1000);
  for (int i = 0; i < 4; i++)
    if (!fork()) work(1000000), _exit(0);
  work(1000000), reap();
}

static char *again[] = {"/proc/self/exe", "plain", 0};
static void spawns(void) {
  pid_t child;
  for (int i = 0; i < 3; i++) posix_spawn(&child, again[0], 0, 0, again, environ);
  if (!vfork()) work(1000), _exit(0);
  reap();
}

static void *replace(void *unused) { return work(1000), execv(again[0], again), unused; }
static void exec_in_thread(void) {
  pthread_t id;
  pthread_create(&id, 0, replace, 0), pause();
}

static void outlive(void) {
  int ends[2];
  assert(!pipe(ends));
  if (fork()) return;
  close(ends[1]), assert(!read(ends[0], ends, 1)), work(1000);
}

static void daemonise(void) {
  if (fork()) return;
  setsid(), work(1000), printf("%d\n", getpid()), fflush(stdout), pause();
}

static void crash(void) { work(1000), *nowhere = 1; }
static void die(void) { work(1000), raise(SIGKILL); }
static void child_dies(void) { fork() ? (void)wait(0) : die(); }
static void hang(void) { work(1000), say("ready"), pause(); }

static void count(int signal, siginfo_t *info, void *context) { seen++, work(4); }
static void interrupt(void) {
  on(SIGINT, count), say("ready");
  while (!seen) usleep(1000);
  usleep(400000);
}

static void stop(void) {
  int status;
  pid_t child = fork();
  if (!child) raise(SIGSTOP), work(1000), _exit(0);
  waitpid(child, &status, WUNTRACED), assert(WIFSTOPPED(status));
  usleep(20000), assert(!waitpid(child, &status, WNOHANG));
  kill(child, SIGCONT), reap();
}

// Signals come at every point of a computed goto, while the handler runs the same code.
static int interpret(int steps) {
  static void *const labels[] = {&&a, &&b, &&c, &&d, &&e, &&f, &&g, &&h, &&i, &&j};
  int sum = 0;
#define STEP(name, n) name: sum += n; if (!--steps) return sum; goto *labels[steps % 10];
  STEP(a, 1) STEP(b, 2) STEP(c, 3) STEP(d, 4) STEP(e, 5) STEP(f, 6) STEP(g, 7) STEP(h, 8) STEP(i, 9) STEP(j, 10)
}
static int (*volatile interpreter)(int) = interpret;
static void tick(int signal, siginfo_t *info, void *context) {
  if (seen < 1000) seen++, work(4), assert(interpreter(20) == 110);
}
static void timer(void) {
  on(SIGALRM, tick), setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
  while (seen < 1000) assert(interpreter(1000) == 5500);
}

static void leave(int signal, siginfo_t *info, void *context) { siglongjmp(back, 1); }
static void jumps(void) {
  on(SIGSEGV, leave);
  for (volatile int i = 0; i < 100; i++)
    if (!sigsetjmp(back, 1)) i % 2 ? siglongjmp(back, 1) : crash();
}

// The handler must see the true address of the fault. It retries the store, and skips the ud2.
extern char storing[], trapping[];
static char *page;
static void mend(int signal, siginfo_t *info, void *context) {
  greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  if (signal == SIGSEGV) assert(*pc == (greg_t)storing), mprotect(page, 1, PROT_WRITE);
  else assert(*pc == (greg_t)trapping && info->si_addr == trapping), *pc += 2;
}
static void faults(void) {
  on(SIGSEGV, mend), on(SIGILL, mend);
  page = mmap(0, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (volatile int i = 0; i < 100; i++) {
    register char *at __asm__("rbx") = page;
    mprotect(page, 1, PROT_NONE);
    __asm__ volatile("nop\nstoring: movb $1, (%0)\ntrapping: ud2" : : "r"(at) : "memory");
    work(4);
  }
}

static void traps(void) {
  on(SIGTRAP, count);
  for (int i = 0; i < 5; i++) {
    raise(SIGTRAP);
    __asm__ volatile("int3");
  }
  assert(seen == 10);
}

static int compare(const void *a, const void *b) { return work(4), *(int *)a - *(int *)b; }
static void callbacks(void) {
  for (int i = 0; i < 100; i++) qsort((int[]){2, 1}, 2, sizeof(int), compare);
  atexit(plain);
}

static void unwind(void) {
  void *frames[16];
  Dl_info where;
  assert(backtrace(frames, 16) >= 4 && dladdr(frames[1], &where) && where.dli_fname);
  assert(frames[1] == __builtin_return_address(0)), work(4);
}

static void (*library_work)(int);
static void *use_library(void *unused) { return pthread_barrier_wait(&together), library_work(100000), unused; }
static void plugin(void) {
  pthread_t id;
  pthread_barrier_init(&together, 0, 2);
  for (int round = 0; round < 2; round++) {
    pthread_create(&id, 0, use_library, 0);
    void *library = dlopen(args[2], RTLD_NOW | RTLD_DEEPBIND);
    library_work = dlsym(library, "library_work");
    use_library(0), pthread_join(id, 0), dlclose(library);
  }
}

static void patch(void) {
  mprotect((void *)((uintptr_t)probe & -4096), 8192, PROT_READ | PROT_WRITE | PROT_EXEC);
  *(volatile char *)probe = 0xc3;
}

static void segment(void) { syscall(SYS_arch_prctl, ARCH_SET_GS, &seen); }
static void hide(void) { syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0); }

#define MODE(name) if (!strcmp(argv[1], #name)) { void (*volatile mode)(void) = name; mode(); return 0; }
int main(int argc, char **argv) {
  args = argv;
  MODE(plain) MODE(echo) MODE(threads) MODE(forks) MODE(spawns) MODE(exec_in_thread) MODE(outlive) MODE(daemonise)
  MODE(crash) MODE(die) MODE(child_dies) MODE(hang) MODE(interrupt) MODE(stop) MODE(timer) MODE(jumps) MODE(faults)
  MODE(traps) MODE(callbacks) MODE(unwind) MODE(plugin) MODE(patch) MODE(segment) MODE(hurry) MODE(cancel) MODE(hide)
  return 2;
}
