// Uses the parts of Linux that can tell a traced program from a native one. The argument
// names the mode. Each mode checks itself, and exits with 0 if all is as it is natively.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

static char **args;
static volatile int seen;
static void count(int signal) { seen++; }
static void plain(void) { work(1000); }
static void in_thread(void);

// Ignored signals.

// pester has a child send this process a signal every 5 ms, for as long as it lives.
static void pester(int signal) {
  pid_t parent = getpid();
  if (fork()) return;
  while (getppid() == parent) {
    usleep(5000);
    kill(parent, signal);
  }
  _exit(0);
}

static void wait_for_epoll(void) {
  struct epoll_event event;
  assert(epoll_wait(epoll_create1(0), &event, 1, 100) == 0);
}

static void timed_waits(void) {
  pester(SIGCHLD);
  wait_for_epoll();

  sigset_t none;
  sigemptyset(&none);
  assert(sigtimedwait(&none, 0, &(struct timespec){0, 100000000}) < 0 && errno == EAGAIN);

  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 100000}, sizeof(struct timeval));
  assert(read(ends[0], ends, 1) < 0 && errno == EAGAIN);
}

static void ignored_by_choice(void) {
  signal(SIGUSR1, SIG_IGN);
  pester(SIGUSR1);
  wait_for_epoll();
}

static void continued(void) {
  pester(SIGCONT);
  wait_for_epoll();
}

static void handled_signal(void) {
  struct epoll_event event;
  signal(SIGCHLD, count);
  pester(SIGCHLD);
  assert(epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR && seen);
}

// One write and one recv move all of a large buffer, while the other end takes its time.
static void long_transfer(void) {
  enum { SIZE = 1 << 20, PIECE = SIZE / 16 };
  static unsigned char sent[SIZE], received[SIZE];
  int ends[2];
  for (int i = 0; i < SIZE; i++) sent[i] = i % 251;
  pester(SIGWINCH);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  if (!fork()) {
    close(ends[0]);
    for (int at = 0; at < SIZE; at += PIECE) usleep(5000), recv(ends[1], received + at, PIECE, MSG_WAITALL);
    for (int at = 0; at < SIZE; at += PIECE) usleep(5000), send(ends[1], received + at, PIECE, 0);
    _exit(0);
  }
  assert(write(ends[0], sent, SIZE) == SIZE);
  assert(recv(ends[0], received, SIZE, MSG_WAITALL) == SIZE);
  assert(!memcmp(sent, received, SIZE));
}

// The other end starts to read only after several signals, so the write has to wait.
static void vectored_write(void) {
  static char buffer[1 << 20];
  int ends[2];
  pester(SIGWINCH);
  assert(!pipe(ends));
  if (!fork()) {
    close(ends[1]);
    usleep(300000);
    while (read(ends[0], buffer, sizeof buffer) > 0) continue;
    _exit(0);
  }
  assert(writev(ends[1], &(struct iovec){buffer, sizeof buffer}, 1) == sizeof buffer);
}

// Signals that no handler gets.

static void take_signal(int with_file) {
  sigset_t set;
  struct signalfd_siginfo info;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigprocmask(SIG_BLOCK, &set, 0);
  int file = signalfd(-1, &set, 0);
  puts("ready");
  fflush(stdout);
  assert(with_file ? read(file, &info, sizeof info) > 0 : sigwaitinfo(&set, 0) == SIGTERM);
  assert(sigtimedwait(&set, 0, &(struct timespec){0, 500000000}) < 0);
}
static void with_sigwait(void) { take_signal(0); }
static void with_signalfd(void) { take_signal(1); }

// New code runs while SIGTRAP is blocked. For a breakpoint, the kernel would unblock it and drop its handler.
static int compare(const void *a, const void *b) { return 0; }
static void blocked_trap(void) {
  sigset_t set;
  signal(SIGTRAP, count);
  sigemptyset(&set);
  sigaddset(&set, SIGTRAP);
  sigprocmask(SIG_BLOCK, &set, 0);
  qsort((int[]){2, 1}, 2, sizeof(int), compare);
  raise(SIGTRAP);
  assert(!seen);
  sigprocmask(SIG_UNBLOCK, &set, 0);
  assert(seen == 1);
}

// The program is told of its own handlers, and a child of vfork changes only its own.
static void other(int signal) { abort(); }
static void own_actions(void) {
  struct sigaction old;
  signal(SIGUSR1, count);
  if (!vfork()) signal(SIGUSR1, other), _exit(0);
  assert(!sigaction(SIGUSR1, 0, &old) && old.sa_handler == count);
  raise(SIGUSR1);
  assert(seen == 1 && signal(SIGUSR1, SIG_IGN) == count && signal(SIGUSR1, SIG_DFL) == SIG_IGN);
  assert(syscall(SYS_rt_sigaction, SIGUSR1, 8, 0, 8) < 0 && errno == EFAULT);
}

static const int ignored[] = {SIGPIPE, SIGXFSZ, SIGCHLD, SIGTERM}, blocked[] = {SIGUSR1, SIGTRAP, SIGURG, SIGINT};
static void bequeath(void) {
  sigset_t set;
  sigemptyset(&set);
  for (int i = 0; i < 4; i++) signal(ignored[i], SIG_IGN), sigaddset(&set, blocked[i]);
  sigprocmask(SIG_SETMASK, &set, 0);
  execv(args[2], args + 2);
  abort();
}
static void heir(void) {
  sigset_t set;
  sigprocmask(0, 0, &set);
  for (int i = 0; i < 4; i++) assert(signal(ignored[i], SIG_DFL) == SIG_IGN && sigismember(&set, blocked[i]));
  assert(signal(SIGUSR2, SIG_DFL) == SIG_DFL && !sigismember(&set, SIGUSR2));
}

// Processes that outlive the tracer do all that it would have had a hand in.

static void go_on(void) {
  raise(SIGUSR1);
  in_thread();
  assert(!system("exit 0") && signal(SIGUSR1, SIG_DFL) == count);
  raise(SIGWINCH);
  assert(seen == 2);
  puts("went on");
}
static void lingers(void) {
  if (fork()) return;
  signal(SIGUSR1, count), signal(SIGWINCH, count), work(1000), getchar(), go_on();
}
static void orphaned(void) {
  pid_t parent = getpid();
  if (fork()) pause();
  signal(SIGUSR1, count), signal(SIGWINCH, count), puts("ready"), fflush(stdout);
  while (getppid() == parent) usleep(1000);
  go_on();
}

static void unattached(void) {
  char status[4096] = "";
  assert(read(open("/proc/self/status", O_RDONLY), status, sizeof status - 1) > 0);
  assert(strstr(status, "TracerPid:\t0\n"));
}

// Signals that leave by a jump, at any instruction. The call after the loop is never reached.

static sigjmp_buf back;
static void leave(int signal) { siglongjmp(back, 1); }
static void abandoned(void) {
  signal(SIGALRM, leave);
  for (volatile int i = 0; i < 300; i++) {
    if (sigsetjmp(back, 1)) continue;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 300}}, 0);
    __asm__ volatile("1: imul %%eax, %%eax\n xor %%eax, %%eax\n jnz 1b\n call 2f\n jz 1b\n call probe\n"
                     "2: cmp %%eax, %%eax\n ret" ::: "rax", "cc", "memory");
  }
  work(1000);
}

// Threads that are killed in a loop never get to what follows it.
static void *spin(void *unused) {
  __sync_fetch_and_add(&seen, 1);
  __asm__ volatile("1: imul %%eax, %%eax\n xor %%eax, %%eax\n jz 1b\n jmp probe" ::: "rax", "cc");
  return unused;
}
static void killed_in_loop(void) {
  pthread_t id;
  for (int i = 0; i < 4; i++) pthread_create(&id, 0, spin, 0);
  while (seen < 4) usleep(1000);
  work(1000);
}

// Seccomp.

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ON(number, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)
#define INSTALL(...)                                                                            \
  do {                                                                                          \
    struct sock_filter steps[] = {__VA_ARGS__, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};   \
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};                          \
    assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));                                            \
    assert(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));                              \
  } while (0)

static void forbid_remapping(void) {
  INSTALL(LOAD(nr), ON(SYS_mremap, SECCOMP_RET_KILL_PROCESS), ON(SYS_remap_file_pages, SECCOMP_RET_KILL_PROCESS));
}

static void *worker(void *unused) { return work(1000), unused; }
static void in_thread(void) {
  pthread_t id;
  pthread_create(&id, 0, worker, 0);
  pthread_join(id, 0);
}

static void tight_sandbox(void) { forbid_remapping(), in_thread(); }

static void sandboxed(void) {
  INSTALL(LOAD(nr), ON(SYS_getppid, SECCOMP_RET_ERRNO | EDOM), ON(SYS_getpgrp, SECCOMP_RET_TRACE));
  in_thread();
  assert(syscall(SYS_getppid) < 0 && errno == EDOM);
  assert(syscall(SYS_getpgrp) < 0 && errno == ENOSYS);
}

static void sandbox_kills(void) {
  int status;
  if (!fork()) forbid_remapping(), syscall(SYS_mremap, 0, 0, 0, 0, 0, 0), _exit(0);
  wait(&status);
  assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
}

extern char after_trapped[];
static void emulate(int signal, siginfo_t *info, void *context) {
  assert(info->si_call_addr == after_trapped);
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = 42;
}
static void sandbox_traps(void) {
  long result = SYS_fork;
  sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, 0);
  INSTALL(LOAD(nr), ON(SYS_fork, SECCOMP_RET_TRAP));
  __asm__ volatile("syscall\nafter_trapped:" : "+a"(result) : : "rcx", "r11");
  assert(result == 42);
}

static void without_ptrace(void) {
  INSTALL(LOAD(nr), ON(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM));
  execv(args[2], args + 2);
  abort();
}

static void launcher(void) {
  forbid_remapping();
  execv(args[2], args + 2);
  abort();
}

static void strict(void) {
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
  syscall(SYS_exit, 0);
}

static void filter_by_address(void) {
  long result = SYS_getpid;
  INSTALL(LOAD(instruction_pointer), ON(1, SECCOMP_RET_KILL_PROCESS));
  __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11");
}

// Other features that go by an instruction's address, or that ptrace takes away.

static void dispatch(void) {
  enum { SET_DISPATCH = 59, ON_DISPATCH = 1 };
  static char selector;
  if (prctl(SET_DISPATCH, ON_DISPATCH, 0, 0, &selector)) exit(77);
}

static void single_step(void) {
  signal(SIGTRAP, count);
  __asm__ volatile("pushf\n orl $0x100, (%%rsp)\n popf\n nop\n pushf\n andl $~0x100, (%%rsp)\n popf" ::: "memory", "cc");
}

static void syscall_leaves_address(void) {
  long result = SYS_getpid;
  char *after, *in_rcx;
  __asm__ volatile("syscall\n1: lea 1b(%%rip), %1" : "+a"(result), "=r"(after), "=c"(in_rcx) : : "r11");
  assert(in_rcx == after);
}

static void profiled(void) {
  signal(SIGPROF, count);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
  while (seen < 10) continue;
}

// The call cannot return once it has succeeded, since the shadow stack would be empty.
static void shadow_stack(void) {
  enum { ENABLE = 0x5001, SHADOW_STACK = 1 };
  long result = SYS_arch_prctl;
  __asm__ volatile("syscall" : "+a"(result) : "D"(ENABLE), "S"(SHADOW_STACK) : "rcx", "r11");
  _exit(result ? 77 : 0);
}

__attribute__((noipa)) static int answer(void) { return 1; }
static void patch_through_proc(void) {
  assert(answer() == 1);
  if (pwrite(open("/proc/self/mem", O_RDWR), "\xb8\2\0\0\0\xc3", 6, (off_t)answer) != 6) exit(77);
  assert(answer() == 2);
}

// The program finds out when a library's function next runs.
static void *guarded_page;
static void unguard(int signal) { seen++, mprotect(guarded_page, 1, PROT_READ | PROT_EXEC); }
static void guarded_code(void) {
  double (*function)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
  guarded_page = (void *)((long)function & -4096);
  signal(SIGSEGV, unguard), function(1), mprotect(guarded_page, 1, PROT_READ), function(1);
  assert(seen == 1);
}

static void perf_event(void) { syscall(SYS_perf_event_open, 0, 0, -1, -1, 0); }
static void debugger(void) { ptrace(PTRACE_PEEKDATA, getpid(), 0, 0); }
static void lock_memory(void) { mlockall(MCL_FUTURE); }

// Resources.

static pthread_barrier_t together;
static void *meet(void *unused) { return pthread_barrier_wait(&together), work(4), unused; }
static void many_threads(void) {
  enum { THREADS = 250 };
  pthread_t ids[THREADS];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 16);
  pthread_barrier_init(&together, 0, THREADS);
  for (int i = 0; i < THREADS; i++) assert(!pthread_create(&ids[i], &small, meet, 0));
  for (int i = 0; i < THREADS; i++) pthread_join(ids[i], 0);
}

static void large_heap(void) {
  for (int i = 0; i < 48; i++) assert(sbrk(64 << 20) != (void *)-1);
  work(1000);
}

#define MODE(name) if (!strcmp(argv[1], #name)) { void (*volatile mode)(void) = name; mode(); return 0; }
int main(int argc, char **argv) {
  args = argv;
  MODE(plain) MODE(timed_waits) MODE(ignored_by_choice) MODE(continued) MODE(handled_signal) MODE(long_transfer)
  MODE(with_sigwait) MODE(with_signalfd) MODE(blocked_trap) MODE(abandoned) MODE(killed_in_loop)
  MODE(sandboxed) MODE(sandbox_kills) MODE(launcher) MODE(strict) MODE(filter_by_address)
  MODE(dispatch) MODE(single_step) MODE(syscall_leaves_address) MODE(profiled) MODE(debugger) MODE(lock_memory)
  MODE(vectored_write) MODE(shadow_stack) MODE(perf_event) MODE(many_threads) MODE(large_heap)
  MODE(own_actions) MODE(bequeath) MODE(heir) MODE(lingers) MODE(orphaned) MODE(unattached)
  MODE(tight_sandbox) MODE(sandbox_traps) MODE(without_ptrace) MODE(patch_through_proc) MODE(guarded_code)
  return 2;
}
