// Package ptrace holds a thread while it starts a new program, so that the tracer can move in.
//
// A thread is never attached to while its program runs, since the kernel then wakes it for signals that it
// would discard. The kernel takes requests only from the thread that attached, so callers lock theirs.
package ptrace
