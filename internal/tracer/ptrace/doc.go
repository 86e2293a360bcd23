// Package ptrace controls the threads of x86-64 Linux processes: it starts them,
// waits for them, reads and writes their state, and makes system calls in them.
//
// The kernel ties a traced thread to the thread that traces it, so all calls must
// come from one goroutine that is locked to its thread. On other systems the
// package is empty.
package ptrace
