# Code that no compiler writes. It checks itself, and exits with 0 if all is well.
# With an argument, it also runs an instruction that the tracer cannot copy.
	.macro function name
	.type \name, @function
\name:
	.endm
	.macro expect condition
	j\condition 9f
	ud2
9:
	.endm

	.globl _start
function _start
	call flags
	call red_zone
	call counting_jumps
	call table
	call inline_data
	call stack_operands
	call many_targets
	cmpq $1, (%rsp)
	je 1f
	call far_return
1:	call leave
last:	.long 0xc3c3c390		# data after a call that never returns

function leave
	xor %edi, %edi
	cmpl $0xc3c3c390, last(%rip)
	expect e
	mov $60, %eax
	syscall

# Flags live through every kind of branch.
function flags
	mov $0x7fffffff, %eax
	inc %eax
	jz leave
	jmp 1f
1:	call 3f
	lea 2f(%rip), %rdx
	jmp *%rdx
2:	expect o
	expect s
	expect nz
	call equal
	expect z
	ret
3:	expect o
	ret

function equal
	cmp %eax, %eax
	jne 1f
	nop
1:	ret

function red_zone
	lea -128(%rsp), %rdi
	mov $128, %ecx
	mov $0x5a, %al
	rep stosb
	lea 1f(%rip), %rdx
	cmp %ecx, %ecx
	jne 1f
	jmp *%rdx
1:	expect e
	lea -128(%rsp), %rdi
	mov $128, %ecx
	repe scasb
	expect e
	ret

function counting_jumps
	mov $5, %ecx
1:	jrcxz 2f
	loop 1b
	jmp 1b
2:	test %ecx, %ecx
	jz 3f				# to the next instruction
3:	jz 4f + 1			# over a prefix
4:	lock incl -4(%rsp)
	inc %ecx
	cmp $2, %ecx
	jb 2b
	ret

# Data that decodes as instructions, inside a function and between two.
function table
	lea 1f(%rip), %rax
	cmpl $0xc3900274, (%rax)
	expect e
	cmpl $0xc3c3c3c3, between(%rip)
	expect e
	ret
1:	.long 0xc3900274
	.size table, . - table
between: .long 0xc3c3c3c3

function inline_data
	call 1f
	.ascii "data"
1:	pop %rax
	cmpl $0x61746164, (%rax)
	expect e
	lea 3f(%rip), %rax
	call 2f				# a retpoline
	int3
2:	mov %rax, (%rsp)
	ret
3:	ret

function stack_operands
	push $equal
	push $1f
	call *8(%rsp)
	movq $equal, -8(%rsp)
	call *-8(%rsp)
	jmp *(%rsp)
1:	mov $1, %r9d
	movq $2f, -16(%rsp)
	jmp *-24(%rsp,%r9,8)
2:	call drop_two
	mov $equal, %r12d
	push %r12
	mov %rsp, %r12
	call *(%r12)
	pop %rax
	ret

function drop_two
	ret $16

# Each kind of branch goes often enough for an inline cache, and to more targets than that holds.
function many_targets
	mov $ROUNDS, %ebx
1:	mov %ebx, %ecx
	and $7, %ecx
	lea 2f(,%rcx,8), %rdx
	call *%rdx
	dec %ebx
	jnz 1b
	ret
	.balign 8
2:	.rept 8
	call both
	ret
	.balign 8
	.endr

function both
	lea 1f(,%rcx,8), %rdx
	push %rax
	push %rax
	call drop_two
	cmp %ecx, %ecx
	jmp *%rdx
	.balign 8
1:	.rept 8
	expect e
	ret
	.balign 8
	.endr

function far_return
	mov %cs, %eax
	push %rax
	push $1f
	lretq
1:	ret
